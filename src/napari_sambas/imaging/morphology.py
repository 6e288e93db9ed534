"""Binary morphology. Distances are in voxels, and the array's edge erodes nothing."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

IN_SLICE = ndimage.generate_binary_structure(3, 1) & (np.arange(3) == 1)[:, None, None]
"""The ``structure`` of neighbours within an axial slice."""


def holes_filled(voxels: np.ndarray, structure: np.ndarray | None = IN_SLICE) -> np.ndarray:
    """The voxels and all that they enclose.

    By default each axial slice is filled alone, which also closes holes that the end of the scan cuts open.
    With no ``structure`` the array is filled as a whole; one that is one voxel thick counts as a slice.
    """
    # One labelling of the outside is several times faster than `binary_fill_holes`.
    padded = [side > 1 or (structure is not None and along > 0) for along, side in enumerate(voxels.shape)]
    margins = [(int(each),) * 2 for each in padded]
    numbered, _ = ndimage.label(np.pad(~voxels, margins, constant_values=True), structure)
    corners = numbered[(slice(None), *[slice(1)] * (voxels.ndim - 1))]
    return (numbered != corners)[tuple(slice(1, -1) if each else slice(1) for each in padded)]


def dilated(voxels: np.ndarray, steps: int) -> np.ndarray:
    """Dilated by a cube at every third step and by a cross at the others, which is nearly a ball."""
    # Or-ing shifted arrays is over ten times faster than scipy's filters.
    result = voxels.astype(bool)
    for step in range(steps):
        before = result.copy()
        for along in range(result.ndim):
            source = result.copy() if step % 3 == 1 and along else before
            target, source = result.swapaxes(0, along), source.swapaxes(0, along)
            target[1:] |= source[:-1]
            target[:-1] |= source[1:]
    return result


def eroded(voxels: np.ndarray, steps: int) -> np.ndarray:
    return ~dilated(~voxels, steps)


def opened(voxels: np.ndarray, steps: int) -> np.ndarray:
    return dilated(eroded(voxels, steps), steps)


def closed(voxels: np.ndarray, steps: int) -> np.ndarray:
    inner = (slice(steps, -steps),) * 3
    return eroded(dilated(np.pad(voxels, steps), steps), steps)[inner]
