"""Every position of the mouse during a stroke. napari passes on only a few of them when events pile up."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from qtpy.QtCore import QEvent, QObject
from qtpy.QtGui import QMouseEvent

from napari_sambas.ui.views.pane import Pane


class _Recorder(QObject):
    def __init__(self, pane: Pane) -> None:
        super().__init__()
        self._pane = pane
        self.points: list[np.ndarray] = []

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseMove:
            at = event.position()
            self.points.append(self._pane.index_at(self._pane.model.canvas_to_world((at.y(), at.x()))))
        return False


@contextmanager
def mouse_path(pane: Pane) -> Iterator[list[np.ndarray]]:
    """A list that grows by the position of each of Qt's mouse moves on the pane, as voxel indices."""
    recorder = _Recorder(pane)
    pane.canvas.installEventFilter(recorder)
    try:
        yield recorder.points
    finally:
        pane.canvas.removeEventFilter(recorder)
