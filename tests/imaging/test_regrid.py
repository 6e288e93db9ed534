import numpy as np
import pytest
from phantoms import centred_grid
from scipy.spatial.transform import Rotation

from napari_sambas.core.volume import Volume
from napari_sambas.imaging.regrid import centres, isotropic, regrid, shrunk, values_at, values_on


def ramp(grid):
    return Volume(grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1)) @ (1, -2, 3) + 500, grid)


@pytest.mark.parametrize("seed", range(8))
def test_a_ramp_keeps_its_place_on_any_grid(seed):
    random = np.random.default_rng(seed)
    source = centred_grid((70, 64, 60), random.uniform(0.8, 3, 3), Rotation.random(rng=random).as_matrix())
    target = centred_grid((5, 6, 7), random.uniform(0.5, 3, 3), Rotation.random(rng=random).as_matrix())
    assert np.allclose(regrid(ramp(source), target).array, ramp(target).array, atol=2)
    small = shrunk(ramp(source), 4)
    assert np.allclose(small.array, ramp(small.grid).array, atol=0.01)
    assert np.allclose(values_on(small, target), values_at(small, centres(target)), atol=0.01)


def test_a_long_scan_is_shrunk_to_the_means_of_its_blocks():
    values = np.random.default_rng(0).integers(-1000, 3000, (50, 256, 259), np.int16)
    means = values[:48, :255, :258].reshape(16, 3, 85, 3, 86, 3).mean(axis=(1, 3, 5))
    assert np.allclose(shrunk(Volume(values, centred_grid(values.shape)), 3).array, means, atol=0.01)


def test_a_shift_by_whole_voxels_copies_and_fills_with_zeros():
    grid = centred_grid((6, 7, 8))
    wider = regrid(Volume(np.full(grid.shape, 4, np.uint8), grid), centred_grid((10, 7, 4)), nearest=True)
    assert wider.array.dtype == np.uint8
    assert wider.array[:, 0, 0].tolist() == [0, 0, 4, 4, 4, 4, 4, 4, 0, 0]


def test_thick_slices_average_the_thin_ones():
    grid = centred_grid((40, 8, 8))
    stripes = np.broadcast_to((np.arange(40) % 2)[:, None, None], grid.shape)
    thick = regrid(Volume(stripes, grid), centred_grid((5, 8, 8), (4, 1, 1)))
    assert np.allclose(thick.array, 0.5)


def test_an_isotropic_grid_covers_the_same_extent():
    grid = centred_grid((10, 40, 30), (5, 0.5, 1), Rotation.random(rng=0).as_matrix())
    assert np.allclose(isotropic(grid, 1).corners, grid.corners)
