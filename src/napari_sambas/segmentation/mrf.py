"""A Markov random field that makes neighbouring cells agree, solved by mean-field steps."""

from __future__ import annotations

import torch
from torch import Tensor

from napari_sambas.segmentation.evidence import Evidence

COUPLING = 2.0
"""The log-odds that a cell gains when all its neighbours are surely lesion."""


def mean_field(log_odds: Tensor, evidence: Evidence, strength: float = 1.0, steps: int = 3) -> Tensor:
    """The log-odds under a Potts prior between cells that share a face."""
    directions = (1, 2) if evidence.frame.flat else (0, 1, 2)
    per_neighbour = strength * COUPLING / (2 * len(directions))
    belief = log_odds
    for _ in range(steps):
        vote = torch.sigmoid(belief).sub_(0.5)
        belief = log_odds.clone()
        for along in directions:
            pairs = belief.shape[along] - 1
            for to, source in ((0, 1), (1, 0)):
                neighbours = vote.narrow(along, source, pairs)
                belief.narrow(along, to, pairs).add_(neighbours, alpha=2 * per_neighbour)
    return belief
