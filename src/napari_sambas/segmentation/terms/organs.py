"""Priors that the site chooses: against the chest wall and vessels, and beyond the liver's capsule."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from napari_sambas.core.site import Site
from napari_sambas.segmentation.evidence import Evidence
from napari_sambas.segmentation.sites.identify import site_at
from napari_sambas.segmentation.terms.lattice import blurred, coordinates, doubled, ramp, thinned

WALL_GAIN = 10.0
WALL_BLUR = 0.12
"""As a share of the frame's side."""
WALL_FROM, WALL_SURE = 0.55, 0.75
VESSEL_GAIN = 6.0
VESSEL_BLUR = 0.06
VESSEL_FROM, VESSEL_SURE = 0.35, 0.2
AERATED_HU, DENSE_HU = -600, -200
CAPSULE_GAIN = 8.0
LEAN_HU, FAT_HU = -10, -50


def _lung_prior(evidence: Evidence, log_odds: Tensor) -> Tensor | None:
    """For the paper's method. UI-Net has learned wall and vessels, and that cancers invade them."""
    if evidence.model:
        return None
    lesion = torch.sigmoid(thinned(log_odds))
    dense = ramp(thinned(evidence.images[0]), AERATED_HU, DENSE_HU)
    against = WALL_GAIN * _wall(dense, 1 - lesion) + VESSEL_GAIN * _vessel(lesion)
    return doubled(against.mul_(_off_axis(evidence, tuple(lesion.shape))).neg_())


def _vessel(lesion: Tensor) -> Tensor:
    """A vessel leaves a nodule as a thin arm, with little lesion around it."""
    return ramp(blurred(lesion, VESSEL_BLUR * lesion.shape[-1]), VESSEL_FROM, VESSEL_SURE)


def _wall(dense: Tensor, not_lesion: Tensor) -> Tensor:
    """Dense cells are wall where most of what lies around them, the lesion apart, is dense too.

    Leaving the lesion out carries the pleura on across its base, where the image shows no edge.
    """
    around = blurred(torch.stack([dense * not_lesion, not_lesion]), WALL_BLUR * dense.shape[-1])
    return ramp(around[0] / (around[1] + 1e-6), WALL_FROM, WALL_SURE) * dense


def _off_axis(evidence: Evidence, shape: tuple[int, ...]) -> Tensor:
    """Zero in a spindle around the long axis, where the reader has said that there is lesion."""
    depth, rows, columns = coordinates(shape)
    length = evidence.axes[0].length_mm / evidence.frame.side_mm
    size = ((depth**2 + rows**2) / (0.2 * length) ** 2 + (columns / (0.45 * length)) ** 2).sqrt_()
    return ramp(size, 1, 4 / 3)


def _capsule_prior(evidence: Evidence, log_odds: Tensor) -> Tensor | None:
    """For a result that holds fat or lung, which lie beyond the capsule, unless the axis crosses them too."""
    hounsfield = evidence.images[0]
    depth, rows, columns = hounsfield.shape
    reach = int(0.35 * evidence.axes[0].length_mm / evidence.frame.cell_mm)
    fatty = hounsfield.numpy() < LEAN_HU
    drawn = fatty[depth // 2, rows // 2, columns // 2 - reach : columns // 2 + reach + 1]
    if np.count_nonzero(drawn) > 0.2 * drawn.size or not (fatty & (log_odds.numpy() > 0)).any():
        return None
    return ramp(hounsfield, LEAN_HU, FAT_HU).mul_(-CAPSULE_GAIN)


# By modality and site. Each takes the evidence and the log-odds so far, and gives its term or None.
ORGAN_PRIORS: dict[tuple[str, Site], Callable[[Evidence, Tensor], Tensor | None]] = {
    ("CT", "lung"): _lung_prior,
    ("CT", "liver"): _capsule_prior,
}


def organ_prior(evidence: Evidence, log_odds: Tensor) -> Tensor | None:
    study, chosen = evidence.study, evidence.request.site
    for (modality, site), prior in ORGAN_PRIORS.items():
        if not (evidence.axes and modality == study.modality and chosen in (site, None)):
            continue
        # Identifying the site surveys the whole scan, so it waits until a prior has something to say.
        term = prior(evidence, log_odds)
        if term is not None and (chosen or site_at(study, evidence.axes[0])) == site:
            return term
    return None
