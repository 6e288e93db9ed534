"""Which contrast is shown, and in which window. The side views follow the main viewer's Image layers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from napari import Viewer
from napari.layers import Image
from qtpy.QtCore import QObject, Signal

from napari_sambas.case.windows import Window
from napari_sambas.ui.state.scan import CONTRAST, images_of
from napari_sambas.ui.state.session import Session

COPIED = ("gamma", "colormap", "interpolation2d")
FOLLOWED = ("visible", "contrast_limits", *COPIED)
BLANK = np.zeros((2, 2, 2), np.float32)
WINDOW_PER_PIXEL = 0.004


class Images(QObject):
    changed = Signal()

    def __init__(self, viewer: Viewer, session: Session, copies: Sequence[Image]) -> None:
        """``copies`` are the side views' layers."""
        super().__init__()
        self._viewer, self._scan = viewer, session.scan
        self._followed = images_of(session.scan, viewer.layers)
        self._shown = self._followed[0]
        self._copies = copies
        for copy in copies:
            copy.scale = session.study.grid.spacing
            session.cleanup.callback(setattr, copy, "data", BLANK)
        for layer in self._followed:
            for name in FOLLOWED:
                session.listen(layer.events[name], self._follow)
        self._follow()

    @property
    def contrasts(self) -> dict[str, Image]:
        return {layer.metadata[CONTRAST]: layer for layer in self._followed if layer in self._viewer.layers}

    @property
    def contrast(self) -> str:
        return self._shown.metadata[CONTRAST]

    @property
    def presets(self) -> dict[str, Window]:
        return self._scan.windows[self.contrast]

    @property
    def limits(self) -> Window:
        """The window, in the study's values."""
        low, high = (limit - self._scan.layer_offset for limit in self._shown.contrast_limits)
        return low, high

    @limits.setter
    def limits(self, window: Window) -> None:
        self._shown.contrast_limits = [limit + self._scan.layer_offset for limit in window]

    @property
    def is_inverted(self) -> bool:
        return self._shown.colormap.name == "gray_r"

    @property
    def preset(self) -> str | None:
        """None for a window that the reader set by hand."""
        return next((name for name, each in self.presets.items() if np.allclose(each, self.limits)), None)

    def caption(self, voxel: np.ndarray) -> str:
        """The window, and the value of a voxel."""
        low, high = self.limits
        numbers = (high - low, (low + high) / 2, self._scan.study.images[self.contrast].array[tuple(voxel)])
        width, level, value = (f"{each:.0f}" if high - low >= 20 else f"{each:.3g}" for each in numbers)
        unit = " HU" if self._scan.study.modality == "CT" else ""
        return f"{self.contrast} · W {width} L {level} · {value}{unit}"

    def show(self, contrast: str) -> None:
        wanted = self.contrasts[contrast]
        wanted.visible = True
        for layer in self._followed:
            if layer is not wanted and layer.visible:
                layer.visible = False

    def next_contrast(self) -> None:
        self.show(_after(self.contrast, list(self.contrasts)))

    def use_preset(self, name: str) -> None:
        self.limits = self.presets[name]

    def next_preset(self) -> None:
        self.use_preset(_after(self.preset, list(self.presets)))

    def drag_window(self, start: Window, right: float, down: float) -> None:
        """Rightwards widens the window, and downwards darkens the picture."""
        width = (start[1] - start[0]) * np.exp(WINDOW_PER_PIXEL * right)
        level = (start[0] + start[1]) / 2 + (start[1] - start[0]) * WINDOW_PER_PIXEL * down
        self.limits = (level - width / 2, level + width / 2)

    def _follow(self) -> None:
        visible = [layer for layer in self._viewer.layers if layer in self._followed and layer.visible]
        self._shown = visible[-1] if visible else self._shown
        array = self._scan.study.images[self.contrast].array
        look = {name: getattr(self._shown, name) for name in COPIED} | {"contrast_limits": list(self.limits)}
        for copy in self._copies:
            if copy.data is not array:
                copy.data = array
            for name, value in look.items():
                if getattr(copy, name) != value:
                    setattr(copy, name, value)
        self.changed.emit()


def _after(name: str | None, names: list[str]) -> str:
    return names[(names.index(name) + 1) % len(names)] if name in names else names[0]
