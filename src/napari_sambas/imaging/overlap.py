"""How well two masks agree."""

from __future__ import annotations

from napari_sambas.core.mask import Mask


def dice(first: Mask, second: Mask) -> float:
    """The Dice coefficient of two masks on one grid, from 0 to 1. It is 1 if both are empty."""
    total = first.count + second.count
    return 2 * (first & second).count / total if total else 1.0
