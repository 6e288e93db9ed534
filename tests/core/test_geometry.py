"""Properties of grids, volumes, masks and strokes, on seeded random geometry."""

from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from napari_sambas import InputError, Stroke
from napari_sambas.core.contour import on_slices
from napari_sambas.core.grid import PLANES, Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.volume import Volume


def test_indices_return_from_the_world(grid, rng):
    indices = rng.uniform(-5, 30, (20, 3))
    assert np.allclose(grid.to_index(grid.to_world(indices)), indices)
    assert grid.voxel_volume_mm3 == pytest.approx(grid.spacing.prod())


def test_a_grid_ends_at_its_voxels_outer_faces(grid):
    inwards = 1e-6 * (grid.corners.mean(axis=0) - grid.corners)
    assert grid.contains(grid.corners + inwards).all()
    assert not grid.contains(grid.corners - inwards).any()


def test_a_crop_keeps_its_voxels_in_place(grid, centres, rng):
    box = tuple(slice(rng.integers(5), rng.integers(8, 40), rng.integers(1, 4)) for _ in range(3))
    part = grid.crop(box)
    assert np.allclose(part.to_world(np.moveaxis(np.indices(part.shape), 0, -1)), centres[box])


def test_a_box_holds_every_voxel_within_the_margin(grid, centres, rng):
    point = grid.to_world(rng.uniform(0, 16, 3))
    near = np.linalg.norm(centres - point, axis=-1) <= 6
    assert near[grid.box_around(point, 6)].sum() == near.sum() > 0


def test_normals_are_square_to_the_slices_of_a_sheared_grid(grid):
    sheared = Grid(grid.shape, grid.affine @ (np.eye(4) + np.diag([0.3, 0.2, 0], k=1)))
    for across, plane in enumerate(PLANES):
        assert np.allclose(sheared.normal(plane) @ np.delete(sheared.affine[:3, :3], across, axis=1), 0)


@pytest.mark.parametrize("affine", [np.diag([1, 0, 1, 1]), np.full((4, 4), np.nan)])
def test_a_grid_without_size_is_refused(affine):
    with pytest.raises(InputError, match="geometry"):
        Grid((2, 3, 4), affine)


def test_every_storage_order_reads_alike_and_is_restored(grid):
    numbered = np.arange(np.prod(grid.shape), dtype=np.int32).reshape(grid.shape)
    expected = Volume(numbered, grid).in_reading_order()
    assert nib.aff2axcodes(expected.grid.affine) == ("S", "P", "L")
    for order, flips in product(permutations(range(3)), product([1, -1], repeat=3)):
        turn = np.column_stack([order, flips])
        array = nib.apply_orientation(numbered, turn)
        stored = Grid(array.shape, grid.affine @ nib.orientations.inv_ornt_aff(turn, grid.shape))
        read = Volume(array, stored).in_reading_order()
        assert np.array_equal(read.array, expected.array) and read.grid.matches(expected.grid)
        restored = read.stored_as(stored)
        assert np.array_equal(restored.array, array) and restored.grid.matches(stored)


def test_masks_combine_as_their_arrays_do(grid, speckle):
    arrays = [speckle(), speckle(), np.zeros(grid.shape, bool)]
    for a, b in product(arrays, repeat=2):
        first, second = Mask.of(grid, a), Mask.of(grid, b)
        for mask, expected in [(first | second, a | b), (first & second, a & b), (first - second, a & ~b)]:
            assert np.array_equal(mask.full(), expected)
            assert bool(mask) == expected.any()
            assert mask.voxels.shape == Mask.of(grid, expected).voxels.shape


def test_a_mask_is_found_again_from_its_points(grid, speckle):
    voxels = speckle()
    assert np.array_equal(Mask.at(grid, Mask.of(grid, voxels).points()).full(), voxels)


def test_a_mask_reads_as_empty_past_its_grid(grid, speckle):
    voxels = speckle()
    assert np.array_equal(
        Mask.of(grid, voxels).within(tuple(slice(-2, n + 2) for n in grid.shape)), np.pad(voxels, 2)
    )


def test_a_stroke_is_round_in_millimetres(grid, centres, rng):
    points = grid.to_world(rng.uniform(-2, 18, (3, 3)))
    path = np.linspace(points[:-1], points[1:], 150).reshape(-1, 3)
    distance = np.linalg.norm(centres[..., None, :] - path, axis=-1).min(axis=-1)
    covered = Stroke(points, 4.0).voxels(grid).full()
    assert covered[distance < 4].all()
    assert not covered[distance > 4.02].any()


def test_a_stroke_finer_than_a_voxel_marks_the_voxel_it_is_in(grid):
    covered = Stroke([grid.to_world([3.4, 5.3, 6.6])], 0.01).voxels(grid)
    assert np.argwhere(covered.full()).tolist() == [[3, 5, 7]]


@pytest.mark.parametrize("seed", range(20))
def test_pieces_slices_and_boxes_of_a_mask_are_those_of_its_array(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 14, 3)
    voxels = rng.random(shape) < rng.choice([0.02, 0.08, 0.15, 0.5])
    mask = Mask.of(Grid(tuple(shape), np.eye(4)), voxels)
    assert mask.piece_count == ndimage.label(voxels, np.ones((3, 3, 3)))[1]
    for _ in range(10):
        starts, steps = rng.integers(-5, 12, 3), rng.integers(1, 4, 3)
        stops = starts + rng.integers(0, 12, 3)
        expected = np.pad(voxels, (5, 25))[*map(slice, starts + 5, stops + 5, steps)]
        assert np.array_equal(mask.within(tuple(map(slice, starts, stops, steps))), expected)
        slices = [(across, rng.integers(shape[across])) for across in rng.integers(3, size=rng.integers(4))]
        on_any = sum((np.indices(shape)[across] == at for across, at in slices), np.zeros(shape)) > 0
        assert np.array_equal(on_slices(mask, slices).full(), voxels & on_any)
