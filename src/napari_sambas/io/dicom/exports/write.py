"""Findings as a DICOM object that refers to the study's source images."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pydicom import config

from napari_sambas.core.errors import InputError
from napari_sambas.core.study import Study
from napari_sambas.io.dicom.exports.derived import Region, patient_and_study
from napari_sambas.io.dicom.exports.report import measurement_report
from napari_sambas.io.dicom.exports.rtstruct import structure_set
from napari_sambas.io.dicom.exports.seg import segmentation
from napari_sambas.io.dicom.series.study import DicomSource
from napari_sambas.io.finding import Finding


def write_dicom(
    study: Study, findings: Sequence[Finding], path: Path, format: str, every_slice: bool
) -> None:
    assert isinstance(study.source, DicomSource)
    stack = study.source.stack
    if not all(frame.instance.uid and frame.instance.sop_class for frame in stack.frames):
        raise InputError(
            "The source images have no SOP Class or Instance UID, so DICOM cannot refer to them."
        )
    regions = [Region.of(number, finding, stack) for number, finding in enumerate(findings, start=1)]
    # The source's identifiers are kept as they are, and pydicom's warning about one would quote it.
    with config.disable_value_validation():
        if format == "seg":
            dataset = segmentation(stack, regions, every_slice)
        else:
            dataset = (
                structure_set(stack, regions)
                if format == "rtstruct"
                else measurement_report(stack, study.grid, regions)
            )
        dataset.update(patient_and_study(stack))
        dataset.save_as(path, enforce_file_format=True)
