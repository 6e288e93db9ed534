"""The default method: UI-Net, which has seen the images and their likelihood, as the main term."""

from __future__ import annotations

from torch import Tensor

from napari_sambas.models.channels import LESION
from napari_sambas.segmentation.evidence import Evidence

SECTION_GAIN = 0.6


def learned_terms(evidence: Evidence) -> dict[str, Tensor]:
    terms = {"network": evidence.logits[LESION]}
    # A stroke overrules the contour that the reader saw before it.
    if evidence.accepted and evidence.lesion is None:
        terms["live contour"] = evidence.accepted.prior(terms["network"]).mul_(SECTION_GAIN)
    return terms
