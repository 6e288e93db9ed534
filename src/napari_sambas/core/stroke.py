"""Corrections: voxels that the reader declared to be lesion, or not."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from napari_sambas.core.axis import Point, as_point
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask


@dataclass(frozen=True)
class Stroke:
    """A ball swept along points in RAS millimetres. It adds to the lesion, or erases if not ``inside``."""

    points: Sequence[Point]
    radius_mm: float = 2.0
    inside: bool = True

    def __post_init__(self) -> None:
        try:
            points, radius_mm = tuple(self.points), float(self.radius_mm)
        except (TypeError, ValueError):
            raise InputError("A stroke takes a list of positions, and a radius in millimetres.") from None
        object.__setattr__(self, "points", tuple(map(as_point, points)))
        object.__setattr__(self, "radius_mm", radius_mm)
        object.__setattr__(self, "inside", bool(self.inside))
        if not self.points:
            raise InputError("A stroke needs at least one point.")
        if not 0 < self.radius_mm < math.inf:
            raise InputError(f"A stroke's radius must be a positive length, not {self.radius_mm}.")

    def voxels(self, grid: Grid) -> Mask:
        """The voxels whose centres the ball covers, and those that hold its points, however thick."""
        box = grid.box_around(self.points, self.radius_mm)
        around = grid.crop(box)
        covered = np.zeros(around.shape, bool)
        for start, end in pairwise(np.array([self.points[0], *self.points])):
            near = around.box_around([start, end], self.radius_mm)
            part = around.crop(near)
            offsets = part.to_world(np.moveaxis(np.indices(part.shape), 0, -1)) - start
            step = end - start
            along = np.clip(offsets @ step / max(step @ step, 1e-12), 0, 1)
            distance = np.linalg.norm(offsets - along[..., None] * step, axis=-1)
            covered[near] |= distance <= self.radius_mm + 1e-4
        return Mask.of(grid, covered, box) | Mask.at(grid, self.points)


@dataclass(frozen=True)
class Paint:
    """A stroke of any shape, as a brush, fill or polygon leaves it on the scan's own grid."""

    mask: Mask
    inside: bool = True

    def voxels(self, grid: Grid) -> Mask:
        return self.mask


Edit = Stroke | Paint


@dataclass(frozen=True, eq=False)
class Seeds:
    """The voxels that strokes have declared lesion, and not lesion. The later wins, so none is in both."""

    inside: Mask
    outside: Mask

    @classmethod
    def none(cls, grid: Grid) -> Seeds:
        return cls(Mask.empty(grid), Mask.empty(grid))

    def after(self, *strokes: Edit) -> Seeds:
        inside, outside = self.inside, self.outside
        for stroke in strokes:
            voxels = stroke.voxels(inside.grid)
            if stroke.inside:
                inside, outside = inside | voxels, _without(outside, voxels)
            else:
                inside, outside = _without(inside, voxels), outside | voxels
        return Seeds(inside, outside)


def _without(mask: Mask, voxels: Mask) -> Mask:
    # A mask that does not change stays the same object, which an undo history then holds once.
    return mask - voxels if voxels & mask else mask
