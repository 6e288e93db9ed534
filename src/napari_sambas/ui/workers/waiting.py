"""Jobs that napari's readers and writers must wait for, behind a progress dialog."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import TypeVar

from napari import Viewer, current_viewer
from napari.utils.notifications import show_warning
from qtpy.QtCore import QEventLoop, Qt
from qtpy.QtWidgets import QApplication, QProgressDialog, QWidget

from napari_sambas.core.errors import InputError
from napari_sambas.io.images.notes import noted
from napari_sambas.ui.workers.timers import postponed
from napari_sambas.ui.workers.worker import JobProgress, Worker

T = TypeVar("T")

SHOW_AFTER_MS = 400


def has_window() -> bool:
    return (
        isinstance(QApplication.instance(), QApplication)
        and threading.current_thread() is threading.main_thread()
    )


def front_window() -> QWidget | None:
    """The parent for a dialog, which takes its theme. At the start, no window is active or shown yet."""
    viewer = current_viewer()
    return QApplication.activeWindow() or (viewer and window_of(viewer))


def window_of(viewer: Viewer) -> QWidget:
    return viewer.window.main_menu.window()


@contextmanager
def reporting(show: Callable[[str], object] = show_warning) -> Iterator[None]:
    """Around a user's action: bad input is shown as a message, and cancelling ends it quietly."""
    try:
        with suppress(CancelledError):
            yield
    except InputError as error:
        show(str(error))


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Around reading or writing a file, in any thread: its `InputWarning`s become notifications."""
    with noted() as notes:
        yield
    for note in notes:
        show_warning(note)


def with_progress(title: str, job: Callable[[JobProgress], T]) -> T:
    """The job's result. A slow job shows a progress bar, if it has a title.

    Cancelling it raises `CancelledError`.
    """
    if not has_window():
        return job(JobProgress())
    loop, worker = QEventLoop(), Worker("open")
    future = worker.start(job, lambda _: loop.quit(), lambda _: loop.quit())
    if title:  # Most jobs end sooner, and need not spend 30 ms on styling a dialog.
        postponed(loop.quit, loop).start(SHOW_AFTER_MS)
    loop.exec()
    if title and (progress := worker.progress):
        # Until a job reports progress, the bar has no maximum and moves by itself.
        dialog = QProgressDialog(title, "Cancel", 0, 0, front_window())
        dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
        dialog.setAutoReset(False)
        dialog.canceled.connect(loop.quit)

        def show() -> None:
            if worker.progress and progress.percent:
                dialog.setMaximum(100)
                dialog.setValue(progress.percent)

        worker.progressed.connect(show, Qt.ConnectionType.QueuedConnection)
        dialog.show()
        loop.exec()
        dialog.reset()
        dialog.deleteLater()
    if not worker.is_idle:
        worker.cancel()
        raise CancelledError
    return future.result()
