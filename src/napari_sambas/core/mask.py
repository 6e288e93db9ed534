"""A set of a scan's voxels, kept as the smallest box that holds it."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from napari_sambas.core.cached import cached_property
from napari_sambas.core.grid import Box, Grid, indices_of, nearest_index
from napari_sambas.core.pieces import TOUCHING, count_pieces, largest_piece


def bounding_box(voxels: np.ndarray) -> Box:
    """The smallest box around the true voxels; of no size if there are none."""
    slices = _span(voxels.any(axis=(1, 2)))
    shadow = np.asarray(voxels[slices].any(axis=0))
    return slices, _span(shadow.any(axis=1)), _span(shadow.any(axis=0))


def _span(filled: ArrayLike) -> slice:
    (at,) = np.asarray(filled).nonzero()
    return slice(int(at[0]), int(at[-1]) + 1) if at.size else slice(0, 0)


@dataclass(frozen=True, eq=False)
class Mask:
    """A set of a grid's voxels. ``|``, ``&`` and ``-`` combine masks, and an empty one is false.

    Attributes
    ----------
    box
        The slices of ``grid`` that bound the set.
    voxels
        A boolean array over ``box``. `full` gives one over the whole grid.

    Examples
    --------
    >>> from napari_sambas.core.mask import Mask
    >>> bright = Mask.of(study.grid, study.reference.array > study.reference.array.mean())
    >>> (bright - bright).volume_ml
    0.0
    """

    grid: Grid
    box: Box
    voxels: np.ndarray

    @classmethod
    def of(cls, grid: Grid, voxels: np.ndarray, within: Box = (slice(0, None),) * 3) -> Mask:
        """The true voxels of an array that covers the grid, or only its part ``within``."""
        tight = bounding_box(voxels)
        box = tuple(slice(w.start + t.start, w.start + t.stop) for w, t in zip(within, tight, strict=True))
        return cls(grid, box, voxels[tight].astype(bool))

    @classmethod
    def empty(cls, grid: Grid) -> Mask:
        return cls.of(grid, np.zeros((0, 0, 0), bool))

    @classmethod
    def at(cls, grid: Grid, points: ArrayLike) -> Mask:
        """The voxels that hold the points; points outside the grid are left out."""
        points = np.reshape(points, (-1, 3))
        points = points[grid.contains(points)]
        if not len(points):
            return cls.empty(grid)
        box = grid.box_around(points)
        part = grid.crop(box)
        indices = nearest_index(part.to_index(points)).clip(0, np.array(part.shape) - 1)
        voxels = np.zeros(part.shape, bool)
        voxels[tuple(indices.T)] = True
        return cls.of(grid, voxels, box)

    def __bool__(self) -> bool:
        return self.voxels.size > 0

    def __or__(self, other: Mask) -> Mask:
        if not (self and other):
            return self or other
        pairs = zip(self.box, other.box, strict=True)
        box = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in pairs)
        return Mask(self.grid, box, self.within(box) | other.within(box))

    def __and__(self, other: Mask) -> Mask:
        return Mask.of(self.grid, self.voxels & other.within(self.box), self.box)

    def __sub__(self, other: Mask) -> Mask:
        return Mask.of(self.grid, self.voxels & ~other.within(self.box), self.box)

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.voxels))

    @property
    def volume_ml(self) -> float:
        return self.count * self.grid.voxel_volume_mm3 / 1000

    @property
    def corners(self) -> np.ndarray:
        """The corners of the box, in millimetres."""
        return self.grid.crop(self.box).corners

    @property
    def reaches_edge(self) -> bool:
        """Whether it holds any of the grid's outermost voxels."""
        sides = zip(self.box, self.grid.shape, strict=True)
        return any(part.start == 0 or part.stop == side for part, side in sides)

    @cached_property
    def piece_count(self) -> int:
        return count_pieces(self.voxels) if self else 0

    def pieces(self) -> list[Mask]:
        """Its connected components, joined at edges and corners too."""
        if self.piece_count < 2:
            return [self] * self.piece_count
        return self.split(scipy.ndimage.label(self.voxels, TOUCHING)[0])

    def largest_piece(self, structure: np.ndarray | None = None) -> Mask:
        """By default joined at faces only."""
        return Mask.of(self.grid, largest_piece(self.voxels, structure), self.box) if self else self

    def surface(self) -> Mask:
        """Its voxels that have a face to the outside."""
        return Mask(self.grid, self.box, self.voxels & ~scipy.ndimage.binary_erosion(self.voxels))

    def split(self, numbered: np.ndarray) -> list[Mask]:
        """A mask for each positive number of an array over this mask's box."""
        parts = []
        for number, inner in enumerate(scipy.ndimage.find_objects(numbered), start=1):
            if inner:
                pairs = zip(self.box, inner, strict=True)
                box = tuple(slice(a.start + b.start, a.start + b.stop) for a, b in pairs)
                parts.append(Mask(self.grid, box, numbered[inner] == number))
        return parts

    def touches(self, other: Mask) -> bool:
        """Whether the masks share a voxel or a voxel's face."""
        pairs = zip(self.box, other.box, strict=True)
        box = tuple(slice(max(p.start, q.start) - 1, min(p.stop, q.stop) + 1) for p, q in pairs)
        if any(part.stop <= part.start for part in box):
            return False
        return bool((scipy.ndimage.binary_dilation(self.within(box)) & other.within(box)).any())

    def points(self, per_side: int | None = None) -> np.ndarray:
        """The centre of every voxel in millimetres, or of an even sample of about ``per_side`` to a side."""
        thinning = tuple(
            slice(None, None, max(1, side // (per_side or side or 1))) for side in self.voxels.shape
        )
        if not self.voxels[thinning].any():
            thinning = (slice(None),) * 3
        return self.grid.crop(self.box).crop(thinning).to_world(np.argwhere(self.voxels[thinning]))

    def within(self, box: Box) -> np.ndarray:
        """The mask as a new boolean array over ``box``, which may have steps and reach past the grid."""
        lines = indices_of(box)
        result, source, target = np.zeros([len(line) for line in lines], bool), [], []
        for own, line in zip(self.box, lines, strict=True):
            target.append(slice(bisect_left(line, own.start), bisect_left(line, own.stop)))
            if not (shared := line[target[-1]]):
                return result
            source.append(slice(shared.start - own.start, shared.stop - own.start, shared.step))
        result[tuple(target)] = self.voxels[tuple(source)]
        return result

    def full(self) -> np.ndarray:
        """The mask as a boolean array over the whole grid."""
        return self.within(tuple(slice(0, side) for side in self.grid.shape))
