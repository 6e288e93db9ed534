"""Trilinear resampling between grids: scan to frame, and frame back to scan."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from napari_sambas.core.grid import Box, Grid
from napari_sambas.core.mask import Mask, bounding_box
from napari_sambas.core.volume import Volume

PARALLEL_WITHIN_VOXELS = 1e-3
MOST_VALUES_AT_ONCE = 500_000
"""More would leave the processor's cache."""

Resampling = Callable[[Tensor], Tensor]


def indices_in(source: Grid, target: Grid) -> list[np.ndarray]:
    """Where each of the target's cells lies along each of the source's axes.

    The three arrays broadcast to the target's shape. Each has a side of one where it does not vary.
    """
    lines = [np.arange(side, dtype=np.float32) for side in target.shape]
    lines = [lines[0][:, None, None], lines[1][:, None], lines[2]]
    result = []
    for *steps, origin in (source.inverse @ target.affine)[:3].tolist():
        pairs = zip(lines, steps, strict=True)
        parts = (line * step for line, step in pairs if abs(step) * len(line) > PARALLEL_WITHIN_VOXELS)
        result.append(sum(parts, np.full((1, 1, 1), origin, np.float32)))
    return result


def beyond(scan: Grid, target: Grid, slack_cells: float = 0) -> Tensor | None:
    """The target's cells that lie past the scan's edge by more than the slack. None if it lies within."""
    if scan.contains(target.corners).all():
        return None
    slack = slack_cells * np.linalg.norm((scan.inverse @ target.affine)[:3, :3], axis=1)
    outside = np.zeros(target.shape, bool)
    for at, side, more in zip(indices_in(scan, target), scan.shape, slack.tolist(), strict=True):
        outside |= np.abs(at - (side - 1) / 2) > side / 2 + more
    return torch.from_numpy(outside)


def resample(values: Tensor, source: Grid, target: Grid, padding: str = "border") -> Tensor:
    """(channels, *source.shape) to (channels, *target.shape), padded with the ``border`` or ``zeros``."""
    return _resampling(source, target, padding)(values)


def _resampling(source: Grid, target: Grid, padding: str) -> Resampling:
    indices = indices_in(source, target)
    if padding == "border":
        pairs = zip(indices, source.shape, strict=True)
        indices = [np.minimum(np.maximum(at, 0), side - 1) for at, side in pairs]
    for old, new in product(range(3), repeat=2):
        across, in_plane = indices[old], indices[:old] + indices[old + 1 :]
        if across.size == across.shape[new] == target.shape[new] and all(
            at.shape[new] == 1 for at in in_plane
        ):
            break
    else:
        return _warp(indices, source.shape, target.shape)
    # The slices are parallel, as a frame's and its scan's are. A 2D warp of each and a blend of neighbours
    # is several times faster than a 3D warp.
    warp = _warp(
        [at.squeeze(new) for at in in_plane],
        source.shape[:old] + source.shape[old + 1 :],
        target.shape[:new] + target.shape[new + 1 :],
    )
    blend = _blend(across.ravel(), source.shape[old])
    first, second = (blend, warp) if across.size < source.shape[old] else (warp, blend)
    return lambda values: second(first(values.movedim(1 + old, 1))).movedim(1, 1 + new).contiguous()


def _warp(indices: Sequence[np.ndarray], source: tuple[int, ...], target: tuple[int, ...]) -> Resampling:
    """Interpolates the last two or three dimensions, of shape ``source``, at the indices."""
    where = np.empty((*target, len(source)), np.float32)
    for along, (at, side) in enumerate(zip(indices, source, strict=True)):
        where[..., -1 - along] = at * (2 / side) + (1 / side - 1)

    def warped(values: Tensor) -> Tensor:
        layers = values.shape[: -len(source)]
        # torch shares only a batch among its threads.
        batch = values.reshape(math.gcd(layers.numel(), torch.get_num_threads()), -1, *source)
        each = torch.from_numpy(where).expand(len(batch), *where.shape)
        return functional.grid_sample(batch, each, align_corners=False).view(*layers, *target)

    return warped


def _blend(across: np.ndarray, slices: int) -> Resampling:
    """Interpolates (channels, slices, rows, columns) between its slices."""
    near = np.floor(across)[:, None] + np.arange(2, dtype=np.float32)
    held = np.minimum(np.maximum(near, 0), slices - 1)
    shares = (1 - np.abs(across[:, None] - near)) * (held == near)

    def blended(values: Tensor) -> Tensor:
        rows = held.astype(int) + slices * np.arange(len(values))[:, None, None]
        pairs, weights = (
            torch.from_numpy(rows).view(-1, 2),
            torch.from_numpy(np.concatenate([shares] * len(rows))),
        )
        # This weighted sum of two rows is one pass over memory, where indexing and `lerp` are three.
        table = values.reshape(len(values) * slices, -1).contiguous()
        mixed = functional.embedding_bag(pairs, table, mode="sum", per_sample_weights=weights)
        return mixed.view(len(values), -1, *values.shape[2:])

    return blended


def sample(volumes: Sequence[Volume], target: Grid) -> Tensor:
    """Volumes that share a grid, as (channels, *target.shape). Past the scan's edge its last voxels repeat.

    Only the voxels under the target are read. Where several make a cell, they are first averaged in blocks:
    picking one of each would keep its noise, and make a thin lesion thinner or thicker by chance.
    """
    grid = volumes[0].grid
    around = grid.box_around(target.corners)
    sides = np.array([part.stop - part.start for part in around])
    steps = np.where(sides < 16, 1, np.clip(target.spacing.min() / grid.spacing + 1e-3, 1, sides)).astype(int)
    # A block's diagonal meets each of its slices, rows and columns, at a fraction of the cost.
    diagonal = ((np.arange(steps.max())[:, None] + 0.5) * steps / steps.max()).astype(int)
    shape = sides // steps
    # torch takes no view that runs backwards through memory.
    signs = np.where(np.less(volumes[0].array.strides, 0), -1, 1)
    forwards = tuple(slice(None, None, sign) for sign in signs)
    into_grid = np.diag([*(steps * signs), 1.0])
    into_grid[:3, 3] = (
        diagonal.mean(axis=0) + [part.start for part in around] + (signs < 0) * (shape - 1) * steps
    )
    blocks = Grid(tuple(shape), grid.affine @ into_grid)
    first, *others = (
        tuple(map(slice, corner, corner + (shape - 1) * steps + 1, steps)) for corner in diagonal
    )
    together, results = max(1, MOST_VALUES_AT_ONCE // math.prod(blocks.shape)), []
    onto_target = _resampling(blocks, target, "border")
    for start in range(0, len(volumes), together):
        arrays = [volume.array[around] for volume in volumes[start : start + together]]
        values = torch.empty(len(arrays), *blocks.shape)
        for total, array in zip(values, arrays, strict=True):
            total.copy_(_tensor(array[first][forwards]))
            for box in others:
                total += _tensor(array[box][forwards]).float()
        results.append(onto_target(values))
    result = torch.cat(results) if results[1:] else results[0]
    return result.div_(len(diagonal)) if others else result


def _tensor(voxels: np.ndarray) -> Tensor:
    """A view if torch can take one: it converts voxels several times faster than numpy."""
    is_plain = voxels.dtype.isnative and min(voxels.strides) >= 0
    return torch.from_dlpack(voxels if is_plain else voxels.astype(np.float32))


def sample_mask(mask: Mask, target: Grid) -> Tensor:
    """How much of each of the target's cells the mask covers, from 0 to 1."""
    if not mask:
        return torch.zeros(target.shape)
    # `sample` takes blocks of up to a cell, and must still meet an empty one on each side.
    box = mask.grid.box_around(mask.corners, 2 * target.spacing.min())
    return sample([Volume(mask.within(box), mask.grid.crop(box))], target)[0]


def positive_voxels(field: Tensor, source: Grid, scan: Grid, within: Box | None = None) -> Mask:
    """The scan's voxels, or those ``within`` a box, at which a field on ``source`` is above zero."""
    positive = bounding_box(field.numpy() > 0)
    if positive[0].stop == 0:
        return Mask.empty(scan)
    box = scan.box_around(source.crop(positive).corners, margin_mm=source.spacing.max() / 2)
    if within:
        box = tuple(
            slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, within, strict=True)
        )
        if any(part.stop <= part.start for part in box):
            return Mask.empty(scan)
    near = tuple(slice(max(part.start - 1, 0), part.stop + 1) for part in positive)
    values = resample(field[near][None], source.crop(near), scan.crop(box), padding="zeros")[0]
    return Mask.of(scan, values.numpy() > 0, box)
