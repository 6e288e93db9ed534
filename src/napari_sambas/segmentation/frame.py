"""The cube, or square, around a lesion in which all work is done.

A frame has the same number of cells whatever its size in millimetres. So the cost depends on neither the scan
nor the lesion, small lesions are super-sampled, and nothing downstream meets anisotropy.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_sambas.core.axis import Axis
from napari_sambas.core.grid import Grid
from napari_sambas.models.channels import CONTEXT_SLICES

CUBE_CELLS = 48
SQUARE_CELLS = 96
CONTEXT_STEP_CELLS = 4

SIDE_PER_AXIS_LENGTH = 1.8
SIDE_PER_EXTENT = 1.2
SMALLEST_SIDE_VOXELS = 8


@dataclass(frozen=True, eq=False)
class Frame:
    centre: np.ndarray
    basis: np.ndarray
    """Unit vectors as rows: out of the drawn plane, across the long axis, along it."""
    side_mm: float
    flat: bool = False
    """A square on the drawn plane, one cell thick, in place of the cube."""
    cube_cells: int = CUBE_CELLS

    @classmethod
    def along(cls, ends: np.ndarray, normal: np.ndarray, flat: bool = False) -> Frame:
        """The frame of a line on the plane with this unit normal."""
        across = _cross(ends[1] - ends[0], normal)
        across /= math.hypot(*across)
        side_mm = SIDE_PER_AXIS_LENGTH * math.dist(*ends)
        return cls((ends[0] + ends[1]) / 2, np.array([normal, across, _cross(normal, across)]), side_mm, flat)

    @classmethod
    def of_axes(cls, axes: Sequence[Axis], scan: Grid, flat: bool = False) -> Frame:
        """The first axis' frame, grown to hold the others and a few of the scan's voxels."""
        frame = cls.along(axes[0].ends, scan.normal(axes[0].plane), flat)
        frame = replace(frame, side_mm=max(frame.side_mm, SMALLEST_SIDE_VOXELS * scan.spacing.min()))
        return frame.holding(np.concatenate([axis.ends for axis in axes]))

    @classmethod
    def about(cls, points: np.ndarray, scan: Grid, smallest_side_mm: float) -> Frame:
        """A cube square to the scan's axial slices, for a lesion that has no axis."""
        row = scan.affine[:3, 2]
        basis = cls.along(np.array([-row, row]), scan.normal("axial")).basis
        local = points @ basis.T
        centre = (local.min(axis=0) + local.max(axis=0)) / 2 @ basis
        return cls(centre, basis, max(smallest_side_mm, 1.5 * float(np.ptp(local, axis=0).max())))

    @property
    def cells(self) -> int:
        return SQUARE_CELLS if self.flat else self.cube_cells

    @property
    def cell_mm(self) -> float:
        return self.side_mm / self.cells

    @cached_property
    def grid(self) -> Grid:
        """The lattice that is classified. The centre is the cell at half of each side."""
        return self._lattice(1 if self.flat else self.cells, self.cell_mm)

    @cached_property
    def context(self) -> Grid:
        """The lattice on which images are sampled: a square also sees slices above and below it."""
        return self._lattice(CONTEXT_SLICES, CONTEXT_STEP_CELLS * self.cell_mm) if self.flat else self.grid

    def local(self, points: np.ndarray) -> np.ndarray:
        """Positions along the basis, from the centre, in sides: the frame spans -0.5 to 0.5."""
        return (points - self.centre) @ self.basis.T / self.side_mm

    def holding(self, points: np.ndarray) -> Frame:
        """The frame, grown about its centre until the points are clear of its edge."""
        reach = np.abs(self.local(points)[:, 1 if self.flat else 0 :]).max()
        return self.grown(max(1.0, 2 * SIDE_PER_EXTENT * float(reach)))

    def grown(self, factor: float) -> Frame:
        return replace(self, side_mm=self.side_mm * factor)

    def _lattice(self, depth: int, depth_step_mm: float) -> Grid:
        steps = self.basis.T * [depth_step_mm, self.cell_mm, self.cell_mm]
        return Grid.around(self.centre, steps, (depth, self.cells, self.cells))


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`np.cross` spends twenty times as long on its checks."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])
