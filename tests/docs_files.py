"""The reader's own files, which the manual's examples name. Each is made where an example first needs it."""

import shutil
from pathlib import Path

import numpy as np
from dicom_files import Slices, write
from nibabel.affines import from_matvec
from phantoms import ellipsoid, scan_of, write_nifti
from visits import CENTRES, GRID, body

import napari_sambas as sambas
from napari_sambas.case.reading import Reading
from napari_sambas.case.saves.store import Store
from napari_sambas.core.grid import Grid
from napari_sambas.sample.ct import sample_file

# Every scan has one lesion, under the axis that docs/files.md draws.
AXIS = sambas.Axis((-20, 4, 31), (2, 9, 31))
RADIUS = AXIS.length_mm / 2
PLACED = Grid(GRID.shape, from_matvec(np.eye(3), AXIS.midpoint - CENTRES[0]) @ GRID.affine)


def study(folder, radius=RADIUS, noise=0):
    folder.mkdir(parents=True)
    write_nifti(folder / "x_t1ce.nii", body((radius, 0, 0), noise=noise), PLACED)


def mask(path, radius=RADIUS):
    write_nifti(path, ellipsoid(PLACED, radius, AXIS.midpoint).astype(np.uint8), PLACED)


def cases(folder):
    for number in range(2):
        study(folder / f"case{number}", noise=number)
        mask(folder / f"case{number}/x_seg.nii.gz")


def dicom(folder):
    slices = Slices(heights=range(11, 52, 2), shape=(64, 64), spacing=(1, 1))
    values = scan_of(slices.ball(RADIUS, AXIS.midpoint)).astype(np.int16)
    for number, description in ((3, "FLAIR"), (5, "T2"), (7, "T1 post")):
        write(folder, slices.datasets(values, "MR", SeriesNumber=number, SeriesDescription=description))


def read_study(folder, saved_as=None):
    study(folder)
    reading = Reading(sambas.open_study(folder))
    reading.draw(AXIS)
    reading.confirm()
    Store(reading.study).save(reading.case, saved_as)


def table(path):
    cases(Path("cohort"))
    rows = [f"cohort/case{number},1,{','.join(map(str, AXIS.ends.ravel()))}" for number in range(2)]
    path.write_text("\n".join(["study,lesion,x1,y1,z1,x2,y2,z2", *rows]), "utf-8")


MAKERS = {
    "sample_data/brain": lambda path: shutil.copytree(Path(__file__).parents[1] / path, path),
    "STUDY": study,
    "path/to/scan": study,
    "DICOM_FOLDER": dicom,
    "folder": dicom,
    "BASELINE": study,
    "a.nii.gz": mask,
    "LATER": lambda path: study(path, 0.6 * RADIUS, noise=1),
    "b.nii.gz": lambda path: mask(path, 0.6 * RADIUS),
    "LATER_SCAN": read_study,
    "case.zarr.zip": lambda path: read_study(Path("read"), path),
    "axes.csv": table,
    "cases": cases,
    "DATA/brain/train": cases,
    "abdomen.nii.gz": lambda path: shutil.copy(sample_file(), path),
}
