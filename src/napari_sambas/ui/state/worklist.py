"""Scans that are read in turn. The next is read from disk while the reader works on this one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Protocol
from weakref import WeakKeyDictionary

from napari.utils.notifications import show_warning

from napari_sambas.case.saves.status import Status
from napari_sambas.case.saves.store import scan_key
from napari_sambas.core.errors import InputError
from napari_sambas.core.progress import Progress
from napari_sambas.core.study import Study
from napari_sambas.segmentation.sites.identify import site_of
from napari_sambas.ui.state.scan import Scan
from napari_sambas.ui.workers.head_start import HeadStart, Job

WORKLISTS: WeakKeyDictionary[Scan, Worklist] = WeakKeyDictionary()
"""The worklist that each scan was opened from."""


class Item(Protocol):
    @property
    def title(self) -> str: ...

    def status(self) -> Status: ...

    def read(self, progress: Progress) -> Study:
        """The slow part of opening it, for a worker."""

    def open(self, read: Job[Study]) -> Scan:
        """The scan with its lesions so far, behind a progress dialog."""


class Worklist:
    def __init__(self, items: Sequence[Item]) -> None:
        """Reads a small file for each item, so make it in a worker."""
        self.items, self.statuses = items, [item.status() for item in items]
        self.index = -1
        self._ahead: dict[int, HeadStart[Study]] = {}
        self._behind: dict[int, Job[Study]] = {}

    def onwards(self, step: int, unread_only: bool = False) -> list[int]:
        """The indices after the current one, or before it for a ``step`` of -1, the nearest first."""
        indices = range(self.index + step, len(self.items) if step > 0 else -1, step)
        return [index for index in indices if not (unread_only and self.statuses[index].is_read)]

    def open_first(self, indices: Iterable[int], leaving: Study | None = None) -> Scan | None:
        """The first of these that opens, or None. Cancelling raises `CancelledError`."""
        for index in indices:
            item = self.items[index]
            read = self._ahead.pop(index) if index in self._ahead else self._behind.get(index, item.read)
            try:
                scan = item.open(read)
            except InputError as error:
                show_warning(f"Skipped {item.title}: {error}")
                continue
            self._behind = {self.index: lambda _: leaving} if leaving else {}
            self.index, WORKLISTS[scan] = index, self
            return scan
        return None

    def read_ahead(self, pause: Progress) -> None:
        for index in self.onwards(1)[:1]:
            if index not in self._behind:
                self._ahead[index] = HeadStart(partial(_prepared, self.items[index]), pause)

    def stop_reading_ahead(self) -> None:
        while self._ahead:
            self._ahead.popitem()[1].cancel()


def _prepared(item: Item, progress: Progress) -> Study:
    """With its key and site, which a study remembers. For a large scan they take as long as the reading."""
    study = item.read(progress)
    scan_key(study, progress)
    site_of(study)
    return study
