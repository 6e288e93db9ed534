"""UI-Net weights of release 0.1, which had fewer inputs and one output."""

from __future__ import annotations

import torch
from torch import Tensor

from napari_sambas.models import channels

FIRST_KERNEL = "down.0.0.convolution.weight"
OLD_GUIDES = OLD_SLOTS = 8
OLD_CUBE_BIAS = -1.0
"""That release added this to the logits of a 48-cell cube, and trained its weights so."""


def migrated(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Weights in today's layout that give the same logits: they ignore the new inputs.

    Weights that already have today's layout are returned as they are.
    """
    kernel = state[FIRST_KERNEL]
    is_cube = kernel.ndim == 5
    slices = 1 if is_cube else channels.CONTEXT_SLICES
    if kernel.shape[1] != OLD_GUIDES + OLD_SLOTS * slices:
        return state
    wider = kernel.new_zeros(len(kernel), channels.GUIDES + channels.SLOTS * slices, *kernel.shape[2:])
    wider[:, :OLD_GUIDES] = kernel[:, :OLD_GUIDES]
    wider[:, channels.GUIDES : channels.GUIDES + OLD_SLOTS * slices] = kernel[:, OLD_GUIDES:]
    return state | {
        FIRST_KERNEL: wider,
        "head.weight": torch.cat([state["head.weight"]] * channels.OUTPUTS),
        "head.bias": torch.cat([state["head.bias"].float() + OLD_CUBE_BIAS * is_cube] * channels.OUTPUTS),
    }
