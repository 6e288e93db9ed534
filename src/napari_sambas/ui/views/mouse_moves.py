"""Every move of the mouse. vispy drops any that comes within 10 ms of another, even the last."""

from __future__ import annotations

from collections.abc import Callable

from qtpy.QtCore import QEvent, QObject
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QWidget


class MouseMoves(QObject):
    """Within ``with``, ``take`` gets each of Qt's moves on the canvas. Unless ``shared``, napari does not."""

    def __init__(self, canvas: QWidget, take: Callable[[QMouseEvent], object], shared: bool) -> None:
        super().__init__()
        self._canvas, self._take, self._shared = canvas, take, shared

    def __enter__(self) -> None:
        self._canvas.installEventFilter(self)

    def __exit__(self, *_: object) -> None:
        self._canvas.removeEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseMove:
            self._take(event)
            return not self._shared
        return False
