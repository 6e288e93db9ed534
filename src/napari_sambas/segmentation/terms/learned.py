"""The default method: UI-Net as the prior, and likelihoods learned from what it is sure of."""

from __future__ import annotations

import torch
from torch import Tensor

from napari_sambas.models.channels import LESION
from napari_sambas.segmentation.evidence import Evidence
from napari_sambas.segmentation.terms.likelihood import parzen_log_ratio

# The network has seen the intensities too, so the likelihood counts for little.
LIKELIHOOD_GAIN = 0.1
LIKELIHOOD_LIMIT = 3.0
SECTION_GAIN = 0.6


def learned_terms(evidence: Evidence) -> dict[str, Tensor]:
    network = evidence.logits[LESION]
    terms = {"network": network}
    if LIKELIHOOD_GAIN:
        lesion = torch.sigmoid(network)
        ratio = parzen_log_ratio(evidence.images, lesion, 1 - lesion)
        terms["likelihood"] = ratio.clamp_(-LIKELIHOOD_LIMIT, LIKELIHOOD_LIMIT).mul_(LIKELIHOOD_GAIN)
    # A stroke overrules the contour that the reader saw before it.
    if evidence.accepted and evidence.lesion is None:
        terms["live contour"] = evidence.accepted.prior(network).mul_(SECTION_GAIN)
    return terms
