import numpy as np
import pytest
from scipy import ndimage

from napari_sambas.imaging.morphology import dilated


@pytest.mark.parametrize("width", [1, 8, 13, 33])
def test_growing_is_dilation_by_a_cross_and_a_cube_in_turn(width):
    voxels = expected = np.random.default_rng(width).random((width, 21, 17)).T > 0.995
    for steps, connectivity in enumerate((1, 3, 1, 1, 3), start=1):
        expected = ndimage.binary_dilation(expected, ndimage.generate_binary_structure(3, connectivity))
        assert np.array_equal(dilated(voxels, steps), expected)
