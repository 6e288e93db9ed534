"""A room's tie to the earlier scan: the comparison runs in a worker, and its proposals become one step."""

from __future__ import annotations

import threading
from concurrent.futures import CancelledError

from qtpy.QtCore import QObject, Signal

from napari_sambas.core.errors import InputError
from napari_sambas.core.maps import Maps
from napari_sambas.followup.comparison import Comparison, compare
from napari_sambas.followup.finding.alignment import align
from napari_sambas.followup.steps import follow
from napari_sambas.ui.followup.earlier_view import EarlierView
from napari_sambas.ui.room import Room
from napari_sambas.ui.state.analysis import Analysis
from napari_sambas.ui.state.scan import Scan, scan_of
from napari_sambas.ui.workers.lane import Lane, report

POLL_SECONDS = 0.1


def other_scans(room: Room) -> list[Scan]:
    scans = dict.fromkeys(scan_of(layer) for layer in room.viewer.layers)
    return [scan for scan in scans if scan and scan is not room.scan]


class Link(QObject):
    """It compares again whenever the room opens, so corrections to the earlier reading carry over."""

    changed = Signal()
    needs_space = Signal()
    _advanced = Signal(float)

    def __init__(self, room: Room, analysis: Analysis | None) -> None:
        super().__init__()
        self._room, self._lane = room, Lane("follow-up")
        self._analysis, self._analysed = analysis, threading.Event()
        """Set once the brain analysis has ended, with or without maps."""
        if analysis:
            analysis.changed.connect(self._on_analysis)
        self._on_analysis()
        self.share: float | None = None
        """How far the comparison has come, while it runs."""
        self.problem = ""
        self.view: EarlierView | None = None
        self._cancelled = threading.Event()
        self._sought = ""
        self._advanced.connect(self._on_progress)
        room.workers.append(self._lane)
        room.session.changed.connect(self._seek)
        room.session.closed.connect(self._close)
        if room.scan.follows in other_scans(room):
            self.start(room.scan.follows)
        else:
            self._seek()

    def start(self, earlier: Scan) -> None:
        """The reader has been asked, if it is another patient's."""
        self._close()
        cancelled = self._cancelled = threading.Event()
        study, read, own = self._room.scan.study, earlier.reading.case, self._room.session.case.visit
        self._room.scan.follows = earlier

        def progress(done: int, total: int) -> None:
            if cancelled.is_set():
                raise CancelledError
            self._advanced.emit(done / total)

        def maps() -> Maps | None:
            while not self._analysed.wait(POLL_SECONDS):
                if cancelled.is_set():
                    raise CancelledError
            return self._room.scan.reading.maps

        def job() -> tuple[Comparison, str]:
            try:
                return compare(earlier.study, read, study, own, True, progress, maps), ""
            except InputError as error:
                if not own.earlier or own.earlier[-1].scan_key != earlier.store.key:
                    raise
                note = f"The earlier visit stays as it was compared. {error}" if read.lesions else ""
                return Comparison(align(earlier.study, study), {}, own), note

        self._set(0.0)
        self._lane.run(job, lambda done: self._arrived(earlier, *done), self._on_failure)

    def cancel(self) -> None:
        self._close()
        self._room.scan.follows = None
        self._set(None, "Cancelled. Follow-up > Compare with starts again.")

    def _seek(self) -> None:
        """A restored case names its earlier scan, which may be open already."""
        visits = self._room.session.case.visit.earlier
        if (
            not visits
            or self._room.scan.follows in other_scans(self._room)
            or self._sought == visits[-1].scan_key
        ):
            return
        key, scans = visits[-1].scan_key, other_scans(self._room)
        self._sought = key
        self._lane.run(
            lambda: [scan for scan in scans if scan.store.key == key],
            lambda found: self.start(found[0]) if found else None,
        )

    def _arrived(self, earlier: Scan, comparison: Comparison, note: str) -> None:
        self.needs_space.emit()
        self.view = EarlierView(self._room, earlier, comparison)
        self._set(None, note)
        if comparison.proposals and not self._room.session.case.visit.earlier:
            self._room.add(lambda reading: follow(reading, comparison))
        else:
            self._room.session.do(lambda reading: follow(reading, comparison))

    def _on_analysis(self) -> None:
        if self._analysis and (self._analysis.share is not None or not self._room.session.is_warm):
            self._analysed.clear()
        else:
            self._analysed.set()

    def _on_progress(self, share: float) -> None:
        if self.share is not None:
            self._set(share)

    def _on_failure(self, error: BaseException) -> None:
        self._room.scan.follows = None
        self._set(None, str(error) if isinstance(error, InputError) else "The comparison failed.")
        if not isinstance(error, InputError):
            report(error)

    def _set(self, share: float | None, problem: str = "") -> None:
        self.share, self.problem = share, problem
        self.changed.emit()

    def _close(self) -> None:
        self._cancelled.set()
        self._lane.forget()
        view, self.view = self.view, None
        if view:
            view.dismantle()
