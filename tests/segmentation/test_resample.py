import numpy as np
import pytest
import torch
from phantoms import centred_grid
from scipy import ndimage
from scipy.spatial.transform import Rotation

from napari_sambas.core.axis import Axis
from napari_sambas.core.grid import PLANES, Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.volume import Volume
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.resample import resample, sample, sample_mask


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("padding", "mode"), [("border", "nearest"), ("zeros", "grid-constant")])
def test_resampling_between_scan_and_frame_is_trilinear_interpolation(seed, padding, mode):
    rng = np.random.default_rng(seed)
    scan = centred_grid((14, 19, 90), rng.uniform(0.5, 3, 3), Rotation.random(rng=rng).as_matrix())
    if seed % 4 == 0:
        scan = Grid(scan.shape, scan.affine @ (np.eye(4) + 0.3 * np.eye(4, k=-1) * [1, 1, 0, 0]))
    plane = PLANES[seed % 3]
    along = 10 * np.cross(scan.normal(plane), rng.normal(size=3))
    axis = Axis.between(np.array([along, -along]) + rng.normal(size=3), plane)
    frame = Frame.of_axes([axis], scan, flat=seed % 2).context
    for source, target in ((scan, frame), (frame, scan)):
        values = rng.normal(size=(2, *source.shape)).astype(np.float32)
        matrix = source.inverse @ target.affine
        expected = [
            ndimage.affine_transform(each, matrix, output_shape=target.shape, order=1, mode=mode)
            for each in values
        ]
        np.testing.assert_allclose(
            resample(torch.from_numpy(values), source, target, padding), expected, atol=5e-3
        )


@pytest.mark.parametrize("radius", [20, 20.5, 21, 21.5, 22])
def test_a_mask_ends_where_it_ends_in_a_frame_that_skips_voxels(radius):
    grid = centred_grid((90, 90, 90))
    box = np.abs(grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))).max(axis=-1) <= radius
    frame = Frame(np.zeros(3), np.eye(3), 200.0)
    cover = sample_mask(Mask.of(grid, box), frame.grid)
    assert float(cover.sum()) * frame.cell_mm**3 == pytest.approx(box.sum(), rel=0.3)


@pytest.mark.parametrize("side_mm", [30.0, 110.0, 200.0])
@pytest.mark.parametrize("dtype", ["u1", ">i2", "u2", "u4", "f2", "f8", "?"])
def test_how_voxels_lie_in_memory_changes_no_sample(dtype, side_mm):
    grid = centred_grid((41, 50, 63))
    voxels = np.random.default_rng(0).integers(0, 3, grid.shape).astype(dtype)
    frame = Frame(np.ones(3), Rotation.from_euler("x", 0.5).as_matrix(), side_mm).grid
    read_only = voxels.copy()
    read_only.flags.writeable = False
    stored = [np.flip(np.flip(voxels, (0, 2)).copy(), (0, 2)), np.asfortranarray(voxels), read_only]
    (expected,) = sample([Volume(voxels.astype(np.float32), grid)], frame)
    for first in range(3):
        for each in sample([Volume(array, grid) for array in stored[first:]], frame):
            np.testing.assert_allclose(each, expected, atol=1e-3)
