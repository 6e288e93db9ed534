"""A reading while its room is open: steps are taken in a worker, and the window sees the newest case."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, wait

from qtpy.QtCore import QObject, Signal

from napari_sambas.case.case import Case
from napari_sambas.case.reading import Reading
from napari_sambas.case.saves.case_file import zarr_entries
from napari_sambas.case.solving import warm_up
from napari_sambas.core.errors import InputError
from napari_sambas.ui.state.scan import Scan
from napari_sambas.ui.workers.heap import trim_heap
from napari_sambas.ui.workers.lane import Lane, paint_now, postponed, report

# The step after a trim has to fetch its pages again.
STEPS_PER_TRIM = 10


class Session(QObject):
    """Steps queue, so a key pressed before the last drag is solved still acts on that drag's lesion."""

    began = Signal()
    changed = Signal()
    """There is a new `case`, and no step is waiting. Cases in between are saved but never shown."""
    shown = Signal()
    """The new case's outlines and numbers are on screen. Layers and cameras, which are slower, follow now."""
    refused = Signal(str)
    announced = Signal(str)
    closed = Signal()
    warmed_up = Signal()
    save_attempted = Signal()

    def __init__(self, scan: Scan) -> None:
        super().__init__()
        self.scan, self.study = scan, scan.study
        self.is_warm = False
        self._lane, self._exports = Lane("edit"), Lane("export")
        self._steps: list[Future[str]] = []
        self._steps_since_trim = 0
        self._painted = postponed(self._on_painted, self)
        self._take_snapshot()
        scan.autosave.on_attempt = self.save_attempted.emit
        self._lane.run(self._warm_up, self._on_warm, self._on_warm)

    @property
    def is_busy(self) -> bool:
        return bool(self._steps)

    @property
    def is_idle(self) -> bool:
        return self.is_warm and self._exports.is_idle and not (self._steps or self._painted.isActive())

    def do(self, step: Callable[[Reading], object], announcement: str = "") -> None:
        def take() -> str:
            step(self.scan.reading)
            self.scan.autosave.submit(self.scan.reading.case)
            return announcement

        self._steps.append(self._lane.run(take, self._on_step, self._on_failed_step))
        if len(self._steps) == 1:
            self.began.emit()

    def export(self, write: Callable[[Case], object], announcement: str) -> None:
        """Write the case as it is after the steps under way. The reader draws on meanwhile."""
        case = self._lane.run(lambda: self.scan.reading.case)
        self._exports.run(
            lambda: write(case.result()), lambda _: self.announced.emit(announcement), self._on_failed_export
        )

    def finish(self) -> bool:
        """Wait for the steps and exports that are under way, and for the save. Says whether all is saved."""
        wait(self._steps)
        self._exports.wait()
        return self.scan.autosave.flush()

    def close(self) -> None:
        self.closed.emit()
        self._painted.stop()
        self.finish()
        self._lane.forget()
        # Nobody sees the dock's line any more.
        for error in self._exports.wait():
            report(error)
        self._exports.forget()
        self.scan.autosave.on_attempt = lambda: None

    def _take_snapshot(self) -> None:
        history = self.scan.reading.history
        self.case, self.undoable, self.redoable = history.case, history.undoable, history.redoable

    def _warm_up(self) -> None:
        warm_up(self.study)
        zarr_entries(Case(self.study.grid), scan_key="")

    def _on_warm(self, _: object) -> None:
        # Whatever made the warm-up fail is reported when a real line meets it.
        self.is_warm = True
        self.warmed_up.emit()

    def _on_step(self, announcement: str = "") -> None:
        self._steps.pop(0)
        if not self._steps:
            self._take_snapshot()
            self.changed.emit()
            self._painted.start()
        if announcement:
            self.announced.emit(announcement)
        self._steps_since_trim += 1
        if self._steps_since_trim >= STEPS_PER_TRIM and not self._steps:
            self._steps_since_trim = 0
            self._lane.run(trim_heap)

    def _on_painted(self) -> None:
        paint_now()
        self.shown.emit()

    def _on_failed_step(self, error: BaseException) -> None:
        self._on_step()
        self._on_failure(error)

    def _on_failed_export(self, error: BaseException) -> None:
        self._on_failure(error)
        # The reader may be drawing, and the next step clears the dock's line.
        if isinstance(error, InputError):
            report(error)

    def _on_failure(self, error: BaseException) -> None:
        if isinstance(error, InputError):
            self.refused.emit(str(error))
        else:
            self.refused.emit(f"That failed with {type(error).__name__}. The case is as it was.")
            report(error)
