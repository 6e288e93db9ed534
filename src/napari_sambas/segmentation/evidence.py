"""All that is known inside one frame. Every term of the classifier is a function of it."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from napari_sambas.core.axis import Axis
from napari_sambas.core.cached import cached_property
from napari_sambas.core.contour import on_slices
from napari_sambas.core.grid import Slice
from napari_sambas.core.mask import Mask
from napari_sambas.core.request import Request
from napari_sambas.core.stroke import Seeds
from napari_sambas.core.study import Study
from napari_sambas.models.model import Model
from napari_sambas.segmentation.drawn_slices import DrawnSlices
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.network_input import NetworkInput
from napari_sambas.segmentation.resample import beyond, sample, sample_mask
from napari_sambas.segmentation.sections import Accepted, Section, accepted_on
from napari_sambas.segmentation.terms.lattice import tensor_of, values_at

CERTAIN = 6.0
"""Log-odds that leave no doubt."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """Tensors have the shape of ``frame.grid``: a cube, or (1, 96, 96) for a plane."""

    study: Study
    frame: Frame
    axes: tuple[Axis, ...] = ()
    sections: tuple[Section, ...] = ()
    """For a cube: the result on each plane that has axes, the long axis' first."""
    seeds: Seeds | None = None
    drawn: Mask | None = None
    """For a cube: a mask that holds what the seeds' drawn slices hold."""
    newest: Slice | None = None
    """The drawn slice that is being spread."""
    lesion: Mask | Section | None = None
    """The lesion so far, while it is corrected or judged: in a cube its mask, on a plane its section."""
    request: Request = field(default_factory=Request)
    """For its maps and site. What was drawn is in the fields above."""
    model: Model | None = None
    """None for the paper's method."""

    @cached_property
    def context(self) -> Tensor:
        """The study's contrasts on ``frame.context``, in their own units."""
        return sample(list(self.study.images.values()), self.frame.context)

    @property
    def images(self) -> Tensor:
        """The study's contrasts on ``frame.grid``."""
        return self.context[:, self.context.shape[1] // 2, None] if self.frame.flat else self.context

    @cached_property
    def previous(self) -> Tensor | None:
        """The lesion so far, and the shape between its contours, from 0 to 1."""
        if isinstance(self.lesion, Section):
            return (self.lesion.on(self.frame) > 0).float()
        if self.lesion is None:
            return None
        cover = sample_mask(self.lesion, self.frame.grid)
        return cover if self.between is None else cover.maximum(self.between.clamp(0, 1))

    @cached_property
    def between(self) -> Tensor | None:
        """Log-odds of the shape that joins the newest contour to its neighbours."""
        return self.drawn_slices.between(self.newest) if self.drawn_slices and self.newest else None

    @cached_property
    def accepted(self) -> Accepted | None:
        """The sections' contours on this frame."""
        return accepted_on(self.frame, self.sections) if self.sections else None

    @cached_property
    def seed_cells(self) -> Tensor:
        """The inside and the outside seeds, from 0 to 1."""
        if self.seeds is None:
            return torch.zeros(2, *self.frame.grid.shape)
        stroked = torch.stack([self._cells_of(self.seeds.inside), self._cells_of(self.seeds.outside)])
        return stroked.maximum(self.drawn_slices.seeds()) if self.drawn_slices else stroked

    @cached_property
    def drawn_slices(self) -> DrawnSlices | None:
        if self.drawn is None or not (self.seeds and self.seeds.slices):
            return None
        return DrawnSlices(self.drawn, self.seeds.slices, self.frame.grid)

    @cached_property
    def logits(self) -> Tensor:
        """UI-Net's outputs, in the order of `models.channels`."""
        assert self.model is not None
        seen = NetworkInput(
            self.frame,
            self.context,
            list(self.study.images),
            self.study.modality,
            float(np.linalg.norm(self.frame.basis[0] @ self.study.grid.affine[:3, :3])),
            np.array([axis.ends for axis in self.axes]),
            self.accepted.log_odds if self.accepted else None,
            self.seed_cells if self.seeds else None,
            self.previous,
        )
        return self.model(seen.blocks())

    @cached_property
    def marked(self) -> Mask | None:
        """The voxels that strokes and drawn slices make lesion. None if there are none."""
        if self.seeds is None:
            return None
        return (self.seeds.inside | on_slices(self.drawn or self.seeds.inside, self.seeds.slices)) or None

    def within_scan(self, log_odds: Tensor) -> Tensor:
        """Past the scan's edge the images repeat its last voxels, and a lesion there would never end."""
        return log_odds if self._beyond is None else torch.where(self._beyond, -CERTAIN, log_odds)

    @cached_property
    def _beyond(self) -> Tensor | None:
        # Two cells of slack leave the scan's outermost voxels with lesion on both sides to interpolate.
        return beyond(self.study.grid, self.frame.grid, slack_cells=2)

    def images_at(self, points: np.ndarray) -> Tensor:
        """The contrasts at (n, 3) points in RAS millimetres."""
        return values_at(self.images, tensor_of(self.frame.local(points)))

    def _cells_of(self, stroke: Mask) -> Tensor:
        """A stroke's cover of the cells. One finer than a cube's cells still marks those it crosses."""
        cover = sample_mask(stroke, self.frame.grid)
        if stroke and not self.frame.flat and self.frame.cell_mm > stroke.grid.spacing.min():
            touched = Mask.at(self.frame.grid, stroke.points(per_side=64)).full()
            cover = torch.maximum(cover, 0.6 * torch.from_numpy(touched))
        return cover
