"""Which button does what on a pane: draw, pan, window, scroll and zoom."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.views.gestures import Gestures
from napari_sambas.ui.views.images import Images
from napari_sambas.ui.views.pane import Pane

LEFT, RIGHT = 1, 2
ZOOM_PER_NOTCH = 1.15


class Mouse:
    def __init__(self, pane: Pane, gestures: Gestures, crosshair: Crosshair, images: Images) -> None:
        self._pane, self._gestures, self._crosshair, self._images = pane, gestures, crosshair, images

    def drag(self, _: object, event: Any) -> Iterator[None]:
        if event.button == RIGHT:
            yield from self._window(event)
        elif event.button != LEFT or "Shift" in event.modifiers:
            yield from self._pan(event)
        else:
            yield from self._gestures.drag(self._pane, event)

    def wheel(self, _: object, event: Any) -> None:
        """The wheel pages through slices, as on a reading workstation. With Control, napari does the same."""
        if self._pane.across is None or {"Control", "Alt"} & {key.name for key in event.modifiers}:
            return
        event.handled = True
        if "Shift" in event.modifiers:
            self._zoom(ZOOM_PER_NOTCH ** float(np.sum(event.delta)), np.array(event.position))
        else:
            self._crosshair.scroll(self._pane, event.delta[1])

    def _zoom(self, factor: float, position: np.ndarray) -> None:
        camera, under = self._pane.model.scene.camera, position[list(self._pane.model.dims.displayed)]
        camera.center = tuple(under + (camera.center[-2:] - under) / factor)
        camera.zoom *= factor
        self._pane.is_fitted = False

    def _pan(self, event: Any) -> Iterator[None]:
        camera, shown = self._pane.model.scene.camera, list(self._pane.model.dims.displayed)
        held, self._pane.is_fitted = np.array(event.position)[shown], False
        while event.type != "mouse_release":
            yield
            camera.center = tuple(camera.center[-2:] + held - np.array(event.position)[shown])

    def _window(self, event: Any) -> Iterator[None]:
        start, limits = np.array(event.pos), self._images.limits
        while event.type != "mouse_release":
            yield
            self._images.drag_window(limits, *(np.array(event.pos) - start))
