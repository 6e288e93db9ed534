"""A lattice of voxels placed in RAS millimetres."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
from nibabel.affines import from_matvec
from numpy.typing import ArrayLike

from napari_sambas.core.errors import InputError

Plane = Literal["axial", "coronal", "sagittal"]
Box = tuple[slice, ...]
Slice = tuple[int, int]
"""The array axis across a slice, and its index along that axis."""

# A study's arrays run superior, posterior, left, so a plane's position here is the array axis across it.
PLANES: tuple[Plane, ...] = ("axial", "coronal", "sagittal")
THICK_SLICE_MM = 2.0
_UNIT_CORNERS = np.array(list(product((0, 1), repeat=3)))


def nearest_index(positions: ArrayLike) -> np.ndarray:
    """The nudge sends a point on a voxel's face the same way whatever rounding its affine carries."""
    return np.floor(np.add(positions, 0.501)).astype(int)


def indices_of(box: Box) -> list[range]:
    return [range(part.start, part.stop, part.step or 1) for part in box]


def on_slice(box: Box, across: int, index: int) -> Box:
    """The box's extent, on one slice alone."""
    return (*box[:across], slice(index, index + 1), *box[across + 1 :])


@dataclass(frozen=True, eq=False)
class Grid:
    """Where the voxels of an array lie.

    Parameters
    ----------
    shape
        The array's three sides, in voxels.
    affine
        The (4, 4) matrix from a voxel's index to its centre in RAS millimetres.
    """

    shape: tuple[int, ...]
    affine: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(int(side) for side in self.shape))
        object.__setattr__(self, "affine", np.array(self.affine, dtype=float))
        if len(self.shape) != 3:
            raise InputError(f"A volume has three dimensions, but this image has {len(self.shape)}.")
        if not np.isfinite(self.affine).all() or self.voxel_volume_mm3 < 1e-15:
            raise InputError("The image has no usable geometry: its voxels have no size.")

    @classmethod
    def around(cls, centre: np.ndarray, steps: np.ndarray, shape: tuple[int, ...]) -> Grid:
        """With ``centre`` at half of each side. The columns of ``steps`` lead to a voxel's neighbours."""
        return cls(shape, from_matvec(steps, centre - steps @ (np.array(shape) // 2)))

    @cached_property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.affine)

    @property
    def plane(self) -> Plane:
        """The plane of acquisition of a grid in reading order: that of thick slices, or else axial."""
        _, middle, longest = np.sort(self.spacing).round(2)
        is_thick = longest >= THICK_SLICE_MM and longest >= 1.5 * middle
        return PLANES[self.spacing.argmax()] if is_thick else "axial"

    @property
    def voxel_volume_mm3(self) -> float:
        # Written out, since a segmentation makes many grids and `np.linalg.det` is slow to call.
        (a, b, c), (d, e, f), (g, h, i) = self.affine[:3, :3].tolist()
        return abs(a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g))

    @property
    def corners(self) -> np.ndarray:
        """The eight outer corners, in millimetres."""
        return self.to_world(_UNIT_CORNERS * self.shape - 0.5)

    def to_world(self, indices: ArrayLike) -> np.ndarray:
        return np.asarray(indices, dtype=float) @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_index(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points, dtype=float) @ self.inverse[:3, :3].T + self.inverse[:3, 3]

    def contains(self, points: ArrayLike) -> np.ndarray:
        indices = self.to_index(points)
        return np.all((indices >= -0.5) & (indices <= np.subtract(self.shape, 0.5)), axis=-1)

    def normal(self, plane: Plane) -> np.ndarray:
        """The unit vector at right angles to the slices that stand for ``plane``."""
        gradient = self.inverse[PLANES.index(plane), :3]
        return gradient / np.linalg.norm(gradient)

    def box_around(self, points: ArrayLike, margin_mm: float = 0.0) -> Box:
        """The voxels needed to interpolate within ``margin_mm`` of the points. Never empty."""
        indices = self.to_index(points).reshape(-1, 3)
        margin = margin_mm and margin_mm * np.linalg.norm(self.inverse[:3, :3], axis=1)
        ends = (indices.min(axis=0) - margin).tolist(), (indices.max(axis=0) + margin).tolist()
        return tuple(
            slice(math.floor(min(max(low, 0), side - 1)), math.ceil(min(max(high, 0), side - 1)) + 1)
            for low, high, side in zip(*ends, self.shape, strict=True)
        )

    def crop(self, box: Box) -> Grid:
        """The grid of ``array[box]``; the slices may have steps."""
        kept = [range(side)[part] for side, part in zip(self.shape, box, strict=True)]
        into_self = np.diag([*(indices.step for indices in kept), 1.0])
        into_self[:3, 3] = [indices.start for indices in kept]
        return Grid(tuple(map(len, kept)), self.affine @ into_self)

    def coarser(self, sizes: ArrayLike, shape: tuple[int, ...]) -> Grid:
        """From the same corner, with voxels that are ``sizes`` times as long."""
        return Grid(shape, self.affine @ from_matvec(np.diag(sizes) * 1.0, np.subtract(sizes, 1) / 2))

    def matches(self, other: Grid) -> bool:
        """Whether both place every voxel alike, to a fiftieth of a voxel."""
        tolerance = 0.02 * self.spacing.min()
        return self.shape == other.shape and np.allclose(self.corners, other.corners, rtol=0, atol=tolerance)
