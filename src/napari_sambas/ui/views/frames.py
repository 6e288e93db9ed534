"""When the window is painted. With an OpenGL canvas in it, Qt composes all of it for any change."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing

from qtpy.QtCore import QCoreApplication, QEvent, QObject
from qtpy.QtWidgets import QWidget

from napari_sambas.ui.workers.timers import postponed

LONGEST_HOLD_MS = 40


class Frames(QWidget):
    """A hidden widget that takes over its window's requests to paint.

    napari's window handles its events in Python, so it would keep the GIL from the workers for each frame.
    """

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._is_due = False
        self._holding = postponed(self.release, self)
        self.hide()
        window.installEventFilter(self)

    @property
    def is_held(self) -> bool:
        return self._holding.isActive()

    def hold(self) -> None:
        """Gather all changes into one frame, until `release` or for `LONGEST_HOLD_MS`."""
        self._holding.start(LONGEST_HOLD_MS)

    def defer(self) -> None:
        """Let the window take its events before the next frame, which would add to the wait for them."""
        if not self.is_held:
            self._holding.start(0)

    def release(self) -> None:
        self._holding.stop()
        if self._is_due:
            self._is_due = False
            QCoreApplication.postEvent(self.parent(), QEvent(QEvent.Type.UpdateRequest))

    def paced(self, steps: Generator[None, None, None]) -> Generator[None, None, None]:
        """Take steps so that the window takes its events both before and after each one's frame."""
        with closing(steps):
            yield
            for _ in steps:
                self.defer()
                yield
                yield

    def unpainted(self, steps: Generator[None, None, None]) -> Iterator[None]:
        """Take steps that show nothing new without a frame after each, which would double their time."""
        with closing(steps):
            for _ in steps:
                self.hold()
                yield

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if not (event and event.type() == QEvent.Type.UpdateRequest):
            return False
        self._is_due = self.is_held
        if not self.is_held:
            # Any widget answers this by painting its whole window.
            QCoreApplication.sendEvent(self, QEvent(QEvent.Type.UpdateRequest))
        return True
