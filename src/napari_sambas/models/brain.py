"""The brain U-Net (SAMBAS section 2.3): tumour labels for a whole brain, from any of the four contrasts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
import torch
from torch import Tensor

from napari_sambas.core.study import MR_CONTRASTS
from napari_sambas.models.catalogue import DESIGNS, read_network
from napari_sambas.models.device import inference, network_dtype
from napari_sambas.models.files import weights_digest
from napari_sambas.models.inference import Runner


@cache
def model_version() -> str:
    return weights_digest("brain")


@cache
def _runner() -> Runner:
    return Runner(read_network("brain"))


def show_contrast(inputs: Tensor, slot: int, z_scores: Tensor, known: Tensor) -> None:
    """Write a contrast into the network's input, and where it is known: in the brain, if the study has it."""
    inputs[:, slot] = z_scores.clamp(-5, 8).mul_(known)
    inputs[:, len(MR_CONTRASTS) + slot] = known


def label_brain(
    images: Mapping[str, np.ndarray], brain: np.ndarray, between_steps: Callable[[], object] = lambda: None
) -> np.ndarray:
    """Probabilities of background, necrosis, oedema and enhancing tumour, as (4, *shape).

    The images are named as in `MR_CONTRASTS`, at 1 mm, in reading order and cropped to the mask ``brain``.
    """
    with inference():
        network = _runner()
        inside = torch.from_numpy(np.ascontiguousarray(brain))
        crop = tuple(slice(side) for side in brain.shape)
        padded = [side + -side % DESIGNS["brain"].stride for side in brain.shape]
        # The input is large, so it is written once, in the network's own precision and layout.
        inputs = torch.zeros(1, *padded, DESIGNS["brain"].inputs, dtype=network_dtype())
        for name, image in images.items():
            values = torch.from_numpy(np.ascontiguousarray(image, dtype=np.float32))
            spread, mean = torch.std_mean(values[::2, ::2, ::2][inside[::2, ::2, ::2]])
            z_scores = (values - mean).div_(spread.clamp(min=1e-12))
            show_contrast(inputs.movedim(-1, 1)[:, :, *crop], MR_CONTRASTS.index(name), z_scores, inside)
        between_steps()
        logits = network({0: inputs[0].movedim(-1, 0)})
        # The answers for the brain and its mirror image are averaged.
        between_steps()
        logits += network({0: inputs[0].flip(2).movedim(-1, 0)}).flip(3)
        return logits[:, *crop].div_(2).softmax(dim=0).numpy()
