"""Resampling: a volume on another grid, or at a set of points."""

from __future__ import annotations

import numpy as np
from nibabel.affines import from_matvec
from numpy.typing import ArrayLike
from scipy import ndimage

from napari_sambas.core.grid import Grid
from napari_sambas.core.volume import Volume

_SLAB_VOXELS = 2**20


def regrid(volume: Volume, grid: Grid, *, nearest: bool = False, fill: float = 0) -> Volume:
    """The volume on another grid, and ``fill`` where it has no voxels.

    Values become float32, interpolated, and averaged where the grid is much coarser. With ``nearest``, for
    labels and masks, they keep their type and values.
    """
    part = volume.crop(volume.grid.box_around(grid.corners))
    box = grid.box_around(part.grid.corners)
    result = np.full(grid.shape, fill, volume.array.dtype if nearest else np.float32)
    steps = part.grid.inverse @ grid.affine
    if np.allclose(steps, from_matvec(np.eye(3), np.round(steps[:3, 3])), rtol=0, atol=1e-4):
        _paste(part.array, result, np.round(steps[:3, 3]).astype(int))
    else:
        part = part if nearest else _averaged(part, np.linalg.norm(steps[:3, :3], axis=1))
        result[box] = _resampled(part, grid.crop(box), nearest, fill)
    return Volume(result, grid)


def values_at(
    volume: Volume, points: ArrayLike, *, nearest: bool = False, fill: float | None = None
) -> np.ndarray:
    """The values at (..., 3) points in millimetres. Past the edge they are ``fill``, or else the edge's."""
    indices = np.moveaxis(volume.grid.to_index(points), -1, 0)
    mode = "nearest" if fill is None else "grid-constant"
    return ndimage.map_coordinates(
        volume.array, indices, None if nearest else float, int(not nearest), mode, fill or 0
    )


def values_on(volume: Volume, grid: Grid) -> np.ndarray:
    """As `values_at` the grid's `centres`, in float32, and several times quicker."""
    return _resampled(Volume(volume.array.astype(np.float32, copy=False), volume.grid), grid, False, None)


def centres(grid: Grid) -> np.ndarray:
    """Every voxel's position, as (*shape, 3)."""
    return grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))


def isotropic(grid: Grid, spacing_mm: float) -> Grid:
    """Cubes of that size over the same extent, along the same axes."""
    steps = spacing_mm / grid.spacing
    shape = np.maximum(1, np.ceil(grid.shape / steps - 1e-3))
    into_grid = from_matvec(np.diag(steps), (np.array(grid.shape) - 1 - steps * (shape - 1)) / 2)
    return Grid(tuple(shape), grid.affine @ into_grid)


def widened(grid: Grid, margin: int) -> Grid:
    """The grid of ``np.pad(array, margin)``."""
    return Grid(tuple(np.add(grid.shape, 2 * margin)), grid.affine @ from_matvec(np.eye(3), [-margin] * 3))


def shrunk(volume: Volume, spacing_mm: float) -> Volume:
    """A float32 copy in which blocks of about that size are averaged. Thicker voxels stay as they are."""
    sizes = np.clip(np.round(spacing_mm / volume.grid.spacing), 1, volume.grid.shape).astype(int)
    shape = tuple(volume.grid.shape // sizes)
    values = np.empty(shape, np.float32)
    # A slab at a time, so that the partial sums of a long CT stay in the processor's cache.
    count = max(1, _SLAB_VOXELS // volume.array[: sizes[0]].size)
    for at in range(0, shape[0], count):
        values[at : at + count] = _summed(volume.array[at * sizes[0] : (at + count) * sizes[0]], sizes)
    values /= np.float32(sizes.prod())
    return Volume(values, volume.grid.coarser(sizes, shape))


def _summed(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    for along in np.argsort(np.abs(values.strides))[::-1]:
        size, runs = sizes[along], np.moveaxis(values, along, 0)
        stop = len(runs) // size * size
        total = runs[:stop:size].astype(np.float32)
        for offset in range(1, size):
            total += runs[offset:stop:size]
        values = np.moveaxis(total, 0, along)
    return values


def moved(volume: Volume, matrix: np.ndarray) -> Volume:
    """The same voxels, each carried to ``matrix`` times its position."""
    return Volume(volume.array, Grid(volume.grid.shape, matrix @ volume.grid.affine))


def _resampled(volume: Volume, grid: Grid, nearest: bool, fill: float | None) -> np.ndarray:
    import SimpleITK as sitk  # slow to import, and opening a scan seldom needs it

    steps = volume.grid.inverse @ grid.affine
    values = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    # ITK numbers an array's axes backwards.
    transform = sitk.AffineTransform(steps[2::-1, 2::-1].ravel().tolist(), steps[2::-1, 3].tolist())
    interpolator = sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear
    image, size = sitk.GetImageFromArray(values), grid.shape[::-1]
    beyond = {"useNearestNeighborExtrapolator": True} if fill is None else {"defaultPixelValue": float(fill)}
    return sitk.GetArrayFromImage(sitk.Resample(image, size, transform, interpolator, **beyond))


def _averaged(volume: Volume, voxels_per_cell: np.ndarray) -> Volume:
    values = volume.array.astype(np.float32)
    for along, width in enumerate(voxels_per_cell):
        if width > 1.5:
            reach = np.ceil(width / 2 - 0.5)
            weights = np.clip(width / 2 + 0.5 - np.abs(np.arange(-reach, reach + 1)), 0, 1)
            values = ndimage.correlate1d(values, weights / weights.sum(), along, mode="nearest")
    return Volume(values, volume.grid)


def _paste(values: np.ndarray, target: np.ndarray, start: np.ndarray) -> None:
    """Copy what they share, where ``start`` is the index in ``values`` of the target's first voxel."""
    low = np.maximum(start, 0)
    high = np.maximum(low, np.minimum(start + target.shape, values.shape))
    target[tuple(map(slice, low - start, high - start))] = values[tuple(map(slice, low, high))]
