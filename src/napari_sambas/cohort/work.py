"""One study's work, as a Dask worker does it."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import napari_sambas as sambas
from napari_sambas.case.case import Case
from napari_sambas.case.record import Record
from napari_sambas.case.saves.case_file import write_case
from napari_sambas.case.saves.store import scan_key
from napari_sambas.case.solving import solved, versions
from napari_sambas.case.table import export_case, flags_of, row_of
from napari_sambas.cohort.folder import REJECTED, Outcome, Result, case_path, mask_path, picture_path
from napari_sambas.cohort.jobs import Entry, Job
from napari_sambas.cohort.pictures import picture_of
from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.maps import Maps
from napari_sambas.core.request import Request
from napari_sambas.core.study import Study
from napari_sambas.io.open import open_study

ROW_CHANGED = "its row was changed after it was reviewed, and the review stands"


@dataclass(frozen=True)
class Options:
    learned: bool = True
    analyze: bool = False
    weights: Path | None = None

    def method(self) -> str:
        """It holds the weights' digest, and not their folder."""
        return repr((self.learned, self.analyze, versions(self.weights)))


def process(job: Job, options: Options, known: str = "") -> Outcome:
    """Never raises: whatever goes wrong is the result. If its stamp is the ``known`` one, it has no files."""
    try:
        study = open_job(job)
        stamp = request_stamp(job, options.method()) + _content_stamp(study)
        return Outcome(Result(stamp)) if stamp == known else _process(job, study, options, stamp)
    except Exception as error:
        return Outcome(Result.failed(job, reason_for(error)))


def request_stamp(job: Job, method: str) -> str:
    """The first half of a stamp. It follows the study's rows and the method, but not the rows' places."""
    entries = [replace(entry, row=0, study="") for entry in job.entries]
    return hashlib.sha256(
        repr((job.series, job.contrasts, job.modality, entries, method)).encode()
    ).hexdigest()


def _content_stamp(study: Study) -> str:
    """The second half: all that was read, from whichever files."""
    acquisition = vars(study.acquisition) | {"patient": None}
    about = scan_key(study), list(study.images), study.modality, study.warnings, acquisition
    digest = hashlib.sha256(repr(about).encode())
    for image in list(study.images.values())[1:]:
        for section in image.array:
            digest.update(np.ascontiguousarray(section).data)
    # A mask follows the reference's header and voxel order, which an empty one shows.
    digest.update(_mask_file(study, Case(study.grid)))
    return digest.hexdigest()


def reason_for(error: BaseException) -> str:
    return " ".join((str(error) if isinstance(error, InputError) else repr(error)).split())


def open_job(job: Job) -> Study:
    return open_study(
        job.path, series=job.series or None, contrasts=job.contrasts or None, modality=job.modality or None
    )


def lesion_id(name: str, axes: Sequence[Axis]) -> str:
    """The same for as long as the table does not change the lesion's name or axes."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr((name, tuple(axes)))))


def outcome_of(job: Job, study: Study, case: Case, doubts: Sequence[str] = ()) -> Outcome:
    """The case's rows, mask and pictures. A row of the table whose lesion was deleted stays, as rejected."""
    rows: list[dict[str, Any]] = []
    files = {mask_path(job): _mask_file(study, case)}
    for record in case.lesions:
        rows.append(
            row_of(study, record)
            | asdict(record.versions)
            | {
                "id": record.id,
                "listed_as": record.listed_as,
                "certainty": record.expected_dice if record.is_draft else None,
                "flags": "; ".join([*flags_of(study, record), *_row_changed(job, record), *doubts]),
                "warnings": " ".join(study.warnings),
                "mask": mask_path(job),
                "picture": picture_path(job, record.number),
            }
            | (asdict(record.measures) if not record.mask else {})
        )
        files[picture_path(job, record.number)] = picture_of(study, record)
    rows += [
        {
            "id": each.id,
            "lesion": each.name,
            "listed_as": each.listed_as,
            "state": REJECTED,
            "certainty": None,
        }
        | {"flags": "; ".join(_row_changed(job, each))}
        for each in rejected_rows(case)
    ]
    return Outcome(Result(lesions=rows, channels=list(study.images)), files)


def rejected_rows(case: Case) -> list[Record]:
    """The deleted lesions that came from the table, as opposed to a reader's own slips."""
    answered = {"", *(record.listed_as for record in case.lesions)}
    return list({each.listed_as: each for each in case.rejected if each.listed_as not in answered}.values())


def _mask_file(study: Study, case: Case) -> bytes:
    with TemporaryDirectory() as scratch:
        export_case(study, case, mask := Path(scratch, "mask.nii.gz"))
        return mask.read_bytes()


def _row_changed(job: Job, record: Record) -> list[str]:
    return [
        ROW_CHANGED
        for entry in job.entries
        if entry.lesion == record.listed_as
        and record.id != lesion_id(entry.lesion, entry.axes)
        and not set(entry.axes) <= set(record.axes)
    ]


def _process(job: Job, study: Study, options: Options, stamp: str) -> Outcome:
    maps = sambas.analyze(study, cache=False) if options.analyze and _can_analyze(study) else None
    case, failures = Case(study.grid), {}
    for entry in job.entries:
        try:
            record = solved(study, case, _drawn(case, entry, options, maps))
            case = case.with_lesion(record)
        except InputError as error:
            failures[entry.lesion] = reason_for(error)
    if not case.lesions:
        return Outcome(Result(failures=failures, scan=scan_key(study)))
    outcome = outcome_of(job, study, case)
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
