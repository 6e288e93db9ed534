"""The contours that the reader saw on the drawn planes, and what they say of the cube."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.resample import resample
from napari_sambas.segmentation.terms.lattice import coordinates, tensor_of, values_at

REACH = 0.04
"""How far to each side of its plane a contour speaks, as a share of the frame's side."""


@dataclass(frozen=True, eq=False)
class Section:
    """The classifier's log-odds on one drawn plane."""

    frame: Frame
    log_odds: Tensor

    def on(self, frame: Frame) -> Tensor:
        """The log-odds on another square of the same plane."""
        return resample(self.log_odds[None], self.frame.grid, frame.grid)[0]


@dataclass(frozen=True, eq=False)
class Accepted:
    """Sections laid into a cube."""

    weight: Tensor
    """One on a drawn plane, fading to zero beside it."""
    log_odds: Tensor
    """The sections' log-odds, times the weight."""

    def prior(self, others: Tensor) -> Tensor:
        """The term that turns the sum of the ``others`` into the sections, on their planes."""
        return torch.addcmul(self.log_odds, self.weight, others, value=-1)


def accepted_on(frame: Frame, sections: Sequence[Section]) -> Accepted:
    """Where planes cross, the first section has the last word."""
    device = sections[0].log_odds.device
    weight, log_odds = torch.zeros(2, *frame.grid.shape, device=device)
    depth, rows, columns = coordinates(frame.grid.shape, device)
    for section in reversed(sections):
        origin = tensor_of(section.frame.local(frame.centre), device)
        steps = tensor_of(frame.basis @ section.frame.basis.T * frame.side_mm / section.frame.side_mm, device)
        height = (origin[0] + depth * steps[0, 0] + rows * steps[1, 0]) + columns * steps[2, 0]
        height = height.abs_().mul_(section.frame.side_mm / frame.side_mm / REACH)
        near = (height < 1).nonzero()
        cells, where = near.unbind(dim=1), origin + (near / frame.cells - 0.5) @ steps
        share = (1 - height[cells] ** 2) * (where.abs().amax(dim=1) < 0.5)
        log_odds[cells] = torch.lerp(log_odds[cells], values_at(section.log_odds[None], where)[0], share)
        weight[cells] = torch.lerp(weight[cells], torch.ones_like(share), share)
    return Accepted(weight, log_odds)
