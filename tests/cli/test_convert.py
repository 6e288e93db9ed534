import subprocess
import sys

import nibabel as nib
import numpy as np
from dicom_files import SECRETS, Slices, write

PROGRAM = "from napari_sambas.cli.app import main; main()"


def convert(*arguments):
    return subprocess.run(
        [sys.executable, "-c", PROGRAM, "convert", *arguments], capture_output=True, text=True
    )


def test_several_series_are_listed_and_one_is_converted(tmp_path):
    slices = Slices(heights=(0, 2, 4, 8, 10))
    rescaled = slices.datasets(SeriesNumber=3, RescaleSlope=2, RescaleIntercept=-1024)
    folder = write(tmp_path / "Zebulon", slices.datasets() + rescaled)
    listed = convert(folder, "-o", tmp_path / "a.nii")
    assert listed.returncode == 2 and "2: CT" in listed.stderr and "3: CT" in listed.stderr
    assert not any(word in listed.stderr for word in (*SECRETS, "Traceback"))

    done = convert(folder, "--series", "3", "-o", tmp_path / "a.nii")
    assert done.returncode == 0 and "Warning" in done.stderr and "gap of 4 mm" in done.stderr
    image = nib.load(tmp_path / "a.nii")
    indices = nib.affines.apply_affine(np.linalg.inv(image.affine), slices.ras).round().astype(int)
    assert np.array_equal(image.get_fdata()[tuple(np.moveaxis(indices, -1, 0))], 2 * slices.noise() - 1024)
    assert image.header.get_intent() == ("none", (), "sambas CT")


def test_a_bad_output_is_refused_before_the_study_is_read(tmp_path):
    result = convert(tmp_path / "missing", "-o", tmp_path / "a.png")
    assert result.returncode == 2 and "must end in .nii" in result.stderr
