"""What UI-Net sees of a frame. Training and inference both build it here; see `models.channels`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from napari_sambas.core.study import MR_CONTRASTS
from napari_sambas.models import channels
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.terms.lattice import ramp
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

    def tensor(self, dtype: torch.dtype) -> Tensor:
        """A batch of one, with every channel."""
        shape = self.frame.grid.shape
        count = channels.GUIDES + channels.SLOTS * self.frame.context.shape[0] // shape[0]
        inputs = torch.zeros(1, count, *shape, dtype=dtype)
        for first, block in self.blocks().items():
            inputs[0, first : first + len(block)] = block
        return inputs

    def blocks(self) -> dict[int, Tensor]:
        """The channels that hold anything, as runs of (channels, *frame.grid.shape) by their first."""
        frame, shape = self.frame, self.frame.grid.shape
        ends = tuple(frame.local(self.ends.reshape(-1, 3)).round(4).flat)
        size = min(max(math.log(frame.side_mm / 50), -2), 2)
        scale = torch.tensor([size, min(8 * self.slice_mm / frame.side_mm, 3)])
        guides = {
            channels.LINES: _axes(ends, shape) if ends else None,
            channels.INSIDE: self.seeds,
            channels.PREVIOUS: None if self.previous is None else self.previous[None],
            channels.SIZE: scale.view(2, 1, 1, 1).expand(2, *shape),
            channels.CONTOURS: None if self.contours is None else (self.contours[None] / 4).tanh_().mul_(2),
        }
        blocks = {first: block for first, block in guides.items() if block is not None}
        slots, shown = self._slots()
        blocks[channels.LIKELIHOOD] = self._likelihood(shown, blocks, ends)[None]
        slices = self.images.shape[1] // shape[0]
        return blocks | {channels.GUIDES + at * slices: each.view(-1, *shape) for at, each in slots.items()}

    def _slots(self) -> tuple[dict[int, Tensor], Tensor]:
        """The images by their first slot, and those of them that the likelihood is taken from."""
        named = [index for index, name in enumerate(self.contrasts) if name in MR_CONTRASTS]
        if self.modality == "MR" and named:
            shown = z_scores(self.images if len(named) == len(self.images) else self.images[named])
            places = (MR_CONTRASTS.index(self.contrasts[index]) for index in named)
            return dict(zip(places, shown, strict=True)), shown
        image = self.images[_clearest(self.images) if self.modality == "MR" else 0, None]
        slots = {channels.ANY_CONTRAST: (shown := z_scores(image))}
        if self.modality == "CT":
            slots[channels.CT_WINDOWS] = windows = ct_windows(image)
            # Air and bone would leave soft tissue too few of the likelihood's bins.
            shown = windows[:1] + windows[1:2]
        elif self.modality == "PET":
            slots[channels.PET_WINDOWS] = pet_windows(image)
        return slots, shown

    def _likelihood(self, images: Tensor, guides: dict[int, Tensor], ends: tuple[float, ...]) -> Tensor:
        """How much more each cell looks like the lesion than like its surroundings on the drawn plane."""
        if (known := guides.get(channels.PREVIOUS, guides.get(channels.CONTOURS))) is not None:
            lesion = _middle_slice(known).clamp(0, 1)
            weights = torch.cat([lesion, 1 - lesion])
        else:
            weights = _samples_from_axes(ends, self.frame.grid.shape)
        if self.seeds is not None:
            (lesion, background), (inside, outside) = weights, _middle_slice(self.seeds)
            weights = torch.stack([lesion.maximum(inside) * (1 - outside), background * (1 - inside)])
        images = _middle_slice(images) if self.frame.flat else images
        return log_ratio_from(images, _middle_slice, weights, LIKELIHOOD_WINDOW).clamp_(-4, 4).div_(2)


def z_scores(images: Tensor) -> Tensor:
    """Each contrast normalised by the middle of its frame, so that units and distant anatomy don't matter."""
    middle = _middle(images, 0.75).reshape(len(images), -1, 1, 1).numpy()
    mean = middle.mean(axis=1, keepdims=True)
    # The floor keeps rounding in a flat image from passing for contrast.
    unit = middle.std(axis=1, keepdims=True, mean=mean) + 1e-3 * abs(mean) + 1e-20
    return (images - torch.from_numpy(mean)).mul_(torch.from_numpy(1 / unit)).clamp_(-5, 5)


def ct_windows(hounsfield: Tensor) -> Tensor:
    """A wide window, a soft-tissue window, and the difference from the frame's central median."""
    central = np.sort(_middle(hounsfield, 0.25).numpy(), axis=None)
    levels = torch.tensor([-300, 60, float(central[central.size // 2])])
    wide, soft_tissue, difference = windows = hounsfield - levels.view(3, 1, 1, 1)
    wide.div_(500).clamp_(-1.4, 2)
    soft_tissue.div_(100).clamp_(-2, 2)
    difference.div_(30).clamp_(-3, 3)
    return windows


def pet_windows(uptake: Tensor) -> Tensor:
    """The uptake as a share of the lesion's peak, and its logarithm, so that units don't matter."""
    share = (uptake / _middle(uptake, 0.5).amax().clamp(min=1e-20)).clamp_(0, 1.5)
    return torch.cat([3 * share - 1, (share + 0.02).log_().div_(2).add_(1)])


def _clearest(images: Tensor) -> int:
    """Of contrasts with no known name, the one in which the frame's middle differs most from its border."""
    if len(images) == 1:
        return 0
    section = _middle_slice(images)
    distance = _from_centre(section.shape[1:]) / section.shape[-1]
    middle, border = section[:, distance < 0.2], section[:, distance > 0.33]
    difference = (middle - border.median(dim=1, keepdim=True).values).abs().mean(dim=1)
    return int((difference / (border.std(dim=1) + 1e-3 * difference + 1e-20)).argmax())


def _middle_slice(values: Tensor) -> Tensor:
    return values.narrow(-3, values.shape[-3] // 2, 1)


@lru_cache(maxsize=4)
def _axes(ends: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
    """The lines, their ends and the nearness to their middle, from ends in sides from the frame's centre.

    A single axis lies alike in every frame, so it is drawn once.
    """
    in_cells = torch.tensor(ends).float().view(-1, 2, 3) * shape[-1] + torch.tensor(shape) // 2
    lines = torch.lerp(in_cells[:, :1], in_cells[:, 1:], torch.linspace(0, 1, 2 * shape[-1])[:, None])
    half_length = (in_cells[0, 1] - in_cells[0, 0]).norm() / 2
    return torch.stack(
        [
            _dots(shape, lines.flatten(0, 1), radius=1, height=2),
            _dots(shape, in_cells.flatten(0, 1), radius=3, height=3),
            (_from_centre(shape) / -half_length).add_(2).clamp_(min=-1),
        ]
    )


@lru_cache(maxsize=4)
def _samples_from_axes(ends: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
    """How much each cell of the drawn plane counts as lesion and as background, before any contour."""
    if not ends:
        rim = ramp(_middle_slice(_from_centre(shape)) / shape[-1], 0.35, 0.45)
        return torch.stack([torch.zeros_like(rim), rim])
    lines, _, nearness = _middle_slice(_axes(ends, shape))
    return torch.stack([lines / 2 * ramp(nearness, 1.05, 1.2), ramp(nearness, 1.0, 0.8)])


def _dots(shape: tuple[int, ...], points: Tensor, radius: int, height: float) -> Tensor:
    """A Gaussian spot at each of (n, 3) points, which keeps their place to a fraction of a cell."""
    # The spot is a product of one bell for each direction, so only those are computed.
    near = points.round().long()[..., None] + torch.arange(-radius, radius + 1)
    near = near.clamp_(min=0).minimum(torch.tensor(shape)[:, None] - 1)
    bells = torch.exp((near - points[..., None]).square_() / (-0.5 * (radius + 0.5) ** 2))
    (z, y, x), (high, wide, long) = near.unbind(1), bells.unbind(1)
    index = (z[..., None, None] * shape[1] + y[:, None, :, None]) * shape[2] + x[:, None, None]
    spots = height * high[..., None, None] * wide[:, None, :, None] * long[:, None, None]
    return (
        torch.zeros(math.prod(shape)).scatter_reduce_(0, index.flatten(), spots.flatten(), "amax").view(shape)
    )


@cache
def _from_centre(shape: Sequence[int]) -> Tensor:
    z, y, x = ((torch.arange(side) - side // 2) ** 2.0 for side in shape)
    return (z[:, None, None] + y[:, None] + x).sqrt_()


def _middle(images: Tensor, share: float) -> Tensor:
    """Every second cell of the central ``share`` of each side."""
    margins = [round(side * (1 - share) / 2) for side in images.shape[1:]]
    depth, rows, columns = (slice(m, side - m, 2) for m, side in zip(margins, images.shape[1:], strict=True))
    return images[..., depth, rows, columns]
