"""One 2D view, and the arithmetic between its pixels, napari's world and the scan's indices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from napari.components import ViewerModel
from numpy.typing import ArrayLike
from qtpy.QtCore import QPoint, QPointF
from qtpy.QtWidgets import QWidget

from napari_sambas.core.grid import Grid

CLICK_PIXELS = 4
"""A drag that is shorter is a click."""
NEAR_PIXELS = 14
"""How near a freehand line must come to its start, or to a contour, to meet it."""


@dataclass(eq=False)
class Pane:
    model: ViewerModel
    canvas: QWidget
    placement: Grid
    """From the scan's indices to the last three axes of the model's world."""
    is_fitted: bool = False
    """Whether it shows the whole slice, and should go on doing so when it is resized."""

    @property
    def across(self) -> int | None:
        """The array axis that the view looks along. None if it shows no single slice of the scan."""
        hidden = {0, 1, 2} - set(self._displayed)
        is_plain = self.model.dims.ndim >= 3 and not self.model.canvas.grid.enabled
        return hidden.pop() if len(hidden) == 1 and is_plain else None

    @property
    def slice(self) -> int:
        return round(self.placement.to_index(self.model.dims.point[-3:])[self.across or 0])

    @property
    def pixels_per_step(self) -> np.ndarray:
        """The screen's (x, y) for one step along each array axis, as rows."""
        camera = self.model.scene.camera
        vertical, horizontal = camera.orientation2d
        flips = np.array([-1 if horizontal == "left" else 1, -1 if vertical == "up" else 1])
        return self.placement.affine[self._displayed[::-1], :3].T * camera.zoom * flips

    def pixels_per_mm(self, scan: Grid) -> float:
        return float((np.linalg.norm(self.pixels_per_step, axis=1) / scan.spacing).max())

    def pixels_apart(self, one: np.ndarray, other: np.ndarray) -> float:
        """The distance on screen between two positions given as indices."""
        return float(np.linalg.norm((one - other) @ self.pixels_per_step))

    def to_pixels(self, indices: ArrayLike) -> np.ndarray:
        """The canvas' (x, y) of positions given as indices."""
        middle = np.array(self.model.dims.point[-3:])
        middle[self._displayed] = self.model.scene.camera.center[-2:]
        offsets = np.asarray(indices) - self.placement.to_index(middle)
        return offsets @ self.pixels_per_step + np.array([self.canvas.width(), self.canvas.height()]) / 2

    def index_at(self, position: ArrayLike) -> np.ndarray:
        """A mouse event's position as indices: on the shown slice, and held within the scan."""
        index = self.placement.to_index(np.asarray(position)[-3:])
        index[self.across or 0] = self.slice
        return index.clip(-0.5, np.array(self.placement.shape) - 0.5)

    def index_under(self, pixel: QPoint | QPointF) -> np.ndarray:
        return self.index_at(self.model.canvas_to_world((pixel.y(), pixel.x())))

    def look_along(self, across: int) -> None:
        """Show the plane across that array axis: the front up for axial, and the head up for the others."""
        first = self.model.dims.ndim - 3
        order = (across, *(each for each in range(3) if each != across))
        self.model.dims.order = (*range(first), *(first + each for each in order))
        self.model.scene.camera.orientation2d = ("up" if across else "down", "right")

    def show_slice_of(self, index: np.ndarray) -> None:
        if (across := self.across) is not None and self.slice != index[across]:
            self.model.dims.set_point(
                self.model.dims.ndim - 3 + across, self.placement.to_world(index)[across]
            )

    def centre_on(self, index: np.ndarray, field_steps: np.ndarray | None = None) -> None:
        """Pan to a voxel, and zoom so that at least ``field_steps`` voxels show along each array axis."""
        if self.across is None:
            return
        camera, self.is_fitted = self.model.scene.camera, False
        camera.center = tuple(self.placement.to_world(index)[self._displayed])
        if field_steps is not None:
            needed = field_steps @ np.abs(self.pixels_per_step)
            camera.zoom *= float(np.min(np.array([self.canvas.width(), self.canvas.height()]) / needed))

    def fit(self) -> None:
        shape = np.array(self.placement.shape)
        self.centre_on((shape - 1) / 2, shape * 1.02)
        self.is_fitted = True

    def keep_fitted(self) -> None:
        if self.is_fitted:
            self.fit()

    @property
    def _displayed(self) -> list[int]:
        return [axis + 3 - self.model.dims.ndim for axis in self.model.dims.displayed]
