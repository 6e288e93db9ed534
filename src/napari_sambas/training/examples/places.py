"""Where in a scan a synthetic lesion can be put."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_sambas.core.volume import Volume
from napari_sambas.imaging.morphology import holes_filled

STEP_MM = 3.0
CLEAR_OF_LESIONS_MM = 15.0
MOST_PLACES = 20_000
BODY_HU, BODY_SHARE_OF_MEAN = -400, 0.3


@dataclass(frozen=True, eq=False)
class Places:
    points: np.ndarray
    """In RAS millimetres, from the shallowest to the deepest."""
    depth_mm: np.ndarray
    """How far each lies within its tissue."""

    def pick(self, depth_mm: float, rng: np.random.Generator) -> np.ndarray:
        """A point that lies this deep, or as nearly as the tissue allows."""
        first = np.searchsorted(self.depth_mm, min(depth_mm, 0.7 * self.depth_mm[-1]))
        return self.points[rng.integers(first, len(self.points))]


def places_in(
    image: Volume, unit: float | None, levels: tuple[float, float] | None, labels: Volume | None = None
) -> Places:
    """The points of the body that have these ``levels``, clear of labelled lesions.

    Levels are in HU, or where there is a ``unit`` in multiples of it.
    """
    steps = np.maximum(1, np.rint(STEP_MM / image.grid.spacing)).astype(int)
    box = tuple(slice(None, None, int(step)) for step in steps)
    coarse = image.crop(box)
    values, grid = ndimage.uniform_filter(coarse.array / np.float32(unit or 1), 2), coarse.grid
    floor = BODY_SHARE_OF_MEAN if unit else BODY_HU
    suited = holes_filled(values > floor)
    if levels:
        suited &= (values > levels[0]) & (values < levels[1])
    if labels is not None and labels.array[box].any():
        suited &= ndimage.distance_transform_edt(labels.array[box] == 0, grid.spacing) > CLEAR_OF_LESIONS_MM
    depth = ndimage.distance_transform_edt(np.pad(suited, 1), grid.spacing)[1:-1, 1:-1, 1:-1][suited]
    order = np.argsort(depth, kind="stable")[:: 1 + len(depth) // MOST_PLACES]
    return Places(grid.to_world(np.argwhere(suited)[order]), depth[order])
