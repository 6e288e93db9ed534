"""Geometry, strokes and bad axes: what must hold with the networks and without."""

from functools import partial
from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
from phantoms import centred_grid, dice, ellipsoid, scan_of, write_nifti
from scipy.spatial.transform import Rotation

import napari_sambas as sambas
from napari_sambas.core.grid import PLANES
from napari_sambas.core.mask import Mask
from napari_sambas.core.volume import Volume
from napari_sambas.io.open import study_from_array

GRID = centred_grid((72, 80, 64))
SPHERE = ellipsoid(GRID, 12)
DIAMETER = sambas.Axis((-12, 0, 0), (12, 0, 0))


@pytest.fixture(params=[True, False], ids=["learned", "paper"])
def learned(request):
    return request.param


@pytest.fixture
def segment(learned):
    return partial(sambas.segment, learned=learned)


@pytest.fixture(scope="module")
def study():
    return study_from_array(scan_of(SPHERE), GRID.affine)


def stored(mask, grid=GRID):
    return Volume(mask.full(), mask.grid).stored_as(grid).array


@pytest.mark.known_failure("napari-nninteractive#10", "napari#3410")
def test_all_48_storage_orders_give_the_same_lesion(segment):
    grid = centred_grid((40, 32, 24), (1.0, 1.2, 1.5))
    image = nib.Nifti1Image(scan_of(ellipsoid(grid, (10, 7, 6), (3, -2, 1.5)), noise=15), grid.affine)
    lesions = []
    for order, flips in product(permutations(range(3)), product([1, -1], repeat=3)):
        turned = image.as_reoriented(np.column_stack([order, flips]))
        scan = study_from_array(np.asarray(turned.dataobj), turned.affine)
        lesions.append(segment(scan, sambas.Axis((-7, -2, 1.5), (13, -2, 1.5))))
    assert lesions[0].measures.volume_ml == pytest.approx(1.76, rel=0.05)
    assert all(np.array_equal(lesion.mask.full(), lesions[0].mask.full()) for lesion in lesions)


@pytest.mark.parametrize("codes", ["RAS", "LPS"])
@pytest.mark.known_failure("MONAILabel#1407")
def test_only_the_drawn_one_of_two_mirror_spheres_is_saved(segment, codes, tmp_path):
    left, right = (ellipsoid(GRID, 8, (x, 0, 0)) for x in (-14, 14))
    image = nib.Nifti1Image(scan_of(left | right), GRID.affine)
    nib.save(image.as_reoriented(nib.orientations.axcodes2ornt(codes)), tmp_path / "scan.nii")
    segment(sambas.open_study(tmp_path / "scan.nii"), sambas.Axis((-22, 0, 0), (-6, 0, 0))).save(
        tmp_path / "mask.nii"
    )
    saved = nib.as_closest_canonical(nib.load(tmp_path / "mask.nii")).get_fdata() > 0
    assert dice(saved, left) > 0.9
    assert not (saved & right).any()


@pytest.mark.parametrize("plane", PLANES)
@pytest.mark.known_failure("napari#2616")
def test_an_oblique_scan_in_each_view(segment, learned, plane, tmp_path):
    grid = centred_grid(rotation=Rotation.from_euler("x", 15, degrees=True).as_matrix())
    truth = ellipsoid(grid, 12)
    scan = sambas.open_study(write_nifti(tmp_path / "scan.nii", scan_of(truth), grid))
    tip = 12 * scan.grid.affine[:3, (PLANES.index(plane) + 1) % 3]
    axis = sambas.Axis(-tip, tip, plane)

    (contour,) = sambas.outline(scan, axis, learned=learned).contours
    assert np.allclose(contour[0], contour[-1])
    assert np.allclose(contour @ scan.grid.normal(plane), 0, atol=1e-3)
    assert np.allclose(np.linalg.norm(contour, axis=1), 12, atol=1.2)
    segment(scan, axis).save(tmp_path / "mask.nii")
    saved = nib.load(tmp_path / "mask.nii")
    assert np.allclose(saved.affine, grid.affine, atol=1e-4)
    assert dice(saved.get_fdata() > 0, truth) > 0.93


@pytest.mark.known_failure("cornerstoneTools#1054")
def test_an_ellipse_at_45_degrees_on_oblong_pixels(segment):
    grid = centred_grid((128, 64, 40), (0.5, 1.0, 1.0))
    turn = Rotation.from_euler("z", 45, degrees=True).as_matrix()
    scan = study_from_array(scan_of(ellipsoid(grid, (15, 10, 10), rotation=turn)), grid.affine)
    measures = segment(scan, sambas.Axis(-15 * turn[:, 0], 15 * turn[:, 0])).measures
    assert (measures.long_axis_mm, measures.short_axis_mm) == pytest.approx((30, 20), abs=1)


def test_the_direction_of_the_drag_does_not_matter(segment, study):
    forth, back = (segment(study, sambas.Axis(*ends)).mask for ends in (DIAMETER.ends, DIAMETER.ends[::-1]))
    assert np.array_equal(forth.full(), back.full())


def test_a_lesion_cut_off_by_the_edge_of_the_scan(segment):
    truth = ellipsoid(GRID, 12, (0, 0, 27))
    lesion = segment(study_from_array(scan_of(truth), GRID.affine), sambas.Axis((-12, 0, 27), (12, 0, 27)))
    assert dice(stored(lesion.mask), truth) > 0.93


@pytest.mark.known_failure("MONAILabel#1299", "MONAILabel#1406")
def test_stroked_voxels_obey_also_after_later_strokes(segment, study):
    added, erased = sambas.Stroke([(0, 25, 0)], 2), sambas.Stroke([(0, 0, 0)], 3, inside=False)
    mask = segment(study, DIAMETER, [added, erased, sambas.Stroke([(0, -13, 0)], 2)]).mask
    assert not added.voxels(study.grid) - mask
    assert not erased.voxels(study.grid) & mask


@pytest.mark.parametrize("inside", [True, False])
def test_the_later_stroke_wins(segment, study, inside):
    first, second = sambas.Stroke([(0, 12, 0)], 4, not inside), sambas.Stroke([(0, 12, 0)], 2, inside)
    mask, stroked = segment(study, DIAMETER, [first, second]).mask, second.voxels(study.grid)
    assert (stroked & mask).count == (stroked.count if inside else 0)


@pytest.mark.parametrize("inside", [True, False])
@pytest.mark.known_failure("MONAILabel#1327")
def test_a_stroke_changes_a_loaded_mask_only_nearby_and_in_its_direction(segment, study, inside):
    start = Mask.of(study.grid, ellipsoid(study.grid, 20))
    mask = segment(study, strokes=[sambas.Stroke([(20, 0, 0)], 3, inside)], start=start).mask
    followed, opposed = (mask - start, start - mask) if inside else (start - mask, mask - start)
    assert followed and not opposed
    assert np.linalg.norm(followed.points() - (20, 0, 0), axis=1).max() < 16


def test_a_stroke_mends_more_than_it_covers(segment, study):
    start = Mask.of(study.grid, ellipsoid(study.grid, 12) & ~ellipsoid(study.grid, 7, (12, 0, 0)))
    stroke = sambas.Stroke([(9, 0, 0)], 2)
    mask = segment(study, strokes=[stroke], start=start).mask
    assert dice(stored(mask), SPHERE) > dice(stored(start | stroke.voxels(study.grid)), SPHERE) + 0.01


def test_the_outline_follows_a_stroke(learned, study):
    stroke = sambas.Stroke([(0, 12, 0), (0, 18, 0)], 2)
    contours = sambas.outline(study, DIAMETER, learned=learned, strokes=[stroke]).contours
    assert np.concatenate(contours)[:, 1].max() > 19.5


def test_the_outline_follows_a_contour_that_crosses_its_slice(learned, study):
    x = study.grid.to_world((0, 0, 31))[0]
    wider = sambas.Contour([[(x, -5, -5), (x, 18, -5), (x, 18, 5), (x, -5, 5)]], "sagittal")
    contours = sambas.outline(study, DIAMETER, learned=learned, strokes=[wider]).contours
    assert np.concatenate(contours)[:, 1].max() == pytest.approx(18, abs=1)


@pytest.mark.parametrize("work", [sambas.segment, sambas.outline])
def test_a_stroke_outside_the_scan_is_refused(work, study):
    with pytest.raises(sambas.InputError, match="stroke lies outside"):
        work(study, DIAMETER, strokes=[sambas.Stroke([(900, 0, 0)], 2)])


@pytest.mark.parametrize("length_mm", [0.2, 1.0, 500.0])
def test_an_axis_of_any_length_marks_a_lesion(segment, study, length_mm):
    assert segment(study, sambas.Axis((-length_mm / 2, 0, 0), (length_mm / 2, 0, 0))).measures.volume_ml > 0


@pytest.mark.parametrize(
    ("axis", "cause"),
    [
        (((1, 2, 3), (1, 2, 3)), "zero length"),
        (((500, 0, 0), (520, 0, 0)), "outside the scan"),
        (((-5000, 0, 0), (5000, 0, 0)), "more than the scan"),
        (((0, 0, -10), (0, 0, 10)), "axial plane"),
        (((0, 0, np.nan), (1, 0, 0)), "finite"),
        (((0, 0), (1, 0)), "three numbers"),
        (((0, 0, 0), (9, 0, 0), "oblique"), "plane"),
    ],
)
@pytest.mark.parametrize("work", [sambas.segment, sambas.outline])
def test_a_bad_axis_is_refused_with_its_cause(work, learned, study, axis, cause):
    with pytest.raises(sambas.InputError, match=cause):
        work(study, sambas.Axis(*axis), learned=learned)


def test_nothing_to_start_from_is_refused(segment, study):
    with pytest.raises(sambas.InputError, match="axis or an inside stroke"):
        segment(study, strokes=[sambas.Stroke([(0, 0, 0)], 2, inside=False)])
