import json
import sys

import nibabel as nib
import numpy as np
import pytest
from dicom_files import Slices, write
from phantoms import centred_grid, dice, ellipsoid, scan_of, write_nifti

from napari_sambas import open_study
from napari_sambas.cli.app import main
from napari_sambas.io.masks import read_masks
from napari_sambas.segmentation import api

GRID = centred_grid()
LEFT, RIGHT = ellipsoid(GRID, 8, (-12, 0, 0)), ellipsoid(GRID, 6, (12, 0, 0))


@pytest.fixture
def segment(monkeypatch, capsys):
    """Runs the command, and gives its exit status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sambas", "segment", "--no-learned", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def scan(tmp_path):
    return write_nifti(tmp_path / "scan.nii.gz", scan_of(LEFT | RIGHT), GRID)


def test_each_axis_gives_a_label_and_measures_of_the_saved_mask(segment, scan, tmp_path):
    axes = ["--axis", "-20,0,0,-4,0,0", "--axis", "6, 0, 0, 18, 0, 0", "--axis=-12,-8,0,-12,8,0"]
    status, out, _ = segment(scan, *axes, "-o", tmp_path / "mask.nii.gz", "--json")
    rows, labels = json.loads(out), np.asarray(nib.load(tmp_path / "mask.nii.gz").dataobj)
    assert status == 0 and [row["label"] for row in rows] == [1, 2, 3]
    assert dice(labels == 1, LEFT) > 0.9 and dice(labels == 2, RIGHT) > 0.9
    assert [row["volume_ml"] for row in rows] == pytest.approx(
        [np.sum(labels == n) / 1000 for n in (1, 2, 3)]
    )
    assert rows[2]["volume_ml"] < 0.2 * rows[0]["volume_ml"]
    for name in ("long_axis_mm", "short_axis_mm", "diameter_3d_mm"):
        assert rows[0][name] == pytest.approx(16.5, abs=1.5)


def test_the_site_reaches_the_solver(segment, scan, tmp_path, monkeypatch):
    requests, solve = [], api.solve
    monkeypatch.setattr(
        api, "solve", lambda study, request: requests.append(request) or solve(study, request)
    )
    assert segment(scan, "--axis=-20,0,0,-4,0,0", "-o", tmp_path / "a.nii", "--site", "Liver")[0] == 0
    assert [request.site for request in requests] == ["liver"]


@pytest.mark.parametrize(
    ("axis", "output", "cause"),
    [
        ("1,2,3", "mask.nii", "six numbers"),
        ("1,2,3,1,2,3", "mask.nii", "zero length"),
        ("0,0,0,nan,0,0", "mask.nii", "finite"),
        ("500,0,0,510,0,0", "mask.nii", "outside the scan"),
        ("-20,0,0,-4,0,0", "scan.nii.gz", "never overwritten"),
        ("-20,0,0,-4,0,0", "mask.txt", "must end in"),
    ],
)
def test_bad_input_is_a_message_and_status_2(segment, scan, tmp_path, axis, output, cause):
    before = scan.read_bytes()
    status, out, err = segment(scan, "--axis", axis, "-o", tmp_path / output, "--json")
    assert (status, out) == (2, "") and cause in err
    assert list(tmp_path.iterdir()) == [scan] and scan.read_bytes() == before


@pytest.mark.filterwarnings("ignore::napari_sambas.InputWarning")
def test_a_dicom_lesion_across_a_gap_is_flagged_and_exported(segment, tmp_path):
    slices = Slices((*range(-14, 1, 2), *range(4, 15, 2)), (41, 41), (1, 1))
    folder = write(tmp_path / "scan", slices.datasets(scan_of(slices.ball(8)).astype(np.int16)))
    status, out, _ = segment(
        folder, "--axis", "-8,0,0,8,0,0", "-o", tmp_path / "a.dcm", "--format", "seg", "--json"
    )
    (row,), (saved,) = json.loads(out), read_masks(tmp_path / "a.dcm", open_study(folder))
    assert status == 0 and row["crosses_gap"]
    assert saved.mask.volume_ml == pytest.approx(row["volume_ml"], rel=0.05)


@pytest.mark.filterwarnings("ignore::napari_sambas.InputWarning")
def test_flags_and_the_expected_dice_are_in_the_json(segment, tmp_path):
    lesions = LEFT | ellipsoid(GRID, 6, (24, 0, 0))
    scan = write_nifti(tmp_path / "scan.nii", scan_of(lesions), GRID)
    _, out, _ = segment(
        scan, "--axis=-20,0,-3,-4,0,3", "--axis=18,0,0,28,0,0", "-o", tmp_path / "a.nii", "--json"
    )
    slanted, cut = json.loads(out)
    assert "the ends of an axis are 6 axial slices apart" in slanted["flags"]
    assert "cut off by the edge of the scan" in cut["flags"]
    assert 0 <= cut["expected_dice"] <= 1


def test_the_user_can_set_the_modality(segment, scan, tmp_path, monkeypatch):
    studies, solve = [], api.solve
    monkeypatch.setattr(api, "solve", lambda study, request: studies.append(study) or solve(study, request))
    assert segment(scan, "--axis=-20,0,0,-4,0,0", "-o", tmp_path / "a.nii", "--modality", "pet")[0] == 0
    assert [study.modality for study in studies] == ["PET"]
