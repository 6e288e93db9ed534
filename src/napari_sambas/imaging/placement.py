"""Moving masks between grids by patient coordinates."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask

NUDGE_MM = np.array([0.7e-3, 1.1e-3, 1.9e-3])
"""Sends a centre on a voxel's face one way, whatever the rounding. The way back takes its opposite."""


def placed(mask: Mask, grid: Grid) -> Mask:
    """The mask on ``grid``. One so fine that it holds no centre keeps the voxels that it touches."""
    if mask.grid.matches(grid):
        return Mask(grid, mask.box, mask.voxels)
    return sampled(mask, grid) or Mask.at(grid, mask.points())


def sampled(mask: Mask, grid: Grid, nudge_mm: np.ndarray = NUDGE_MM) -> Mask:
    """The voxels of ``grid`` whose centres lie in the mask."""
    if not mask:
        return Mask.empty(grid)
    box = grid.box_around(mask.corners)
    part = grid.crop(box)
    nudged = part.affine.copy()
    nudged[:3, 3] += nudge_mm
    into_mask = mask.grid.crop(mask.box).inverse @ nudged
    voxels = ndimage.affine_transform(
        mask.voxels.view(np.uint8), into_mask, output_shape=part.shape, order=0, mode="grid-constant"
    )
    return Mask.of(grid, voxels, box)


def union(masks: Sequence[Mask], grid: Grid) -> Mask:
    """As ``|`` over the masks, without a copy of the result for each."""
    masks = [mask for mask in masks if mask]
    if not masks:
        return Mask.empty(grid)
    starts = np.array([[part.start for part in mask.box] for mask in masks])
    low, high = starts.min(axis=0), (starts + np.array([mask.voxels.shape for mask in masks])).max(axis=0)
    voxels = np.zeros(high - low, bool)
    for start, mask in zip(starts - low, masks, strict=True):
        voxels[tuple(map(slice, start, start + mask.voxels.shape))] |= mask.voxels
    return Mask(grid, tuple(map(slice, low.tolist(), high.tolist())), voxels)
