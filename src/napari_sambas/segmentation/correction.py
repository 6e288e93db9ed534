"""What one stroke may change: cells near it, and only in its own direction."""

from __future__ import annotations

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from napari_sambas.core.mask import Mask, bounding_box
from napari_sambas.segmentation.classifier import Posterior
from napari_sambas.segmentation.evidence import CERTAIN

REACH_PER_SIDE = 0.33
LONGEST_REACH_MM = 12.0
FADING = 10.0
"""More than the classifier can give, so that nothing changes past the reach."""


def support_for(stroke: Mask, inside: bool, posterior: Posterior) -> Tensor:
    """Log-odds that each cell is what the stroke says, fading to negative at the end of its reach."""
    frame, support = posterior.evidence.frame, torch.full_like(posterior.log_odds, -CERTAIN)
    stroked = posterior.evidence.cells_of(stroke).cpu().numpy() >= 0.5
    if not stroked.any():
        return support
    reach = min(REACH_PER_SIDE * frame.side_mm, LONGEST_REACH_MM) / frame.cell_mm
    margin = int(np.ceil(reach)) + 1
    near = tuple(slice(max(part.start - margin, 0), part.stop + margin) for part in bounding_box(stroked))
    fading = FADING * (ndimage.distance_transform_edt(~stroked[near]) / reach) ** 8
    log_odds = posterior.log_odds[near].clamp(-CERTAIN, CERTAIN) * (1 if inside else -1)
    support[near] = (log_odds - torch.from_numpy(fading).to(support)).clamp(min=-CERTAIN)
    return support
