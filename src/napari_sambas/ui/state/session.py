"""Editing the open scan's case: steps run in a worker, and the window sees the newest result."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Signal

from napari_sambas.case.case import Case
from napari_sambas.case.reading import Reading
from napari_sambas.case.record import Record
from napari_sambas.case.saves.case_file import zarr_entries
from napari_sambas.case.solving import warm_up
from napari_sambas.core.errors import InputError
from napari_sambas.ui.state.scan import Scan
from napari_sambas.ui.workers.heap import trim_heap
from napari_sambas.ui.workers.libraries import preload
from napari_sambas.ui.workers.timers import paint_now, postponed
from napari_sambas.ui.workers.waiting import showing_warnings
from napari_sambas.ui.workers.worker import Worker, Workers, report

T = TypeVar("T")

# Trimming the heap slows the next step, so it is done seldom.
STEPS_PER_TRIM = 10


class Session(QObject):
    """Steps queue, so a key pressed before the last drag is solved still acts on that drag's lesion."""

    began = Signal()
    changed = Signal()
    """There is a new `case`, and no step is waiting. Cases in between are saved but never shown."""
    shown = Signal()
    """The new case's outlines and numbers are on screen. Layers and cameras, which are slower, follow now."""
    added = Signal(object)
    """The last record of a step that was given to `add`."""
    warned = Signal(str)
    informed = Signal(str)
    """Both carry a sentence for the dock's hint line."""
    closed = Signal()
    warmed_up = Signal()
    save_attempted = Signal()

    def __init__(self, scan: Scan) -> None:
        super().__init__()
        self.scan, self.study = scan, scan.study
        self.is_warm = False
        self.workers = Workers()
        self.cleanup = ExitStack()
        """Callbacks that `close` runs, in reverse order."""
        self._worker, self._exports = self.workers.watch(Worker("edit")), self.workers.watch(Worker("export"))
        self._before_adding: tuple[Record, ...] | None = None
        self._steps: list[Future[str]] = []
        self._steps_since_trim = 0
        self._painted = postponed(self._on_painted, self)
        self._take_snapshot()
        scan.autosave.on_attempt = self.save_attempted.emit

    @property
    def is_busy(self) -> bool:
        return bool(self._steps)

    @property
    def is_idle(self) -> bool:
        return self.workers.is_idle and not self._painted.isActive()

    def warm_up(self) -> None:
        """Load the networks. That takes turns with the UI thread, so it waits until the room is built."""
        self._worker.run(lambda: preload("torch"))
        self._worker.run(self._warm_up, self._on_warm, self._on_warm)

    def once_warm(self, action: Callable[[], object]) -> None:
        """Do this when the networks are loaded, which may be now."""
        if self.is_warm:
            action()
        else:
            self.warmed_up.connect(action)

    def listen(self, event: Any, callback: Callable[..., object], **how: str) -> None:
        """Connect a napari event or a Qt signal until the session closes."""
        event.connect(callback, **how)
        self.cleanup.callback(event.disconnect, callback)

    def do(self, step: Callable[[Reading], object], announcement: str = "") -> None:
        def take() -> str:
            step(self.scan.reading)
            self.scan.autosave.submit(self.scan.reading.case)
            for record in self.scan.reading.case.lesions:
                self.scan.row(record)  # Here, so that the panels need not wait for it.
            return announcement

        self._steps.append(self._worker.run(take, self._on_step, self._on_failed_step))
        if len(self._steps) == 1:
            self.began.emit()

    def try_out(self, job: Callable[[Reading], T], then: Callable[[T | None], object]) -> None:
        """Run a job that changes nothing, in turn with the steps. If it fails, ``then`` gets None."""
        self._worker.run(lambda: job(self.scan.reading), then, lambda _: then(None))

    def add(self, step: Callable[[Reading], object]) -> None:
        """Do a step that brings in lesions, such as an import."""
        self._before_adding = self.case.lesions
        self.do(showing_warnings()(step))

    def undo(self) -> None:
        self.do(lambda reading: reading.history.undo())

    def redo(self) -> None:
        self.do(lambda reading: reading.history.redo())

    def export(self, write: Callable[[Case], object], announcement: str) -> None:
        """Write the case as it is after the steps under way. The reader draws on meanwhile."""
        case = self._worker.run(lambda: self.scan.reading.case)
        self._exports.run(
            lambda: write(case.result()), lambda _: self.informed.emit(announcement), self._on_failed_export
        )

    def finish(self) -> bool:
        """Wait for the steps and exports that are under way, and for the save. Says whether all is saved."""
        wait(self._steps)
        self._exports.wait()
        return self.scan.autosave.flush()

    def close(self) -> None:
        self.workers.cancel()
        self.closed.emit()
        self._painted.stop()
        self.finish()
        self._worker.cancel()
        # The dock's hint line is gone, so errors become notifications.
        for error in self._exports.wait():
            report(error)
        self._exports.cancel()
        self.scan.autosave.on_attempt = lambda: None
        self.cleanup.close()

    def _take_snapshot(self) -> None:
        history = self.scan.reading.history
        self.case, self.undoable, self.redoable = history.case, history.undoable, history.redoable

    def _warm_up(self) -> None:
        from napari_sambas.models.threads import use_threads

        use_threads(lambda cores: max(1, cores - 1))  # One is the live contour's.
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
            before, self._before_adding = self._before_adding, None
            if before is not None and self.case.current and self.case.current not in before:
                self.added.emit(self.case.current)
        if announcement:
            self.informed.emit(announcement)
        self._steps_since_trim += 1
        if self._steps_since_trim >= STEPS_PER_TRIM and not self._steps:
            self._steps_since_trim = 0
            self._worker.run(trim_heap)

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
            self.warned.emit(str(error))
        else:
            self.warned.emit(f"That failed with {type(error).__name__}. The case is as it was.")
            report(error)
