"""One study's work, as a Dask worker does it."""

from __future__ import annotations

import threading
import uuid
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import napari_sambas as sambas
from napari_sambas.case.case import Case
from napari_sambas.case.record import Record
from napari_sambas.case.saves.case_file import write_case
from napari_sambas.case.saves.store import scan_key
from napari_sambas.case.solving import solved
from napari_sambas.case.table import export_case, flags_of, row_of
from napari_sambas.cohort.folder import Outcome, Result, case_path, mask_path, picture_path
from napari_sambas.cohort.jobs import Entry, Job
from napari_sambas.cohort.pictures import picture_of
from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError, InputWarning
from napari_sambas.core.grid import PLANES
from napari_sambas.core.maps import Maps
from napari_sambas.core.request import Request
from napari_sambas.core.study import Study
from napari_sambas.io.open import open_study
from napari_sambas.io.placement import touch

MOST_SLICES_APART = 1.5

# Python keeps one list of warning filters for all threads.
_warnings_lock = threading.Lock()


@dataclass(frozen=True)
class Options:
    learned: bool = True
    analyze: bool = False
    weights: Path | None = None


def process(job: Job, options: Options, stamp: str) -> Outcome:
    """Never raises: whatever goes wrong is the result."""
    try:
        return _process(job, options, stamp)
    except Exception as error:
        return Outcome(Result.failed(job, reason_for(error)))


def reason_for(error: BaseException) -> str:
    return " ".join((str(error) if isinstance(error, InputError) else repr(error)).split())


def open_job(job: Job) -> tuple[Study, list[str]]:
    """The study, and what was doubtful about its files."""
    with _warnings_lock, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        study = open_study(job.path, series=job.series or None, contrasts=job.contrasts or None)
    return study, [str(each.message) for each in caught if each.category is InputWarning]


def lesion_id(name: str, axes: Sequence[Axis]) -> str:
    """The same for as long as neither the table nor a reader changes the lesion's name or axes."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr((name, tuple(axes)))))


def outcome_of(job: Job, study: Study, case: Case, doubts: Sequence[str]) -> Outcome:
    """The case's rows, mask and pictures."""
    rows: list[dict[str, Any]] = []
    files = {}
    for record in case.lesions:
        rows.append(
            row_of(study, record)
            | asdict(record.versions)
            | {
                "id": record.id,
                "expected_dice": record.expected_dice,
                "certainty": record.expected_dice if record.is_draft else None,
                "flags": "; ".join(
                    [*_slant(study, record), *_crowding(case, record), *flags_of(study, record), *doubts]
                ),
                "mask": mask_path(job),
                "picture": picture_path(job, record.number),
            }
            | (asdict(record.measures) if not record.mask else {})
        )
        files[picture_path(job, record.number)] = picture_of(study, record)
    with TemporaryDirectory() as scratch:
        export_case(study, case, mask := Path(scratch, "mask.nii.gz"))
        files[mask_path(job)] = mask.read_bytes()
    return Outcome(Result(lesions=rows, channels=list(study.images), doubts=list(doubts)), files)


def _slant(study: Study, record: Record) -> list[str]:
    """An axis is laid flat on its middle's slice, which would hide a mistyped coordinate."""
    for axis in record.axes if record.is_draft else ():
        first, last = study.grid.to_index(axis.ends)[:, PLANES.index(axis.plane)]
        if abs(last - first) > MOST_SLICES_APART:
            return [f"the ends of an axis are {abs(last - first):.0f} {axis.plane} slices apart"]
    return []


def _crowding(case: Case, record: Record) -> list[str]:
    """Two rows for one lesion, such as on neighbouring slices, leave the later with what is left of it."""
    if not record.mask:
        return ["empty: earlier lesions hold all its voxels"]
    earlier = case.lesions[: case.lesions.index(record)] if record.is_draft else ()
    return [
        f"touches {other.name}, which keeps any voxels that both reach"
        for other in earlier
        if other.has_contour and touch(record.mask, other.mask)
    ]


def _process(job: Job, options: Options, stamp: str) -> Outcome:
    study, doubts = open_job(job)
    maps = sambas.analyze(study, cache=False) if options.analyze and _can_analyze(study) else None
    case, failures = Case(study.grid), {}
    for entry in job.entries:
        try:
            record = solved(study, case, _drawn(case, entry, options, maps))
            case = case.with_lesion(record)
        except InputError as error:
            failures[entry.lesion] = reason_for(error)
    if not case.lesions:
        return Outcome(Result(failures=failures))
    outcome = outcome_of(job, study, case, doubts)
    with TemporaryDirectory() as scratch:
        write_case(case, scan_key(study), saved := Path(scratch, "case"))
        files = outcome.files | {case_path(job): saved.read_bytes()}
    return Outcome(replace(outcome.result, stamp=stamp, failures=failures, scan=scan_key(study)), files)


def _can_analyze(study: Study) -> bool:
    from napari_sambas.anatomy.brain import why_not_brain  # Slow to import.

    return why_not_brain(study) is None


def _drawn(case: Case, entry: Entry, options: Options, maps: Maps | None) -> Record:
    request = Request(
        entry.axes, maps=maps, learned=options.learned, weights=options.weights, site=entry.site
    )
    return replace(
        case.blank(),
        id=lesion_id(entry.lesion, entry.axes),
        name=entry.lesion,
        listed_as=entry.lesion,
        request=request,
        is_node=entry.is_node,
    )
