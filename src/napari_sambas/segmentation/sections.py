"""The contours that the reader saw on the drawn planes, and what they say of the cube."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from napari_sambas.core.mask import bounding_box
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.resample import indices_in, resample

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
    weight, log_odds = torch.zeros(2, *frame.grid.shape)
    for section in reversed(sections):
        square = section.frame.grid
        slices, rows, columns = indices_in(square, frame.grid)
        height = np.abs(slices) * float(section.frame.cell_mm / frame.side_mm / REACH)
        on_square = (rows > 0) & (rows < square.shape[1]) & (columns > 0) & (columns < square.shape[2])
        shares = np.maximum(1 - height**2, 0) * on_square
        if (box := bounding_box(shares > 0))[0].stop:
            share = torch.from_numpy(shares[box])
            log_odds[box].lerp_(resample(section.log_odds[None], square, frame.grid.crop(box))[0], share)
            weight[box].lerp_(torch.ones_like(share), share)
    return Accepted(weight, log_odds)
