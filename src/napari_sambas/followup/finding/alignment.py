"""Registration of a later scan to an earlier one, rigid and then deformable, and a verdict on it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage

from napari_sambas.core.study import Study
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.deformation import Deformation, deformation
from napari_sambas.imaging.morphology import holes_filled
from napari_sambas.imaging.registration import SAME_PLACE, Level
from napari_sambas.imaging.regrid import centres, isotropic, moved, regrid, shrunk, values_at

LEAST_AGREEMENT = 0.6
"""Between what two patients reach and what two scans of one do; the follow-up benchmarks print both."""

_CELLS_ACROSS = (24, 48, 80)
_STARTS_KEPT = 3
_FINEST_DEFORMATION_MM = 3.0


@dataclass(frozen=True, eq=False)
class Alignment:
    pose: np.ndarray
    """Rigid, from a position in the earlier scan to the same anatomy in the later one."""
    agreement: float
    """How well the edges of the two line up in the end: 0 by chance, 1 in a copy."""
    deformation: Deformation = field(default_factory=Deformation)
    """What the pose leaves, in the earlier scan's space."""

    @property
    def is_poor(self) -> bool:
        return self.agreement < LEAST_AGREEMENT

    def pose_near(self, points: np.ndarray) -> np.ndarray:
        """The rigid pose that suits the (n, 3) points of the earlier scan."""
        return self.pose @ from_matvec(np.eye(3), self.deformation.at(points).mean(axis=0))


def shared_images(earlier: Study, later: Study) -> list[tuple[Volume, Volume]]:
    """The contrasts that both have, or else their reference images."""
    shared = [(image, later.images[name]) for name, image in earlier.images.items() if name in later.images]
    return shared or [(earlier.reference, later.reference)]


def align(earlier: Study, later: Study, between_steps: Callable[[], object] = lambda: None) -> Alignment:
    """Register the later scan to the earlier. ``between_steps`` may raise to cancel."""
    fixed, moving = shared_images(earlier, later)[0]
    side_mm = min(np.cbrt(np.prod(each.grid.shape) * each.grid.voxel_volume_mm3) for each in (fixed, moving))
    sizes = [max(side_mm / cells, fixed.grid.spacing.min()) for cells in _CELLS_ACROSS]
    fixed, moving = _small(fixed, sizes[-1], earlier), _small(moving, sizes[-1], later)
    levels = [Level(moving, fixed, size) for size in sizes]
    if not all(level.is_usable for level in levels):
        return Alignment(SAME_PLACE, 0.0)
    between_steps()
    coarse = levels[0]
    # Two body scans seldom cover the same length, so their middles may be far apart along it.
    reach = max(np.ptp(each.grid.corners[:, 2]) for each in (fixed, moving)) / 2
    slid = [from_matvec(np.eye(3), [0, 0, z]) @ coarse.centred for z in np.arange(-reach, reach, sizes[0])]
    starts = sorted([SAME_PLACE, coarse.centred, *slid], key=coarse.agreement)[-_STARTS_KEPT:]
    pose = levels[1].best_of([coarse.refined(start) for start in starts])
    for level in levels[1:]:
        between_steps()
        pose = level.best_of([pose, level.refined(pose)])
    moving = moved(moving, np.linalg.inv(pose))
    cells = np.multiply(sizes, max(1, _FINEST_DEFORMATION_MM / sizes[-1])).tolist()
    # Between different contrasts the deformation can mislead, and then agrees less than none.
    tries = (Deformation(), deformation(moving, fixed, cells, between_steps))
    return max(
        (Alignment(pose, _edge_agreement(fixed, moving, each, sizes[-1]), each) for each in tries),
        key=lambda each: each.agreement,
    )


def _small(image: Volume, size_mm: float, study: Study) -> Volume:
    small = shrunk(image, size_mm)
    # Scanners fill the corners outside their field with values far below air, and metal lies far above bone.
    return Volume(small.array.clip(-1000, 600), small.grid) if study.modality == "CT" else small


def _edge_agreement(fixed: Volume, moving: Volume, bent: Deformation, size_mm: float) -> float:
    """How parallel the gradients are inside the body, whatever their sign, so that contrasts may differ.

    The outline is left out, since any two heads share it.
    """
    grid = isotropic(fixed.grid, size_mm)
    points = centres(grid) + bent.on(grid)
    images = [regrid(fixed, grid, fill=fixed.array.min()).array, values_at(moving, points)]
    images = [image - image.min() for image in images]
    bodies = [holes_filled(image > 0.15 * np.percentile(image, 99), None) for image in images]
    covered = moving.grid.contains(points)
    inside = ndimage.binary_erosion((bodies[0] | bodies[1]) & covered, iterations=2)
    if inside.sum() < 200:
        return 0.0
    # Thick slices blur what lies between them, so both are compared at the coarser resolution.
    sigma = np.maximum(0.7, 0.4 * max(fixed.grid.spacing.max(), moving.grid.spacing.max()) / size_mm)
    a, b = (np.array(np.gradient(ndimage.gaussian_filter(image, sigma)))[:, inside] for image in images)
    strength = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0)
    edges = strength > np.median(strength)
    if not edges.any():
        return 0.0
    squared_cosine = np.mean(((a * b).sum(axis=0)[edges] / strength[edges]) ** 2)
    return float(max(0.0, (3 * squared_cosine - 1) / 2))
