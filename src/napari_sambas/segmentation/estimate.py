"""What the model expects of its own result."""

from __future__ import annotations

from torch import Tensor


def expected_dice(cover: Tensor, probability: Tensor) -> float:
    """The Dice of a mask with a lesion that holds each cell with this probability."""
    return float(2 * (cover * probability).sum() / (cover.sum() + probability.sum()).clamp(min=1e-6))
