"""How close a result is to the truth."""

from __future__ import annotations

import numpy as np
from skimage.measure import grid_points_in_poly

from napari_sambas.core.axis import Axis
from napari_sambas.core.grid import PLANES, Grid
from napari_sambas.core.lesion import Outline
from napari_sambas.core.mask import Mask


def hd95_mm(result: Mask, truth: Mask) -> float:
    """The 95th percentile of the Hausdorff distance. With one mask empty, the diagonal of the other's box."""
    # MONAI takes seconds to import, which those who want only Dice should not pay.
    from monai.metrics.utils import get_mask_edges, get_surface_distance

    both = result | truth
    if not (result and truth):
        return float(np.linalg.norm(both.voxels.shape * both.grid.spacing))
    a, b = get_mask_edges(*(np.pad(mask.within(both.box), 1) for mask in (result, truth)), crop=False)
    spacing = both.grid.spacing.tolist()
    return max(
        float(np.percentile(get_surface_distance(*pair, spacing=spacing), 95)) for pair in ((a, b), (b, a))
    )


def slice_index(axis: Axis, grid: Grid) -> int:
    """The number of the slice on which the axis was drawn."""
    return round(grid.to_index(axis.midpoint)[PLANES.index(axis.plane)])


def enclosed_voxels(outline: Outline, axis: Axis, grid: Grid) -> Mask:
    """The voxels of the axis' slice whose centres are enclosed. A contour within another is a hole."""
    if not outline.contours:
        return Mask.empty(grid)
    across, index = PLANES.index(axis.plane), slice_index(axis, grid)
    around = grid.box_around(np.concatenate(outline.contours))
    box = (*around[:across], slice(index, index + 1), *around[across + 1 :])
    part = grid.crop(box)
    inside = np.zeros(np.delete(part.shape, across), bool)
    for contour in outline.contours:
        inside ^= grid_points_in_poly(inside.shape, np.delete(part.to_index(contour), across, axis=1))
    return Mask.of(grid, np.expand_dims(inside, across), box)
