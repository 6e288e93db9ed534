"""Scout planes: wide, coarse views that tell how far the lesion extends where no axis says so."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from skimage.measure import find_contours
from torch import Tensor

from napari_sambas.core.cached import cached_property
from napari_sambas.core.grid import PLANES, Grid, Plane
from napari_sambas.core.pieces import pieces_with
from napari_sambas.imaging.morphology import holes_filled
from napari_sambas.segmentation.evidence import Evidence
from napari_sambas.segmentation.resample import sample
from napari_sambas.segmentation.terms.features import two_classes
from napari_sambas.segmentation.terms.lattice import blurred, coordinates, thinned
from napari_sambas.segmentation.terms.paper.mixtures import Mixtures

CELLS = 64
SIDE_PER_LENGTH = 4.0
SURROUNDINGS_FROM_LENGTHS = 0.6
DARKER_BY_HU = 100
ROUNDNESS = 0.94
"""A piece is the whole lesion only if it has this Dice with its own ellipse."""
CLEAR_RATIO = 2.0
"""The log-likelihood ratio by which its rim must be background."""


@dataclass(frozen=True, eq=False)
class Scout:
    """The scan's own slice through a point, seen in a square of a few times the lesion's length."""

    grid: Grid
    images: Tensor

    @classmethod
    def through(cls, centre: np.ndarray, plane: Plane, length_mm: float, evidence: Evidence) -> Scout:
        scan = evidence.study.grid
        normal, row = scan.normal(plane), scan.affine[:3, (PLANES.index(plane) + 1) % 3]
        row = row / np.linalg.norm(row)
        steps = np.array([normal, row, np.cross(normal, row)]).T * SIDE_PER_LENGTH * length_mm / CELLS
        grid = Grid.around(centre, steps, (1, CELLS, CELLS))
        images = sample(list(evidence.study.images.values()), grid)
        return cls(grid, without_far_air(images, evidence))

    @cached_property
    def surroundings(self) -> Tensor:
        """(contrasts, n) samples from beyond the lesion's likely reach."""
        _, rows, columns = coordinates(self.grid.shape)
        far = torch.hypot(rows, columns) > SURROUNDINGS_FROM_LENGTHS / SIDE_PER_LENGTH
        return thinned(self.images)[:, thinned(far)]

    def clear_outline(self, mixtures: Mixtures, inner: np.ndarray) -> np.ndarray | None:
        """Points around the piece that holds the ``inner`` ones, if it is round and stands out all round."""
        ratio = blurred(mixtures.log_ratio(self.images), 0.7)[0].numpy()
        seeds = np.zeros(ratio.shape, bool)
        seeds[tuple(np.rint(self.grid.to_index(inner)[:, 1:]).astype(int).clip(0, CELLS - 1).T)] = True
        piece = pieces_with(ratio > 0, seeds, structure=None)
        if piece.sum() < 9 or piece.sum() > piece[1:-1, 1:-1].sum():
            return None
        piece = holes_filled(piece, None)
        near = ndimage.binary_dilation(piece)
        rim = ndimage.binary_dilation(near, iterations=2) & ~near
        if _roundness(piece) < ROUNDNESS or ratio[rim].mean() > -CLEAR_RATIO:
            return None
        outline = max(find_contours(np.where(piece, 1, -1) * np.abs(ratio), 0), key=len)
        return self.grid.to_world(np.insert(outline, 0, 0, axis=1))


def without_far_air(images: Tensor, evidence: Evidence) -> Tensor:
    """CT with nothing much darker than the axis meets. Beside air's edge, soft tissue's would seem faint."""
    if evidence.study.modality != "CT" or not evidence.axes:
        return images
    axis = evidence.axes[0]
    start, end = axis.midpoint + 1.25 * (axis.ends - axis.midpoint)
    met = evidence.images_at(np.linspace(start, end, CELLS))
    return images.maximum(met.min() - DARKER_BY_HU)


def _roundness(piece: np.ndarray) -> float:
    """The Dice of a piece with the ellipse that has its moments."""
    cells = np.argwhere(piece)
    covariance = np.cov(cells.T) + np.eye(2) / 12
    offsets = cells - cells.mean(axis=0)
    within = np.count_nonzero((offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1) <= 4)
    return 2 * within / (len(cells) + 4 * np.pi * np.sqrt(np.linalg.det(covariance)))


def mixtures_of(lesion: Tensor, past_marks: Tensor, scouts: list[Scout]) -> Mixtures:
    """Mixtures of (contrasts, n) samples: the lesion, against what is past its marks and in the scouts."""
    background = torch.cat([past_marks, *(scout.surroundings for scout in scouts)], dim=1)
    samples, weights = two_classes(lesion, background)
    # However few they are, the samples past the marks weigh as much as the rest.
    weights[1, lesion.shape[1] :][: past_marks.shape[1]] = background.shape[1] / max(past_marks.shape[1], 1)
    return Mixtures.fit(samples, *weights)
