"""A lesion and its surroundings on both scans, made comparable."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.regrid import centres, moved, regrid, shrunk, values_at

_RIM_CELLS = 2
LEAST_REACH_MM = 12.0
"""How far a lesion may lie from where the registration expects it, as where the liver slides on the ribs."""

_CELLS_PER_RADIUS = 5
_MOST_CELLS = 14
_READING_ORDER = np.array([[0.0, 0, -1], [0, -1, 0], [1, 0, 0]])


class Region:
    """The lesion and a rim round it, on a lattice whose cells grow with the lesion."""

    def __init__(self, lesion: Mask) -> None:
        points = lesion.points(per_side=24)
        self.centre = points.mean(axis=0)
        self.radius = max(float(np.cbrt(750 * lesion.volume_ml / np.pi)), 2.0)
        self.reach = max(LEAST_REACH_MM, self.radius / 2)
        extent = np.abs((points - self.centre) @ _READING_ORDER).max(axis=0) + lesion.grid.spacing.max() / 2
        self.cell = max(self.radius / _CELLS_PER_RADIUS, float(extent.max()) / _MOST_CELLS)
        self.halves = np.ceil(extent / self.cell).astype(int) + _RIM_CELLS
        self.grid = self.lattice(self.halves, self.cell)
        # One empty voxel all round, except past the scan's edge, where the lesion may go on.
        box = lesion.grid.box_around(lesion.corners)
        share = regrid(Volume(lesion.within(box).astype(np.float32), lesion.grid.crop(box)), self.grid).array
        self.lesion = share >= share.max() / 2
        self.where = ndimage.distance_transform_edt(~self.lesion) <= _RIM_CELLS
        self.points = centres(self.grid)[self.where]

    def lattice(self, halves: np.ndarray, cell_mm: float) -> Grid:
        """Cubes of that size, ``halves`` of them on each side of the centre."""
        return Grid.around(self.centre, cell_mm * _READING_ORDER, tuple(2 * halves + 1))


@dataclass(frozen=True, eq=False)
class Pair:
    """One contrast around a lesion. The later image is in the earlier one's place and units."""

    region: Region
    earlier: Volume
    later: Volume

    @classmethod
    def around(cls, region: Region, earlier: Volume, later: Volume, pose: np.ndarray, is_ct: bool) -> Pair:
        def part(image: Volume, corners: np.ndarray) -> Volume:
            box = image.grid.box_around(corners, 2 * region.reach + 2 * region.radius)
            return shrunk(image.crop(box), 0.6 * region.cell)

        before = part(earlier, region.grid.corners)
        after = moved(part(later, apply_affine(pose, region.grid.corners)), np.linalg.inv(pose))
        nearby = centres(region.lattice(np.full(3, 4), (region.radius + region.reach) / 3))
        old, new = values_at(before, nearby), values_at(after, nearby)
        # The contrast phase shifts the values of CT. The scanner's gain scales those of MR.
        if is_ct:
            values = after.array - np.median(new - old)
        else:
            bright = (old >= np.median(old)) & (np.minimum(old, new) > 0)
            values = after.array * (np.median(old[bright] / new[bright]) if bright.any() else 1)
        return cls(region, before, Volume(values.astype(np.float32), after.grid))

    @cached_property
    def rim_level(self) -> float:
        """The usual value around the earlier lesion."""
        return float(np.median(self._earlier_values[~self.region.lesion[self.region.where]]))

    @cached_property
    def span(self) -> tuple[float, float]:
        """The range that holds the earlier lesion's values and `rim_level`."""
        low, high = np.percentile(self._earlier_values[self.region.lesion[self.region.where]], [10, 90])
        return min(low, self.rim_level), max(high, self.rim_level)

    @cached_property
    def _earlier_values(self) -> np.ndarray:
        return values_at(self.earlier, self.region.points)

    def windowed(self) -> Pair:
        """Clipped as a reader's window would, so that air or bone beside the lesion does not outweigh it."""
        low, high = self.span
        window = np.float32(2 * low - high), np.float32(2 * high - low)
        earlier, later = (Volume(each.array.clip(*window), each.grid) for each in (self.earlier, self.later))
        return Pair(self.region, earlier, later)


def blurred(image: Volume, widths_mm: float | np.ndarray, around: np.ndarray) -> Volume:
    """The part ``around`` those points, as if its voxels were that wide."""
    sigma = 0.4 * np.sqrt(np.maximum((widths_mm / image.grid.spacing) ** 2 - 1, 0))
    part = image.crop(image.grid.box_around(around, 3 * np.max(sigma * image.grid.spacing)))
    return Volume(ndimage.gaussian_filter(part.array, sigma, mode="nearest"), part.grid)
