"""Deformable registration, for what a rigid pose leaves: breathing, and organs that fill or shrink."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from napari_sambas.core.grid import Grid
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.regrid import isotropic, regrid, values_at, values_on

_ITERATIONS = (40, 30, 10)
_CONTRAST_CELLS = 2
"""The width of the neighbourhood within which brightness and contrast are evened out."""


@dataclass(frozen=True, eq=False)
class Deformation:
    """From a position in the fixed image to the same anatomy in the moving one."""

    components: tuple[Volume, ...] = ()
    """The displacement along R, A and S in millimetres. With none, nothing moves."""

    def at(self, points: np.ndarray) -> np.ndarray:
        """The displacements of (..., 3) points."""
        if not self.components:
            return np.zeros_like(points)
        return np.stack([values_at(component, points) for component in self.components], axis=-1)

    def on(self, grid: Grid) -> np.ndarray:
        """The displacements of the grid's voxels, as (*shape, 3)."""
        if not self.components:
            return np.zeros((*grid.shape, 3))
        return np.stack([values_on(component, grid) for component in self.components], axis=-1)


def deformation(
    moving: Volume, fixed: Volume, sizes_mm: Sequence[float], between_steps: Callable[[], object]
) -> Deformation:
    """Symmetric demons (Vercauteren et al. 2009) at three cell sizes, from coarse to fine.

    The images must be rigidly aligned already, and have edges of the same sign.
    """
    found, shared = Deformation(), fixed.grid.crop(fixed.grid.box_around(moving.grid.corners))
    for size, iterations in zip(sizes_mm, _ITERATIONS, strict=True):
        between_steps()
        grid = isotropic(shared, size)
        if min(grid.shape) < 4:
            continue
        target = regrid(fixed, grid, fill=fixed.array.min()).array
        source = regrid(moving, grid, fill=np.nan).array
        # Where the moving image ends, equal values exert no force.
        source = np.where(np.isnan(source), target, source)
        # ITK numbers an array's axes backwards.
        start = (found.on(grid) @ grid.inverse[:3, :3].T)[..., ::-1]
        demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
        demons.SetNumberOfIterations(iterations)
        field = demons.Execute(_evened(target), _evened(source), sitk.GetImageFromArray(start, isVector=True))
        shifts = sitk.GetArrayFromImage(field)[..., ::-1] @ grid.affine[:3, :3].T
        found = Deformation(tuple(Volume(each, grid) for each in np.moveaxis(shifts, -1, 0)))
    return found


def _evened(values: np.ndarray) -> sitk.Image:
    """Local z-scores. Demons compares values, which differ with the contrast phase and the MR coil."""
    detail = ndimage.gaussian_filter(values, 0.5)
    detail -= ndimage.gaussian_filter(detail, _CONTRAST_CELLS)
    variance = ndimage.gaussian_filter(detail**2, _CONTRAST_CELLS)
    # The floor keeps the noise of empty air from counting as much as anatomy.
    return sitk.GetImageFromArray(detail / np.sqrt(variance + 0.003 * np.percentile(variance, 95) + 1e-20))
