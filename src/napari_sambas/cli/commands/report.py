import datetime
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from napari_sambas.cli.options import (
    ContrastsOption,
    DeviceOption,
    ModalityOption,
    SeriesOption,
    StructuresOption,
    open_with_progress,
)
from napari_sambas.core.errors import InputError

STUDIES_HELP = (
    "Any scan of a record that was read in the viewer. With --masks: every scan, the baseline first."
)


def report(
    studies: Annotated[list[Path], typer.Argument(metavar="STUDY...", help=STUDIES_HELP)],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The HTML page to write, or a CSV table of all visits.")
    ],
    case: Annotated[
        Path | None, typer.Option(help="A saved case of the scan, in place of the viewer's.")
    ] = None,
    reader: Annotated[str | None, typer.Option(help="Whose record, if several readers have one.")] = None,
    masks: Annotated[
        list[Path] | None, typer.Option(help="Finished lesions: one file for each scan.")
    ] = None,
    criteria: Annotated[
        str | None, typer.Option(help="As for sambas response. By default the record's, or recist.")
    ] = None,
    date: Annotated[
        list[datetime.datetime] | None,
        typer.Option(formats=["%Y-%m-%d"], help="With --masks: one for each scan, in place of its own."),
    ] = None,
    absent_is_gone: Annotated[
        bool, typer.Option("--absent-is-gone", help="With --masks: a lesion without a later mask is gone.")
    ] = False,
    insist: Annotated[
        bool, typer.Option("--insist", help="Compare scans that name different patients.")
    ] = False,
    patient_details: Annotated[
        bool, typer.Option("--patient-details", help="Show the name, ID, birth date, sex and dates.")
    ] = False,
    subject: Annotated[str | None, typer.Option(help="The patient's code, in place of the record's.")] = None,
    structures: StructuresOption = None,
    series: SeriesOption = None,
    contrasts: ContrastsOption = None,
    modality: ModalityOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Write a patient's lesions over time, and the response, as one self-contained HTML page or one table."""
    from napari_sambas.followup.report.page import ENDINGS, write_report
    from napari_sambas.followup.report.table import write_table
    from napari_sambas.followup.timeline import Timeline
    from napari_sambas.followup.unattended import MaskedRecord, saved_record
    from napari_sambas.io.atomic import check_ending, check_writable
    from napari_sambas.response.criteria import criteria_named

    check_ending(output, (*ENDINGS, ".csv"), "a report")
    check_writable(output)
    chosen = criteria_named(criteria or "recist").key
    if not masks:
        if studies[1:] or date:
            raise InputError("A saved record holds its visits and their dates: give only one of its scans.")
        study = open_with_progress(studies[0], series, contrasts, modality)
        patient = saved_record(study, case, reader)
    else:
        days = [each.date() for each in date] if date else [None] * len(studies)
        if case or not len(studies) == len(masks) == len(days):
            raise InputError("Give one --masks for each scan, one --date for each or none, and no --case.")
        # Visits number their series differently, so here a repeated --series is one for each.
        picks = [[each] for each in series] if series and series[1:] and studies[1:] else [series] * len(days)
        if len(picks) != len(studies):
            raise InputError("Give one --series for all scans, or one for each.")
        masked = MaskedRecord(chosen, absent_is_gone, insist)
        for path, pick, own, day in zip(studies, picks, masks, days, strict=True):
            masked.add(study := open_with_progress(path, pick, contrasts, modality), own, day, structures)
        patient = masked.patient
    patient = replace(
        patient, criteria=chosen if criteria else patient.criteria, subject=subject or patient.subject
    )
    if output.suffix.lower() == ".csv":
        write_table(Timeline(patient), output, study.source.inputs)
    else:
        details = study.acquisition.patient if patient_details else None
        write_report(Timeline(patient), output, details, study.source.inputs)
    typer.echo(f"Wrote {output}.")
