"""UI-Net's opinion, as a prior."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from napari_sambas.core.study import MR_CONTRASTS
from napari_sambas.models.catalogue import ready_network
from napari_sambas.models.device import network_dtype
from napari_sambas.models.files import SHIPPED, Name
from napari_sambas.segmentation import network_input as channels
from napari_sambas.segmentation.evidence import Evidence
from napari_sambas.segmentation.frame import LEAN_CUBE_CELLS

LEAN_OFFSET = -1.0
"""Without it, balls of known volume come out 5% too large on the lean lattice, and right on the other."""


def calibrated(logits: Tensor) -> Tensor:
    """Training uses this too, so that new weights need no other offset."""
    return logits + LEAN_OFFSET if logits.shape[-1] == LEAN_CUBE_CELLS else logits


def network_prior(evidence: Evidence) -> Tensor:
    name: Name = "ui-net-2d" if evidence.frame.flat else "ui-net-3d"
    network = ready_network(name, evidence.device, evidence.request.weights or SHIPPED)
    return calibrated(network(_inputs(evidence)))[0, 0]


def _inputs(evidence: Evidence) -> Tensor:
    frame, study, device = evidence.frame, evidence.study, evidence.device
    slice_mm = np.linalg.norm(frame.basis[0] @ study.grid.affine[:3, :3])
    scale = torch.tensor([[frame.side_mm], [slice_mm]], dtype=torch.float32, device=device)
    inputs = channels.blank_input(frame.context.shape, scale[0], scale[1], network_dtype(device))

    slots, images = channels.image_slots(inputs), evidence.context[None]
    named = {
        index: MR_CONTRASTS.index(name) for index, name in enumerate(study.images) if name in MR_CONTRASTS
    }
    if study.modality == "CT":
        slots[:, channels.CT_WINDOWS] = channels.ct_windows(images[:, :1])
        named = {}
    elif not named and len(study.images) > 1:
        images = images[:, _clearest(evidence), None]
    for index, slot in (named or {0: channels.ANY_CONTRAST}).items():
        slots[:, slot, None] = channels.z_scores(images[:, index, None])

    if evidence.axes:
        ends = frame.local(np.array([axis.ends for axis in evidence.axes]))
        channels.draw_axes(inputs, torch.tensor(ends[None], dtype=torch.float32, device=device))
    if evidence.seeds is not None:
        inputs[0, channels.SEEDS] = evidence.seed_cells
    if evidence.previous is not None:
        inputs[0, channels.PREVIOUS] = evidence.previous
    return inputs


def _clearest(evidence: Evidence) -> int:
    """Of contrasts with no known name, the one in which the frame's middle differs most from its border."""
    section = evidence.images[:, evidence.images.shape[1] // 2]
    offsets = torch.linspace(-0.5, 0.5, evidence.frame.cells, device=evidence.device)
    distance = torch.hypot(offsets[:, None], offsets)
    middle, border = section[:, distance < 0.2], section[:, distance > 0.33]
    difference = (middle - border.median(dim=1, keepdim=True).values).abs().mean(dim=1)
    return int((difference / (border.std(dim=1) + 1e-3 * difference + 1e-20)).argmax())
