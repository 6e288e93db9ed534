"""Each feature as a Python call."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from generated import Ball, Ct

import napari_sambas as sambas
from napari_sambas.case.aim import Choice
from napari_sambas.case.reading import Reading
from napari_sambas.case.saves.store import Store, scan_key
from napari_sambas.case.table import export_case, export_table
from napari_sambas.core.measures import measure
from napari_sambas.core.mesh import fit_mesh
from napari_sambas.followup import steps
from napari_sambas.followup.comparison import compare
from napari_sambas.followup.record import PatientRecord, RecordedScan, Summary, Visit
from napari_sambas.followup.report.page import write_report
from napari_sambas.followup.summary import updated
from napari_sambas.followup.timeline import Timeline
from napari_sambas.io.export import FORMATS
from napari_sambas.io.masks import read_masks
from napari_sambas.segmentation.segmenter import forget
from timing.stopwatch import Timer

OUTLINES, SEGMENTS = 20, 3


def scans(timer: Timer, dicom: Path, brain: Path, out: Path) -> None:
    """What depends on the scan alone."""
    with timer("Open a CT from DICOM"):
        study = sambas.open_study(dicom)
    with timer("Hash it, once, for its saves"):
        scan_key(study)
    with timer("Write it as .nii.gz"):
        study.source.save_nifti(study.reference, out / "ct.nii.gz")
    with timer("Open that"):
        study = sambas.open_study(out / "ct.nii.gz")
    with timer("Open four brain contrasts"):
        study = sambas.open_study(brain)
    with timer("Brain analysis"):
        sambas.analyze(study, cache=False)


def lesions(timer: Timer, ct: Ct, balls: Sequence[Ball], inputs: Path, out: Path) -> None:
    study, later = (sambas.open_study(visit.dicom(inputs)) for visit in (ct, ct.later()))
    _drawing(timer, study, balls)
    reading = _read(timer, study, balls)
    _files(timer, reading, out)
    _follow_up(timer, reading, later, out)


def _drawing(timer: Timer, study: sambas.Study, balls: Sequence[Ball]) -> None:
    for ball in balls:
        for turn in np.linspace(0, 3, max(1, OUTLINES // len(balls))):
            with timer("`outline`, each"):
                sambas.outline(study, ball.axis(turn))
        for turn in np.linspace(0, 3, max(1, SEGMENTS // len(balls))):
            forget(study)
            with timer("`segment`, each"):
                lesion = sambas.segment(study, ball.axis(turn))
            with timer("A stroke, each"):
                sambas.segment(study, ball.axis(turn), [ball.stroke(turn)])
            with timer("Measures, each"):
                measure(lesion.mask)
            with timer("Mesh, each"):
                fit_mesh(lesion.mask)
            with timer("`segment` without networks, each"):
                sambas.segment(study, ball.axis(turn), learned=False)


def _read(timer: Timer, study: sambas.Study, balls: Sequence[Ball]) -> Reading:
    reading = Reading(study)
    for ball in balls:
        with timer("Draw and confirm in a case, each"):
            reading.draw(ball.axis(), Choice.NEW)
            reading.confirm()
    return reading


def _files(timer: Timer, reading: Reading, out: Path) -> None:
    study, case = reading.study, reading.case
    store = Store(study, out)
    store.save(case)  # The first save of a study also hashes it, which is timed with the scans.
    with timer("Save"):
        store.save(case)
    with timer("Reopen the case"):
        Reading(study).restore(store.load(store.path))
    with timer("Export CSV"):
        export_table(study, case, out / "measures.csv")
    for name, format in FORMATS.items():
        with timer(f"Export {format.title}"):
            export_case(study, case, out / format.default_name, name)
    for format in (FORMATS[name] for name in ("nifti", "seg", "rtstruct")):
        with timer(f"Import {format.title}"):
            read_masks(out / format.default_name, study)


def _follow_up(timer: Timer, earlier: Reading, later: sambas.Study, out: Path) -> None:
    reading, key = Reading(later), scan_key(later)
    first = scan_key(earlier.study)
    patient = PatientRecord("recist", (Visit((RecordedScan(first),)), Visit((RecordedScan(key),))))
    timeline = Timeline(updated(patient, first, earlier.study, earlier.case, Summary()))
    with timer("Follow-up: registration and proposals"):
        steps.follow(reading, timeline, key, compare(timeline, key, later, reading.case, {first: earlier}))
    for record in reading.case.lesions:
        reading.confirm(lesion_id=record.id)
    with timer("Follow-up: the report"):
        write_report(
            Timeline(updated(timeline.patient, key, later, reading.case, Summary())), out / "report.html"
        )
