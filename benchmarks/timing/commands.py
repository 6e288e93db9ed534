"""Each feature as a command, timed as a whole process."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from generated import Ball, Ct

from napari_sambas.case.spreadsheet import write_csv
from napari_sambas.cohort.jobs import COLUMNS
from napari_sambas.core.axis import Axis
from napari_sambas.core.lesion import label_volume
from napari_sambas.io.export import FORMATS
from napari_sambas.io.nifti import NiftiSource
from timing.stopwatch import Timer

STARTS = 3


def starting(timer: Timer, brats: Path, axis: Axis, out: Path) -> None:
    for _ in range(STARTS):
        with timer("`sambas --help`"):
            _sambas("--help")
        with timer("`sambas segment` on a BraTS case"):
            _sambas("segment", brats, _option(axis), "-o", out / "brats.nii.gz")


def scans(timer: Timer, dicom: Path, brain: Path, out: Path) -> None:
    """What depends on the scan alone."""
    with timer("`convert` a CT from DICOM"):
        _sambas("convert", dicom, "-o", out / "ct.nii.gz")
    with timer("`analyze` a brain"):
        _sambas("analyze", brain, "-o", out / "labels.nii.gz", "--no-cache")


def lesions(timer: Timer, ct: Ct, balls: Sequence[Ball], inputs: Path, out: Path) -> None:
    study, axes = ct.dicom(inputs), [ball.axis() for ball in balls]
    _files(timer, study, axes, out)
    _cohort(timer, study, axes, out)
    _follow_up(timer, ct, balls, inputs, out)


def _files(timer: Timer, study: Path, axes: Sequence[Axis], out: Path) -> None:
    files = {name: out / format.default_name for name, format in FORMATS.items()}
    with timer("`segment` to NIfTI"):
        _sambas("segment", study, *map(_option, axes), "-o", files["nifti"])
    for name in ("nrrd", "seg", "rtstruct", "sr", "stl"):
        with timer(f"`convert --masks` to {FORMATS[name].title}"):
            _sambas("convert", study, "--masks", files["nifti"], "-o", files[name], "--format", name)
    for name in ("nifti", "seg", "rtstruct"):
        with timer(f"`measure` of {FORMATS[name].title}"):
            _sambas("measure", study, files[name])
    with timer("`segment --axes` of a report, to a report"):
        _sambas("segment", study, "--axes", files["sr"], "-o", out / "again.dcm", "--format", "sr")


def _cohort(timer: Timer, study: Path, axes: Sequence[Axis], out: Path) -> None:
    columns = (*COLUMNS, "reader")
    rows = [(study, n, *axis.ends.flat, reader) for reader in "AB" for n, axis in enumerate(axes, start=1)]
    write_csv(out / "axes.csv", columns, (dict(zip(columns, row, strict=True)) for row in rows))
    with timer("`batch` of one study and two readers"):
        _sambas("batch", out / "axes.csv", "-o", out / "batch")
    with timer("`agreement` of those"):
        _sambas("agreement", out / "batch")
    with timer("`dataset` of one of them"):
        _sambas("dataset", out / "batch", "-o", out / "dataset", "--drafts", "--reader", "A")


def _follow_up(timer: Timer, ct: Ct, balls: Sequence[Ball], inputs: Path, out: Path) -> None:
    visits = {out / "earlier.nii.gz": ct, out / "later.nii.gz": ct.later()}
    for file, visit in visits.items():
        NiftiSource(ct.grid).save_nifti(label_volume(ct.grid, map(visit.mask, balls)), file, mark="lesions")
    studies, masks = [visit.dicom(inputs) for visit in visits.values()], [f"--masks={f}" for f in visits]
    with timer("`report` on two visits"):
        _sambas("report", *studies, *masks, "-o", out / "report.html")


def _option(axis: Axis) -> str:
    return f"--axis={','.join(map(str, axis.ends.flat))}"


def _sambas(*arguments: str | Path) -> None:
    command = [Path(sys.executable).with_name("sambas"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"sambas {arguments[0]} exited with {done.returncode}: {done.stderr}")
