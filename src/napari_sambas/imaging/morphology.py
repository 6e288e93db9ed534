"""Holes and neighbourhoods of boolean arrays."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

IN_SLICE = ndimage.generate_binary_structure(3, 1) & (np.arange(3) == 1)[:, None, None]
"""The ``structure`` of neighbours within an axial slice."""


def holes_filled(voxels: np.ndarray) -> np.ndarray:
    """Without holes on any axial slice, so that those cut open by the end of the scan close too."""
    numbered, count = ndimage.label(~voxels, IN_SLICE)
    outside = np.zeros(count + 1, bool)
    outside[numbered[:, [0, -1]]] = outside[numbered[:, :, [0, -1]]] = True
    outside[0] = False
    return ~outside[numbered]


def dilated(voxels: np.ndarray, steps: int) -> np.ndarray:
    """By a cross and a cube in turn, which is nearly a ball and many times quicker."""
    bits = np.packbits(voxels, axis=2)
    for step in range(steps):
        before = bits
        for along in range(3):
            bits = bits | _neighbours(bits if step % 3 == 1 else before, along)
    return np.unpackbits(bits, axis=2, count=voxels.shape[2]).view(bool)


def eroded(voxels: np.ndarray, steps: int) -> np.ndarray:
    return ~dilated(~voxels, steps)


def opened(voxels: np.ndarray, steps: int) -> np.ndarray:
    return dilated(eroded(voxels, steps), steps)


def closed(voxels: np.ndarray, steps: int) -> np.ndarray:
    inner = (slice(steps, -steps),) * 3
    return eroded(dilated(np.pad(voxels, steps), steps), steps)[inner]


def _neighbours(bits: np.ndarray, along: int) -> np.ndarray:
    """The voxels one step either way. Along the last axis, eight share a byte."""
    result, carry = (bits << 1 | bits >> 1, 7) if along == 2 else (np.zeros_like(bits), 0)
    source, target = np.moveaxis(bits, along, 0), np.moveaxis(result, along, 0)
    target[1:] |= source[:-1] << carry
    target[:-1] |= source[1:] >> carry
    return result
