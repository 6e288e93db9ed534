"""What the classifier gives back: a contour on one plane, or a lesion in 3D."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from napari_sambas.core.cached import cached_property
from napari_sambas.core.flags import flags_of
from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.measures import Measures, measure
from napari_sambas.core.mesh import Mesh, fit_mesh
from napari_sambas.core.request import Request
from napari_sambas.core.study import Study
from napari_sambas.core.uptake import Uptake, uptake_of
from napari_sambas.core.volume import Volume


@dataclass(frozen=True, eq=False)
class Outline:
    """The contour of a lesion on one slice, as `outline` gives it.

    Examples
    --------
    >>> sambas.outline(study, axis).contours[0].shape[1]
    3
    """

    contours: list[np.ndarray]
    """Closed (n, 3) polygons in RAS millimetres; the last point repeats the first."""
    snapped: bool = False
    """Whether it is the edge of a finding of the brain analysis."""


@dataclass(frozen=True, eq=False)
class Lesion:
    """A lesion in 3D, as `segment` gives it.

    Examples
    --------
    >>> lesion = sambas.segment(study, [axis])
    >>> lesion.measures.long_axis_mm >= lesion.measures.short_axis_mm
    True
    >>> lesion.save("mask.nii.gz")
    """

    study: Study
    request: Request
    """The axes, edits and options that gave it."""
    mask: Mask
    """Its voxels on the study's grid. ``mask.full()`` is an array of the scan's shape."""
    expected_dice: float
    """The model's own estimate of the mask's Dice with the true lesion, from 0 to 1."""
    snapped: bool = False
    """Whether its axis snapped to a finding of the brain analysis."""

    @cached_property
    def measures(self) -> Measures:
        """Its volume in mL and its diameters in mm, all of the mask."""
        return measure(self.mask)

    @cached_property
    def uptake(self) -> Uptake:
        """SUVmax, SUVpeak, SUVmean and total lesion glycolysis; each None without a PET in SUV."""
        return uptake_of(self.study, self.mask)

    @cached_property
    def flags(self) -> tuple[str, ...]:
        """Reasons to doubt the lesion's measures; none for a plain lesion."""
        return flags_of(self.study, self.mask, self.request, self.expected_dice)

    @cached_property
    def mesh(self) -> Mesh:
        """Its smooth, closed surface in RAS millimetres."""
        return fit_mesh(self.mask)

    def save(self, path: str | Path) -> None:
        """Write the mask as NIfTI, NRRD or MHA, 1 inside, on the reference image's own grid."""
        self.study.source.save(label_volume(self.study.grid, [self.mask]), path, mark="lesions")


def label_volume(grid: Grid, masks: Iterable[Mask], numbers: Iterable[int] | None = None) -> Volume:
    """The masks with these numbers, or numbered from 1. Where they overlap, the earlier keeps the voxel."""
    numbered = list(zip(numbers or count(1), masks, strict=False))
    labels = np.zeros(grid.shape, np.min_scalar_type(max((label for label, _ in numbered), default=0)))
    for label, mask in reversed(numbered):
        labels[mask.box][mask.voxels] = label
    return Volume(labels, grid)
