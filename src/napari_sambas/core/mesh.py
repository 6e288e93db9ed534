"""A smooth surface around a mask (SAMBAS section 2.5)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy
from skimage.measure import marching_cubes

from napari_sambas.core.mask import Mask

LONGEST_SIDE_CELLS = 96
SPRING_STEPS = 12
ANCHOR_STIFFNESS = 0.08


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray
    """(n, 3), in RAS millimetres."""
    faces: np.ndarray
    """(m, 3) vertex numbers, anticlockwise seen from outside."""

    @property
    def volume_ml(self) -> float:
        a, b, c = np.moveaxis(self.vertices[self.faces], 1, 0)
        return float(np.sum(a * np.cross(b, c))) / 6000


def fit_mesh(mask: Mask) -> Mesh:
    """Vertices on the mask's edge, relaxed by springs to their neighbours, enclosing the mask's volume."""
    if not mask:
        return Mesh(np.zeros((0, 3)), np.zeros((0, 3), int))
    return _inflated(_relaxed(_voxel_surface(mask)), mask.volume_ml)


def _voxel_surface(mask: Mask) -> Mesh:
    # Large masks are thinned so that the mesh stays light, unless they are too wispy to survive it.
    thinning = tuple(slice(None, None, -(-side // LONGEST_SIDE_CELLS)) for side in mask.voxels.shape)
    if not mask.voxels[thinning].any():
        thinning = (slice(None),) * 3
    # At exactly one half, voxels that meet along an edge leave the surface ambiguous and open.
    vertices, faces, *_ = marching_cubes(np.pad(mask.voxels[thinning], 1).astype(np.float32), 0.499)
    mesh = Mesh(mask.grid.crop(mask.box).crop(thinning).to_world(vertices - 1), faces)
    return mesh if mesh.volume_ml > 0 else Mesh(mesh.vertices, faces[:, ::-1])


def _relaxed(mesh: Mesh) -> Mesh:
    count = len(mesh.vertices)
    edges = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    springs = scipy.sparse.csr_array((np.ones(mesh.faces.size), edges), shape=(count, count))
    pull = scipy.sparse.diags_array(1 / springs.sum(axis=1)) @ springs
    vertices = mesh.vertices
    for _ in range(SPRING_STEPS):
        relaxed = vertices + 0.6 * (pull @ vertices - vertices)
        vertices = relaxed + ANCHOR_STIFFNESS * (mesh.vertices - vertices)
    return Mesh(vertices, mesh.faces)


def _inflated(mesh: Mesh, volume_ml: float) -> Mesh:
    """Springs shrink a surface; Newton steps along the normals give the volume back."""
    for _ in range(8):
        missing_ml = volume_ml - mesh.volume_ml
        if abs(missing_ml) < 1e-4 * volume_ml:
            break
        a, b, c = np.moveaxis(mesh.vertices[mesh.faces], 1, 0)
        shares = np.repeat(np.cross(b - a, c - a) / 6, 3, axis=0)
        gradient = np.stack([np.bincount(mesh.faces.ravel(), share) for share in shares.T], axis=1)
        areas = np.linalg.norm(gradient, axis=1, keepdims=True)
        depth_mm = min(1000 * missing_ml / areas.sum(), 0.3 * np.cbrt(1000 * volume_ml))
        mesh = Mesh(mesh.vertices + depth_mm * gradient / np.maximum(areas, 1e-12), mesh.faces)
    return mesh
