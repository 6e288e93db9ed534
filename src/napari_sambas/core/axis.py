"""A line that the reader drew across a lesion."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import PLANES, Grid, Plane, Slice, nearest_index

Point = tuple[float, float, float]

SHORTEST_AXIS_MM = 0.1
LONGEST_AXIS_MM = 500


def as_point(value: Any) -> Point:
    try:
        x, y, z = map(float, () if isinstance(value, str) else value)
    except (TypeError, ValueError):
        raise InputError(f"A position is three numbers in RAS millimetres, not {value!r}.") from None
    if not math.isfinite(x + y + z):
        raise InputError(f"A position must be finite, not {(x, y, z)}.")
    return x, y, z


@dataclass(frozen=True)
class Axis:
    """A line drawn across a lesion, from edge to edge.

    Parameters
    ----------
    start, end
        Its ends, in RAS millimetres.
    plane
        ``"axial"``, ``"coronal"`` or ``"sagittal"``: it lies in the scan's voxel plane nearest to this one.

    Examples
    --------
    >>> sambas.Axis((10, -15, 27), (40, 25, 27)).length_mm
    50.0
    """

    start: Point
    end: Point
    plane: Plane = "axial"

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", as_point(self.start))
        object.__setattr__(self, "end", as_point(self.end))
        if self.plane not in PLANES:
            raise InputError(f"An axis' plane is one of {', '.join(PLANES)}, not {self.plane!r}.")
        if self.length_mm < SHORTEST_AXIS_MM:
            raise InputError("The axis has zero length: its two ends are the same point.")

    @classmethod
    def between(cls, ends: np.ndarray, plane: Plane) -> Axis:
        return cls(as_point(ends[0]), as_point(ends[1]), plane)

    @property
    def ends(self) -> np.ndarray:
        return np.array([self.start, self.end])

    @property
    def midpoint(self) -> np.ndarray:
        return np.add(self.start, self.end) / 2

    @property
    def length_mm(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def direction(self) -> np.ndarray:
        return np.subtract(self.end, self.start) / self.length_mm

    def placed_on(self, grid: Grid) -> Axis:
        """The axis projected onto its plane of the scan, the same whichever way it was dragged."""
        if not grid.contains(self.midpoint):
            sides = zip("xyz", grid.corners.T, strict=True)
            spans = ", ".join(f"{name} {ends.min():.0f} to {ends.max():.0f}" for name, ends in sides)
            message = f"The axis lies outside the scan, which spans {spans} in RAS millimetres."
            if grid.contains(self.midpoint * [-1, -1, 1]):
                message += " With x and y negated it would lie inside: these may be DICOM's LPS coordinates."
            raise InputError(message)
        if self.length_mm > max(LONGEST_AXIS_MM, float(np.linalg.norm(np.ptp(grid.corners, axis=0)))):
            raise InputError(f"The axis is {self.length_mm:.0f} mm long, more than the scan or any lesion.")
        normal = grid.normal(self.plane)
        heights = (self.ends - self.midpoint) @ normal
        if np.ptp(heights) > self.length_mm * math.sin(math.pi / 4):
            raise InputError(f"The axis does not lie in the scan's {self.plane} plane: it runs across it.")
        ordered = np.array(sorted(self.ends.tolist(), key=lambda end: np.round(end, 3).tolist()))
        return Axis.between(ordered - np.outer((ordered - self.midpoint) @ normal, normal), self.plane)

    def slice_on(self, grid: Grid) -> Slice:
        """The scan's slice that its middle lies on."""
        across = PLANES.index(self.plane)
        return across, nearest_index(grid.to_index(self.midpoint)[across]).item()

    def shares_slice_with(self, other: Axis, grid: Grid) -> bool:
        across = PLANES.index(self.plane)
        slices_apart = abs(grid.to_index(self.midpoint)[across] - grid.to_index(other.midpoint)[across])
        return self.plane == other.plane and bool(slices_apart <= 0.5)


def long_and_short(axes: Sequence[Axis], grid: Grid) -> tuple[Axis, ...]:
    """The drawn axes that stand for a lesion's long axis and, if it has one, its short axis.

    They are the first and the next that runs across it on its slice, at 45 degrees or more; the longer first.
    """
    for other in axes[1:]:
        cosine = other.direction @ axes[0].direction
        if other.shares_slice_with(axes[0], grid) and abs(cosine) <= math.sqrt(0.5) + 1e-6:
            return tuple(sorted((axes[0], other), key=lambda axis: -round(axis.length_mm, 4)))
    return tuple(axes[:1])
