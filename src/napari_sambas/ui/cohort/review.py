"""Opening a batch's studies in turn, each with its lesions and with its saves in the batch's folder."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from napari_sambas.case.case import Case
from napari_sambas.case.history import History
from napari_sambas.case.record import Record, State
from napari_sambas.case.saves.picks import Address
from napari_sambas.case.saves.status import Status
from napari_sambas.cohort.folder import REJECTED, BatchFolder
from napari_sambas.cohort.jobs import Job
from napari_sambas.core.progress import Progress
from napari_sambas.core.study import Study
from napari_sambas.followup.record import Location
from napari_sambas.followup.store import RecordStore
from napari_sambas.ui.opening.folders import open_scan_or_folder, open_worklist
from napari_sambas.ui.state.scan import Scan
from napari_sambas.ui.workers.head_start import HeadStart
from napari_sambas.ui.workers.waiting import with_progress


@dataclass(frozen=True)
class Review:
    """A study of a batch, as an item of a worklist."""

    folder: BatchFolder
    job: Job

    @property
    def title(self) -> str:
        return self.with_reader(self.job.study)

    def with_reader(self, name: str) -> str:
        return f"{name} · {self.job.reader}" if self.job.reader else name

    def status(self) -> Status:
        states = [row["state"] for row in self.folder.result_of(self.job).lesions]
        kept = len(states) - states.count(REJECTED)
        return Status(kept, states.count(State.DRAFT), is_clear=not kept)

    def read(self, progress: Progress) -> Study:
        return self.job.open()

    def open(self, read: Callable[[Progress], Study]) -> Scan:
        return with_progress("Opening the study…", lambda progress: BatchScan(read(progress), self))

    def least_certain_draft(self, case: Case) -> Record | None:
        certainties = {row["id"]: row["certainty"] or 0 for row in self.folder.result_of(self.job).lesions}
        drafts = (record for record in case.lesions if record.is_draft and record.mask)
        return min(drafts, key=lambda record: certainties.get(record.id, 0), default=None)


class BatchScan(Scan):
    """A study of a batch, on its least certain draft. It is saved in the batch's folder."""

    def __init__(self, study: Study, review: Review) -> None:
        from napari_sambas.cohort.review import case_of  # `sambas view` need not wait for it.

        store = RecordStore(study, review.folder.reviews_of(review.job))
        store.location = Location(review.job.path, review.job.series or None, review.job.contrasts)
        super().__init__(study, review.with_reader(Path(review.job.path).name), store=store)
        self.review, case = review, case_of(review.folder, review.job, study)
        first = review.least_certain_draft(case) or next(iter(case.lesions), None)
        self.reading.history = History(replace(case, current_id=first.id if first else None))
        if first and (first.axes or first.mask):
            self.point = study.grid.to_index(first.middle).round().astype(int)


def open_scan_or_batch(address: Address, begun: HeadStart[Study] | None = None) -> Scan:
    if not BatchFolder.is_at(path := address.path):
        return open_scan_or_folder(address, begun)
    return open_worklist(
        _reviews(path), f"No study of the batch in {path.name} has lesions and can be opened."
    )


def _reviews(path: Path) -> Iterator[Review]:
    """The least certain study first. The order is fixed on opening, so that confirming a study moves none."""
    from napari_sambas.cohort.review import refresh, review_order

    folder = BatchFolder.open(path)
    refresh(folder)
    yield from (Review(folder, job) for job in review_order(folder))
