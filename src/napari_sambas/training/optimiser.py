"""Muon for the kernels of the hidden layers, and AdamW for the rest."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from napari_sambas.models.unet import UNet, Unit

WEIGHT_DECAY = 0.05


class Optimiser:
    """For a network that is already on its device, in channels-last layout."""

    def __init__(self, network: UNet) -> None:
        self.network = network
        self.kernels = [unit.convolution.weight for unit in network.modules() if isinstance(unit, Unit)]
        # Muon takes matrices only, so it is given views of the kernels' own memory.
        self.matrices = [_as_matrix(kernel.detach()) for kernel in self.kernels]
        others = [each for each in network.parameters() if all(each is not kernel for kernel in self.kernels)]
        self.parts = [
            torch.optim.Muon(
                self.matrices, weight_decay=WEIGHT_DECAY, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def step(self, loss: Tensor, learning_rate: float) -> None:
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for kernel, matrix in zip(self.kernels, self.matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = learning_rate
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.movedim(1, -1).view(len(kernel), -1)
