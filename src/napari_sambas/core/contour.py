"""A slice as the reader drew or accepted it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_sambas.core.axis import Point, as_point
from napari_sambas.core.cached import cached_property
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import PLANES, Box, Grid, Plane, Slice, indices_of, nearest_index, on_slice
from napari_sambas.core.mask import Mask


@dataclass(frozen=True, eq=False)
class Contour:
    """The whole lesion on one slice: a voxel there is lesion if its centre is inside.

    The correction spreads to the slices around it. The slice itself changes again only if it is edited.

    Parameters
    ----------
    loops
        Closed (n, 3) polygons in RAS millimetres, such as an outline's ``contours``. A loop within a loop
        is a hole. With none, the slice holds no lesion.
    plane
        ``"axial"``, ``"coronal"`` or ``"sagittal"``: the scan's voxel plane nearest to it.
    through
        A point on the slice, which is needed only if there are no loops.

    Examples
    --------
    >>> square = sambas.Contour([[(20, -20, 27), (40, -20, 27), (40, -40, 27), (20, -40, 27)]])
    >>> no_lesion = sambas.Contour([], through=(30, -30, 45))
    """

    loops: Sequence[np.ndarray]
    plane: Plane = "axial"
    through: Point | None = None

    def __post_init__(self) -> None:
        try:
            loops = tuple(np.array(loop, dtype=float) for loop in self.loops)
        except (TypeError, ValueError):
            loops = (np.zeros(0),)
        if not all(loop.ndim == 2 and loop.shape[1] == 3 and len(loop) >= 3 for loop in loops):
            raise InputError("A contour takes a list of loops, each of three or more (x, y, z) positions.")
        if not all(np.isfinite(loop).all() for loop in loops):
            raise InputError("A contour's positions must be finite.")
        if self.plane not in PLANES:
            raise InputError(f"A contour's plane is one of {', '.join(PLANES)}, not {self.plane!r}.")
        if self.through is not None:
            object.__setattr__(self, "through", as_point(self.through))
        elif not loops:
            raise InputError("A contour with no loops needs `through`, a point on its slice.")
        for loop in loops:
            loop.flags.writeable = False
        object.__setattr__(self, "loops", loops)

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return self.plane, self.through, *(loop.tobytes() for loop in self.loops)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Contour) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def slice_on(self, grid: Grid) -> Slice:
        """The scan's slice that it lies on."""
        across = PLANES.index(self.plane)
        points = np.concatenate(self.loops) if self.loops else np.array([self.through])
        heights = grid.to_index(points)[:, across]
        if np.ptp(heights) > 1.001:
            span = np.ptp(heights) + 1
            raise InputError(f"A contour must lie on one {self.plane} slice, but spans {span:.0f}.")
        index = nearest_index((heights.min() + heights.max()) / 2).item()
        if not 0 <= index < grid.shape[across]:
            raise InputError("A contour lies outside the scan.")
        return across, index

    def voxels(self, grid: Grid) -> Mask:
        """The voxels of its slice whose centres are inside."""
        across, index = self.slice_on(grid)
        if not self.loops:
            return Mask.empty(grid)
        box = on_slice(grid.box_around(np.concatenate(self.loops)), across, index)
        part = grid.crop(box)
        polygons = [np.delete(part.to_index(loop), across, axis=1) for loop in self.loops]
        pixels = winding(polygons, tuple(np.delete(part.shape, across))) % 2
        voxels = Mask.of(grid, np.expand_dims(pixels, across), box)
        # Loops beside the scan, as in mistaken LPS coordinates, must not pass for an empty slice.
        if not voxels and not grid.contains(np.concatenate(self.loops)).any():
            raise InputError("A contour lies outside the scan.")
        return voxels


def on_slices(mask: Mask, slices: Sequence[Slice]) -> Mask:
    """The mask's voxels that lie on any of the slices."""
    box = mask.box
    if len(planes := {across for across, _ in slices}) < 2:
        across, at = max(planes, default=0), [index for _, index in slices]
        span = slice(min(at, default=0), max(at, default=-1) + 1)
        box = (*box[:across], span, *box[across + 1 :])
    return Mask.of(mask.grid, slice_voxels(slices, box) & mask.within(box), box)


def slice_voxels(slices: Sequence[Slice], box: Box) -> np.ndarray:
    """Which voxels of a box lie on any of the slices."""
    lines = indices_of(box)
    voxels = np.zeros([len(line) for line in lines], bool)
    for across, index in slices:
        if index in lines[across]:
            np.moveaxis(voxels, across, 0)[lines[across].index(index)] = True
    return voxels


def winding(polygons: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """How often the (row, column) polygons wind round each pixel's centre, with a sign for the direction."""
    starts = np.concatenate(polygons)
    ends = np.concatenate([np.roll(polygon, -1, axis=0) for polygon in polygons])
    first, last = np.ceil(np.sort([starts[:, 0], ends[:, 0]], axis=0)).clip(0, shape[0]).astype(int)
    counts = last - first
    edge = np.repeat(np.arange(len(starts)), counts)
    rows = np.arange(len(edge)) - np.repeat(np.cumsum(counts) - counts - first, counts)
    start, step = starts[edge], (ends - starts)[edge]
    columns = np.ceil(start[:, 1] + (rows - start[:, 0]) * step[:, 1] / step[:, 0]).clip(0, shape[1])
    crossings = np.zeros((shape[0], shape[1] + 1), np.int8)
    np.add.at(crossings, (rows, columns.astype(int)), np.sign(step[:, 0]).astype(np.int8))
    return crossings.cumsum(axis=1, dtype=np.int8)[:, :-1]
