"""A reader's corrections of a batch. They are saved in its folder, and no later run replaces them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from napari_sambas.case.case import Case
from napari_sambas.case.record import Record
from napari_sambas.case.saves.case_file import SUFFIX
from napari_sambas.case.saves.store import Store
from napari_sambas.case.solving import with_mask
from napari_sambas.cohort.folder import BatchFolder, case_path
from napari_sambas.cohort.jobs import Job
from napari_sambas.cohort.summary import Summary, urgency, write_summary
from napari_sambas.cohort.work import lesion_id, open_job, outcome_of, reason_for
from napari_sambas.core.errors import InputError
from napari_sambas.core.study import Study

OTHER_SCAN = "the scan changed after it was reviewed, so that review does not apply"


def review_order(folder: BatchFolder) -> list[Job]:
    """The studies that have lesions, in the order in which the contact sheet first shows each."""
    results = ((job, folder.result_of(job)) for job in folder.jobs)
    ranked = [
        (min(map(urgency, result.lesions)), job) for job, result in results if result and result.lesions
    ]
    return [job for _, job in sorted(ranked, key=lambda pair: pair[0])]


def store_for(folder: BatchFolder, job: Job, study: Study) -> Store:
    return Store(study, folder.reviews_of(job))


def case_of(folder: BatchFolder, job: Job, study: Study) -> Case:
    """The study's lesions as they now stand: as the reader last left them, or else as the batch did."""
    store = store_for(folder, job, study)
    batch = store.load(folder.root / case_path(job))
    saves = _saves_of(folder, job, study)
    if not saves:
        return batch
    reviewed = store.load(saves[-1])
    return reviewed if batch.includes[-1] in reviewed.includes else _merged(reviewed, batch)


def follow_review(folder: BatchFolder, job: Job, study: Study | None = None) -> None:
    """Bring the study's mask, pictures and rows up to the reader's last save."""
    saves = folder.reviews_of(job).glob(f"*/[!.]*{SUFFIX}")
    newest = str(max((path.stat().st_mtime_ns for path in saves), default=""))
    result = folder.result_of(job) if newest else None
    if result is None or not result.stamp or (result.review == newest and not result.behind):
        return
    try:
        study = study or open_job(job)[0]
        doubts = result.doubts + [OTHER_SCAN] * (not _saves_of(folder, job, study))
        outcome = outcome_of(job, study, case_of(folder, job, study), doubts)
    except InputError as error:
        # The study may only be out of reach for now, so its files stay.
        folder.note(job, replace(result, behind=f"Its review cannot be read: {reason_for(error)}"))
    else:
        updated = replace(result, lesions=outcome.result.lesions, review=newest, behind="")
        folder.keep(job, replace(outcome, result=updated))


def sum_up(folder: BatchFolder) -> Summary:
    """Write the tables and the contact sheet, with all that readers have saved."""
    for job in folder.jobs:
        follow_review(folder, job)
    return write_summary(folder)


def _saves_of(folder: BatchFolder, job: Job, study: Study) -> list[Path]:
    """The oldest first."""
    saves = store_for(folder, job, study).path.parent.glob(f"[!.]*{SUFFIX}")
    return sorted(saves, key=lambda path: path.stat().st_mtime_ns)


def _merged(reviewed: Case, batch: Case) -> Case:
    """The batch ran again since the review. What the reader touched stays, and the rest is the new run's."""
    kept = tuple(record for record in reviewed.lesions if not _is_untouched(record))
    case = replace(reviewed, lesions=kept, includes=reviewed.includes + batch.includes)
    for record in batch.lesions:
        if not any(record.id == each.id or record.name == each.name for each in kept):
            mask = record.mask
            for other in case.masks_beside(record):
                mask -= other
            if any(record.number == each.number for each in case.lesions):
                record = replace(record, number=case.next_number)
            case = case.with_lesion(with_mask(record, mask))
    return case


def _is_untouched(record: Record) -> bool:
    return record.is_draft and not record.strokes and record.id == lesion_id(record.name, record.axes)
