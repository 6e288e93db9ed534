import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from phantoms import centred_grid, ellipsoid, scan_of
from scipy.spatial.transform import Rotation

import napari_sambas as sambas
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.registration import aligned, rigid_pose
from napari_sambas.imaging.regrid import moved, regrid
from napari_sambas.sample.clinical import with_thick_slices


def movement(degrees, shift):
    return from_matvec(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), shift)


@pytest.mark.parametrize(
    ("degrees", "shift"), [((2, -1, 2), (1, -2, 1)), ((9, 5, -8), (6, -9, 7)), ((3, 0, 4), (30, -35, 25))]
)
def test_movement_between_contrasts_is_found(small, degrees, shift):
    truth = movement(degrees, shift)
    pose = rigid_pose(moved(with_thick_slices(small).images["T2"], truth), small.reference)
    points = small.grid.to_world(np.argwhere(small.reference.array > 0)[::500])
    assert np.linalg.norm(apply_affine(pose, points) - apply_affine(truth, points), axis=1).mean() < 0.5


def test_the_result_lies_on_the_fixed_grid_and_repeats(small):
    flair = small.images["FLAIR"]
    moving = moved(flair, movement((4, 0, -5), (3, 4, -2)))
    first, second = aligned(moving, small.reference), aligned(moving, small.reference)
    assert first.grid.matches(small.grid)
    assert np.array_equal(first.array, second.array)
    assert np.corrcoef(first.array.ravel(), flair.array.ravel())[0, 1] > 0.995


def test_the_scanners_alignment_stays_when_it_is_right(small):
    thick = with_thick_slices(small).images["FLAIR"]
    assert np.array_equal(aligned(thick, small.reference).array, regrid(thick, small.grid).array)


@pytest.mark.parametrize("kind", ["tiny", "flat", "noise", "ball"])
def test_images_with_nothing_to_register_by_are_only_resampled(kind):
    def image(spacing, seed):
        grid = centred_grid((3, 4, 2) if kind == "tiny" else (40, 44, 36), (spacing,) * 3)
        lesion = ellipsoid(grid, (12, 12, 12)) & (kind == "ball")
        return Volume(scan_of(lesion, noise=0 if kind == "flat" else 5, seed=seed), grid)

    moving, fixed = image(1.3, 1), image(1.0, 2)
    assert np.array_equal(aligned(moving, fixed).array, regrid(moving, fixed.grid).array)


def test_images_that_do_not_overlap_are_refused(small):
    with pytest.raises(sambas.InputError, match="do not overlap"):
        aligned(moved(small.images["T2"], movement((0, 0, 0), (400, 0, 0))), small.reference)
