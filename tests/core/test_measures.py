"""Lengths, volumes and meshes of masks whose answers are known."""

from collections import Counter
from dataclasses import astuple

import numpy as np
import pytest
from phantoms import centred_grid, ellipsoid
from scipy import ndimage
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from napari_sambas.core.axis import Axis, long_and_short
from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.measures import chords, measure
from napari_sambas.core.mesh import fit_mesh
from napari_sambas.core.volume import Volume


def mask_of(voxels, grid):
    volume = Volume(voxels, grid).in_reading_order()
    return Mask.of(volume.grid, volume.array)


def exact_mask(rng, sides, spacing=(0.7, 0.7, 0.7), angle=0.0):
    """An ellipsoid with these diameters along x, y and z, turned about z, anywhere among the voxels."""
    reach = np.array([max(sides[:2]), max(sides[:2]), sides[2]])
    grid = centred_grid((reach / spacing + 5).astype(int), spacing)
    turn = Rotation.from_euler("z", angle, degrees=True).as_matrix()
    return mask_of(ellipsoid(grid, np.divide(sides, 2), rng.uniform(-0.5, 0.5, 3) * spacing, turn), grid)


def test_lengths_are_within_a_voxel_of_the_farthest_centres_of_one_piece(grid, speckle):
    voxels = speckle()
    measures = measure(Mask.of(grid, voxels), "axial")
    in_slice = np.ones((3, 3, 3)) * [[[0]], [[1]], [[0]]]
    for length, joined in (measures.long_axis_mm, in_slice), (measures.diameter_3d_mm, np.ones((3, 3, 3))):
        numbered, count = ndimage.label(voxels, joined)
        pieces = (grid.to_world(np.argwhere(numbered == number + 1)) for number in range(count))
        farthest = max(pdist(piece).max(initial=0) for piece in pieces)
        assert farthest - 1e-6 <= length <= farthest + 1.35 * grid.spacing.max()
    assert 0 < measures.short_axis_mm <= measures.long_axis_mm + 1e-6 <= measures.diameter_3d_mm + 2e-6


@pytest.mark.parametrize(
    ("long", "short", "angle"),
    [(6, 6, 0), (9.5, 9.5, 0), (10, 10, 0), (20, 20, 0), (12, 8, 0), (12, 8, 20), (26, 11, 45), (26, 11, 70)],
)
def test_diameters_have_no_bias_from_the_voxels(long, short, angle):
    rng = np.random.default_rng(0)
    found = [astuple(measure(exact_mask(rng, (long, short, short), angle=angle)))[1:] for _ in range(24)]
    assert np.mean(found, axis=0) == pytest.approx((long, short, long), abs=0.2)


@pytest.mark.parametrize("seed", range(8))
def test_a_far_piece_changes_no_diameter(seed):
    rng, grid = np.random.default_rng(seed), centred_grid((90, 90, 30), (0.8, 0.8, 2.0))
    turn = Rotation.random(random_state=seed).as_matrix()
    lesion = ellipsoid(grid, rng.uniform(5, 11, 3), rotation=turn)
    angle, height = rng.uniform(0, 2 * np.pi), rng.choice([0, rng.uniform(-20, 20)])
    far = ellipsoid(grid, rng.uniform(1.5, 3), (25 * np.cos(angle), 25 * np.sin(angle), height))
    alone, both = measure(mask_of(lesion, grid)), measure(mask_of(lesion | far, grid))
    assert both.volume_ml > alone.volume_ml
    assert astuple(both)[1:] == pytest.approx(astuple(alone)[1:], abs=1e-6)


def test_a_long_axis_does_not_span_two_arms_that_join_on_another_slice():
    grid = centred_grid((70, 30, 40))
    arms = ellipsoid(grid, (5, 5, 14), (-8, 0, 0)) | ellipsoid(grid, (7, 7, 14), (15, 0, 0))
    bridge = np.zeros(grid.shape, bool)
    for step in range(24):  # It climbs, so that no slice holds much of it.
        bridge[27 + step, 15, 8 + step] = True
    mask = mask_of(arms | bridge, grid)
    assert mask.piece_count == 1
    assert measure(mask).long_axis_mm == pytest.approx(14, abs=1.5)
    assert measure(mask).diameter_3d_mm > 35


@pytest.mark.parametrize(
    ("spacing", "plane", "long"),
    [
        ((4, 0.6, 0.6), "sagittal", 40),
        ((0.6, 4, 0.6), "coronal", 40),
        ((0.6, 0.6, 4), "axial", 16),
        ((1.2, 1, 1), "axial", 16),
    ],
)
def test_axes_lie_in_the_plane_of_thick_slices(spacing, plane, long):
    grid = centred_grid((np.array([24, 24, 48]) / spacing).astype(int), spacing)
    mask = mask_of(ellipsoid(grid, (8, 8, 20)), grid)
    assert mask.grid.plane == plane
    assert astuple(measure(mask))[1:3] == pytest.approx((long, 16), abs=0.7)
    assert np.ptp(np.concatenate(chords(mask)) @ mask.grid.normal(plane)) < 1e-6
    assert measure(mask, "axial").long_axis_mm < 20


def test_a_short_axis_is_drawn_across_the_long_one_on_its_slice():
    grid = mask_of(np.ones((9, 9, 9), bool), centred_grid((9, 9, 9))).grid
    long, across = Axis((-9, 0, 0), (9, 0, 0)), Axis((0, -5, 0), (1, 5, 0))
    next_slice, again = Axis((0, -5, 1), (0, 5, 1)), Axis((-8, 1, 0), (8, 2, 0))
    assert long_and_short([long, next_slice, again], grid) == (long,)
    assert long_and_short([long, next_slice, again, across], grid) == (long, across)
    assert long_and_short([across, long], grid) == (long, across)


def test_a_turned_ellipse_on_oblong_pixels(rng):
    grid = centred_grid((80, 40, 30), (0.5, 1.0, 2.0))
    turn = Rotation.from_euler("z", rng.uniform(0, 180), degrees=True).as_matrix()
    mask = mask_of(ellipsoid(grid, (15, 10, 25), rotation=turn), grid)
    assert astuple(measure(mask))[1:3] == pytest.approx((30, 20), abs=1)
    assert measure(mask).diameter_3d_mm == pytest.approx(50, abs=1.5)
    long, short = (end - start for start, end in chords(mask))
    assert (long @ short, long[2], short[2]) == pytest.approx((0, 0, 0), abs=1e-6)


def test_volume_is_in_millilitres():
    grid = Grid((10, 10, 10), np.diag([0.5, 0.5, 2, 1]))
    assert measure(mask_of(np.ones(grid.shape, bool), grid)).volume_ml == pytest.approx(0.5)


def test_one_voxel_and_none():
    grid = Grid((1, 1, 1), np.diag([0.5, 1, 3, 1]))
    assert astuple(measure(mask_of(np.ones(grid.shape, bool), grid))) == pytest.approx((0.0015, 1, 0.5, 3))
    assert astuple(measure(Mask.empty(grid))) == (0, 0, 0, 0)
    assert not len(fit_mesh(Mask.empty(grid)).faces)


def test_a_mesh_is_closed_and_keeps_the_volume(grid, speckle):
    mask = Mask.of(grid, speckle())
    mesh = fit_mesh(mask)
    edges = Counter(zip(mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel(), strict=True))
    assert all(edges[end, start] == count for (start, end), count in edges.items())
    assert mesh.volume_ml == pytest.approx(mask.volume_ml, rel=0.01)


@pytest.mark.parametrize(
    ("spacing", "tolerance_mm"), [((1, 1, 1), 0.4), ((0.7, 0.7, 3), 1.2), ((0.3, 0.3, 0.3), 0.5)]
)
def test_a_spheres_mesh_lies_on_the_sphere(spacing, tolerance_mm):
    grid = centred_grid(np.ceil(36 / np.array(spacing)).astype(int), spacing)
    radii = np.linalg.norm(fit_mesh(mask_of(ellipsoid(grid, 16), grid)).vertices, axis=1)
    assert np.abs(radii - 16).max() < tolerance_mm


@pytest.mark.parametrize("share", [0.05, 0.15, 0.3, 1])
def test_pieces_are_those_that_scipy_labels(share):
    rng = np.random.default_rng(0)
    for _ in range(20):
        voxels = rng.random(rng.integers(1, 9, 3)) < share
        mask = Mask.of(Grid(voxels.shape, np.eye(4)), voxels)
        assert mask.piece_count == len(mask.pieces()) == ndimage.label(voxels, np.ones((3, 3, 3)))[1]
        assert sum(piece.count for piece in mask.pieces()) == mask.count
