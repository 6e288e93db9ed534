"""Masks that take almost no memory while only the undo history holds them."""

from __future__ import annotations

import math
import zlib
from functools import cached_property

import numpy as np

from napari_sambas.core.mask import Mask


class PackableMask(Mask):
    """Reading `voxels` unpacks them again, so any thread may use it at any time like any other mask."""

    @cached_property
    def voxels(self) -> np.ndarray:
        shape = [part.stop - part.start for part in self.box]
        bits = np.frombuffer(zlib.decompress(self._packed), np.uint8)
        return np.unpackbits(bits, count=math.prod(shape)).view(bool).reshape(shape)

    def pack(self) -> int:
        """Let go of the array. Returns the bytes that are kept in its place."""
        size = len(self._packed)
        vars(self).pop("voxels", None)
        return size

    @cached_property
    def _packed(self) -> bytes:
        return zlib.compress(np.packbits(self.voxels).data, 1)


def packable(mask: Mask) -> PackableMask:
    return mask if isinstance(mask, PackableMask) else PackableMask(mask.grid, mask.box, mask.voxels)
