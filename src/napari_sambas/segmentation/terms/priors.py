"""Log-odds before a cell's brightness is seen: functions of its distance from the regions."""

from __future__ import annotations

import torch
from torch import Tensor

from napari_sambas.segmentation.terms.lattice import blurred, doubled, thinned
from napari_sambas.segmentation.terms.paper.regions import Regions, depth_within

MARGIN_GAIN = 1.0
AVOIDANCE_GAIN = 0.5
AVOIDANCE_BLUR = 0.03
"""As a share of the frame's side."""


def distance_prior(regions: Regions) -> Tensor:
    """Rises towards Inclusion, and falls with the distance past Containment."""
    return regions.depth


def avoidance_prior(regions: Regions) -> Tensor:
    coarse = thinned(regions.avoidance)
    return -AVOIDANCE_GAIN * doubled(blurred(coarse, AVOIDANCE_BLUR * coarse.shape[-1]))


def margin_prior(others: Tensor, margin_cells: float) -> Tensor:
    """What moves the edge that the other terms found outwards, to where this reader puts an edge."""
    sigma = max(round(margin_cells, 1), 1.0)
    widened = depth_within(torch.sigmoid(2 * others), sigma) + MARGIN_GAIN * margin_cells / sigma
    return (2 * widened - others).clamp(min=0) * (widened > -3)
