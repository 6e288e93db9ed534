"""What UI-Net sees of a frame. Training and inference both build it here; see `models.channels`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from napari_sambas.core.study import MR_CONTRASTS
from napari_sambas.models import channels
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.terms.lattice import ramp, tensor_of
from napari_sambas.segmentation.terms.likelihood import log_ratio_from

LIKELIHOOD_WINDOW = 0.3
"""Wider than the classifier's own, since one slice gives few samples."""


@dataclass(frozen=True, eq=False)
class NetworkInput:
    """The images in a frame, and what is known of the lesion there."""

    frame: Frame
    images: Tensor
    """(contrasts, *frame.context.shape), in their own units."""
    contrasts: Sequence[str]
    modality: str
    slice_mm: float
    """The scan's spacing across the drawn plane."""
    ends: np.ndarray
    """(axes, 2, 3) in RAS millimetres, the long axis first. There may be none."""
    contours: Tensor | None = None
    """The log-odds of the contours that the reader saw, zero away from their planes."""
    seeds: Tensor | None = None
    """The cells that strokes made lesion, and background, from 0 to 1."""
    previous: Tensor | None = None
    """The lesion so far, from 0 to 1."""

    def tensor(self, dtype: torch.dtype, device: torch.device) -> Tensor:
        """A batch of one, channels last."""
        inputs = self._blank(dtype, device)
        shown = self._show_images(inputs[:, channels.GUIDES :], self.images[None].to(device))
        if len(self.ends):
            _draw_axes(inputs, tensor_of(self.frame.local(self.ends)[None], device))
        if self.contours is not None:
            inputs[0, channels.CONTOURS] = (self.contours / 4).tanh_().mul_(2)
        if self.seeds is not None:
            inputs[0, channels.SEEDS] = self.seeds
        if self.previous is not None:
            inputs[0, channels.PREVIOUS] = self.previous
        inputs[0, channels.LIKELIHOOD] = self._likelihood(shown, _middle_slice(inputs[0]).float())
        return inputs

    def _blank(self, dtype: torch.dtype, device: torch.device) -> Tensor:
        depth, rows, columns = self.frame.grid.shape
        count = channels.GUIDES + channels.SLOTS * self.frame.context.shape[0] // depth
        cell = torch.zeros(count, dtype=dtype, device=device)
        cell[channels.SIZE] = min(max(math.log(self.frame.side_mm / 50), -2), 2)
        cell[channels.THICKNESS] = min(8 * self.slice_mm / self.frame.side_mm, 3)
        # Copying whole rows fills the channels-last memory in one quick pass.
        filled = cell.repeat(columns).expand(depth * rows, -1).contiguous()
        return filled.view(1, depth, rows, columns, count).movedim(-1, 1)

    def _show_images(self, slots: Tensor, images: Tensor) -> Tensor:
        """Fill the slots, and return what they show on the frame's own lattice."""
        slots = slots.view(1, channels.SLOTS, *images.shape[2:])
        named = [index for index, name in enumerate(self.contrasts) if name in MR_CONTRASTS]
        if self.modality == "MR" and named:
            shown = z_scores(images[:, named])
            for at, index in enumerate(named):
                slots[:, MR_CONTRASTS.index(self.contrasts[index])] = shown[:, at]
        else:
            image = images[:, _clearest(images[0]) if self.modality == "MR" else 0, None]
            slots[:, channels.ANY_CONTRAST, None] = shown = z_scores(image)
            if self.modality == "CT":
                slots[:, channels.CT_WINDOWS] = windows = ct_windows(image)
                # Air and bone would leave soft tissue too few of the likelihood's bins.
                shown = windows[:, :1] + windows[:, 1:2]
            elif self.modality == "PET":
                slots[:, channels.PET_WINDOWS] = pet_windows(image)
        return _middle_slice(shown[0]) if self.frame.flat else shown[0]

    def _likelihood(self, images: Tensor, guides: Tensor) -> Tensor:
        """How much more each cell looks like the lesion than like its surroundings on the drawn plane."""
        if self.previous is not None or self.contours is not None:
            lesion = guides[channels.PREVIOUS] if self.previous is not None else guides[channels.CONTOURS]
            lesion = lesion.clamp(0, 1)
            background = 1 - lesion
        else:
            nearness = guides[channels.NEARNESS]
            lesion = guides[channels.LINES] / 2 * ramp(nearness, 1.05, 1.2)
            rim = ramp(_from_centre(nearness.shape, images.device) / self.frame.cells, 0.35, 0.45)
            background = ramp(nearness, 1.0, 0.8) if len(self.ends) else rim
        inside, outside = guides[channels.SEEDS]
        weights = torch.stack([lesion.maximum(inside) * (1 - outside), background * (1 - inside)])
        return log_ratio_from(images, _middle_slice, weights, LIKELIHOOD_WINDOW).clamp_(-4, 4).div_(2)


def z_scores(images: Tensor) -> Tensor:
    """Each contrast normalised by the middle of its frame, so that units and distant anatomy don't matter."""
    spread, mean = torch.std_mean(_middle(images, 0.75), dim=(2, 3, 4), keepdim=True)
    # The floor keeps rounding in a flat image from passing for contrast.
    return (images - mean).div_(spread + 1e-3 * mean.abs() + 1e-20).clamp_(-5, 5)


def ct_windows(hounsfield: Tensor) -> Tensor:
    """A wide window, a soft-tissue window, and the difference from the frame's central median."""
    centre = _middle(hounsfield, 0.25).flatten(1).quantile(0.5, dim=1).view(-1, 1, 1, 1, 1)
    wide = ((hounsfield + 300) / 500).clamp_(-1.4, 2)
    soft_tissue = ((hounsfield - 60) / 100).clamp_(-2, 2)
    return torch.cat([wide, soft_tissue, ((hounsfield - centre) / 30).clamp_(-3, 3)], dim=1)


def pet_windows(uptake: Tensor) -> Tensor:
    """The uptake as a share of the lesion's peak, and its logarithm, so that units don't matter."""
    share = (uptake / _middle(uptake, 0.5).amax().clamp(min=1e-20)).clamp_(0, 1.5)
    return torch.cat([3 * share - 1, (share + 0.02).log_().div_(2).add_(1)], dim=1)


def _clearest(images: Tensor) -> int:
    """Of contrasts with no known name, the one in which the frame's middle differs most from its border."""
    if len(images) == 1:
        return 0
    section = _middle_slice(images)
    distance = _from_centre(section.shape[1:], images.device) / section.shape[-1]
    middle, border = section[:, distance < 0.2], section[:, distance > 0.33]
    difference = (middle - border.median(dim=1, keepdim=True).values).abs().mean(dim=1)
    return int((difference / (border.std(dim=1) + 1e-3 * difference + 1e-20)).argmax())


def _middle_slice(values: Tensor) -> Tensor:
    return values.narrow(-3, values.shape[-3] // 2, 1)


def _draw_axes(inputs: Tensor, ends: Tensor) -> None:
    """Draw (batch, axes, 2, 3) ends, given in sides from the frame's centre. The first is the long axis."""
    shape, cells = inputs.shape[2:], inputs.shape[-1]
    in_cells = ends * cells + torch.tensor([side // 2 for side in shape], device=ends.device)
    along = torch.linspace(0, 1, 2 * cells, device=ends.device)[:, None]
    lines = torch.lerp(in_cells[:, :, :1], in_cells[:, :, 1:], along)
    _draw_dots(inputs[:, channels.LINES], lines.flatten(1, 2), radius=1, height=2)
    _draw_dots(inputs[:, channels.ENDS], in_cells.flatten(1, 2), radius=3, height=3)
    half_length = (in_cells[:, 0, 1] - in_cells[:, 0, 0]).norm(dim=1).view(-1, 1, 1, 1) / 2
    inputs[:, channels.NEARNESS] = (_from_centre(shape, ends.device) / -half_length).add_(2).clamp_(min=-1)


def _draw_dots(canvas: Tensor, points: Tensor, radius: int, height: float) -> None:
    """A Gaussian spot at each of (batch, points, 3), which keeps their place to a fraction of a cell."""
    shape = canvas.shape[1:]
    last = torch.tensor(shape, device=points.device) - 1
    # The spot is a product of one bell for each direction, so only those are computed.
    near = points.round().long()[..., None] + torch.arange(-radius, radius + 1, device=points.device)
    near = near.clamp_(min=0).minimum(last[:, None])
    bells = torch.exp((near - points[..., None]).square_() / (-0.5 * (radius + 0.5) ** 2))
    (z, y, x), (high, wide, long) = near.unbind(2), bells.unbind(2)
    index = (z[..., None, None] * shape[1] + y[..., None, :, None]) * shape[2] + x[..., None, None, :]
    spots = height * high[..., None, None] * wide[..., None, :, None] * long[..., None, None, :]
    canvas.view(len(canvas), -1).scatter_reduce_(
        1, index.flatten(1), spots.flatten(1).to(canvas.dtype), "amax"
    )


@cache
def _from_centre(shape: Sequence[int], device: torch.device) -> Tensor:
    z, y, x = ((torch.arange(side, device=device) - side // 2) ** 2.0 for side in shape)
    return (z[:, None, None] + y[:, None] + x).sqrt_()


def _middle(images: Tensor, share: float) -> Tensor:
    """Every second cell of the central ``share`` of each side."""
    margins = [round(side * (1 - share) / 2) for side in images.shape[2:]]
    depth, rows, columns = (slice(m, side - m, 2) for m, side in zip(margins, images.shape[2:], strict=True))
    return images[..., depth, rows, columns]
