"""What the slices that the reader drew say of a cube: on them, and between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import permutations

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from napari_sambas.core.grid import Box, Grid, Slice
from napari_sambas.core.mask import Mask
from napari_sambas.segmentation.resample import indices_in

STRAYING_IN, STRAYING_OUT = 0.3, 2.0
"""How far a surface strays from the straight way between two contours, for each millimetre from them.

Lesions bulge, and seldom have a waist.
"""
LOGIT_PER_SPREAD = 1.6
"""With it, the logistic curve is close to the normal distribution."""
MOST_SURE = 10.0


@dataclass(frozen=True, eq=False)
class DrawnSlices:
    """Drawn slices of the ``mask``, laid into a lattice of ``cells``."""

    mask: Mask
    slices: Sequence[Slice]
    cells: Grid

    def seeds(self) -> Tensor:
        """Their lesion and their background, which fade from 1 on a slice to 0 a cell or a slice away."""
        box = tuple(slice(part.start - 1, part.stop + 1) for part in self.mask.box)
        fields, voxels = np.zeros((2, len(self._indices[0])), np.float32), self.mask.within(box)
        for across in {across for across, _ in self.slices}:
            heights, drawn = self._indices[across], self._drawn(across)
            # A look-up by half slices takes the same time however many are drawn.
            halves = np.arange(2 * self.mask.grid.shape[across]) / 2 + 0.25
            table = drawn[np.searchsorted((drawn[1:] + drawn[:-1]) / 2, halves)].astype(np.float32)
            nearest = table.take((2 * heights).astype(int), mode="clip")
            reach = max(1, self.cells.spacing[0] / self.mask.grid.spacing[across])
            weights = 1 - np.abs(heights - nearest) / reach
            near = np.flatnonzero(weights > 0)
            where = self._indices[:, near]
            where[across] = nearest[near]
            cover = ndimage.map_coordinates(
                voxels, where - [[part.start] for part in box], np.float32, order=1
            )
            fields[:, near] = np.maximum(fields[:, near], weights[near] * np.stack([cover, 1 - cover]))
        return torch.from_numpy(fields).view(2, *self.cells.shape)

    def between(self, newest: Slice) -> Tensor | None:
        """Log-odds of the shape that joins a contour to its parallel neighbours. None if it has none.

        This is shape-based interpolation: their signed distances, over how far the surface may stray.
        """
        (across, index), box = newest, self._box
        drawn = self._within_box(across)
        drawn = np.concatenate([drawn[drawn < index][-1:], drawn[drawn == index], drawn[drawn > index][:1]])
        if len(drawn) < 2:
            return None
        spacing, cell_mm = self.mask.grid.spacing, self.cells.spacing[0]
        others = np.delete(np.arange(3), across)
        steps = np.maximum(1, cell_mm / spacing[others]).astype(int)
        voxels = np.moveaxis(self.mask.within(box), across, 0)
        stack = voxels[drawn - box[across].start, :: steps[0], :: steps[1]]
        depth = partial(ndimage.distance_transform_edt, sampling=steps * spacing[others])
        depths = np.stack([depth(pixels) - depth(~pixels) for pixels in stack])

        heights = self._indices[across]
        inner = np.flatnonzero((heights > drawn[0]) & (heights < drawn[-1]))
        at = np.interp(heights[inner], drawn, np.arange(len(drawn)))
        gap = at.astype(int).clip(max=len(drawn) - 2)
        corner = [[box[other].start] for other in others]
        in_plane = (self._indices[others][:, inner] - corner) / steps[:, None]
        depth_mm = ndimage.map_coordinates(depths, [at, *in_plane], order=1, mode="nearest")
        away_mm = 2 * (at - gap) * (gap + 1 - at) * np.diff(drawn)[gap] * spacing[across]
        # A slice with no lesion does not say where, before it, the lesion ends.
        filled, log_odds = np.count_nonzero(stack, axis=(1, 2)) > 0, np.zeros_like(heights)
        straying_mm = np.where(depth_mm > 0, STRAYING_IN, STRAYING_OUT) * away_mm + cell_mm
        sureness = LOGIT_PER_SPREAD * depth_mm / straying_mm
        log_odds[inner] = sureness.clip(-MOST_SURE, MOST_SURE) * (filled[gap] & filled[gap + 1])
        return torch.from_numpy(log_odds).view(self.cells.shape)

    def edges(self) -> np.ndarray:
        """Points along the contours, between their voxels, in RAS millimetres."""
        voxels, found = self.mask.within(self._box), []
        for across, along in permutations(range(3), 2):
            drawn = self._within_box(across) - self._box[across].start
            indices = np.argwhere(np.diff(voxels.take(drawn, across), axis=along))
            indices[:, across] = drawn[indices[:, across]]
            found.append(indices + np.eye(3)[along] / 2)
        return self.mask.grid.crop(self._box).to_world(np.concatenate(found))

    def _drawn(self, across: int) -> np.ndarray:
        return np.array(sorted(at for along, at in self.slices if along == across), int)

    def _within_box(self, across: int) -> np.ndarray:
        drawn = self._drawn(across)
        return drawn[(drawn >= self._box[across].start) & (drawn < self._box[across].stop)]

    @cached_property
    def _box(self) -> Box:
        """The mask, and a few cells around it."""
        return self.mask.grid.box_around(self.mask.corners, 4 * self.cells.spacing[0])

    @cached_property
    def _indices(self) -> np.ndarray:
        """(3, cells): where each cell lies in the scan."""
        return np.stack(np.broadcast_arrays(*indices_in(self.mask.grid, self.cells))).reshape(3, -1)
