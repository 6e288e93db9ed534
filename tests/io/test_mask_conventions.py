"""Masks keep their volume on any grid, and their conventions are read rightly or with the doubt named."""

from itertools import permutations, product

import highdicom as hd
import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from dicom_files import Slices, write
from mask_files import cylinder, structure_set
from phantoms import centred_grid, ellipsoid, write_nifti
from pydicom.sr.coding import Code
from scipy import ndimage
from scipy.spatial.transform import Rotation

from napari_sambas import InputError, open_study
from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask
from napari_sambas.imaging.placement import placed
from napari_sambas.io.masks import read_masks
from napari_sambas.io.open import study_from_array

pytestmark = pytest.mark.filterwarnings("ignore::napari_sambas.InputWarning")

GRID = centred_grid((30, 26, 22))
STUDY = study_from_array(np.ones(GRID.shape, np.int16), GRID.affine)
BALL = ellipsoid(GRID, 5.2, (4, -3, 2))
SOFT = ndimage.gaussian_filter(BALL.astype("f4"), 0.6)
TURNED = Rotation.from_euler("xy", [30, 20], degrees=True).as_matrix()


def study_on(spacing, rotation=None):
    grid = centred_grid(np.ceil(50 / np.array(spacing)), spacing, rotation)
    return study_from_array(np.ones(grid.shape, np.int16), grid.affine)


def seg(path, sources, values, kind, **changes):
    code = Code("52988006", "SCT", "Lesion")
    segments = [hd.seg.SegmentDescription(1, "S", code, code, "MANUAL")]
    dataset = hd.seg.Segmentation(
        sources, values, kind, segments, hd.UID(), 1, hd.UID(), 1, "a", "b", "c", "d"
    )
    for keyword, value in changes.items():
        setattr(dataset, keyword, value)
    dataset.save_as(path)
    return dataset


@pytest.mark.known_failure("OHIF#3537")
@pytest.mark.parametrize("step", [1, 2.5, 3, 5, 8])
@pytest.mark.parametrize("heights", [(0, 5), (-1, 0, 1, 2, 3, 4), (-5, 0, 5)])
def test_contours_of_another_series_keep_their_volume(step, heights, tmp_path):
    slices = Slices(tuple(step * np.arange(-16 // step, 16 // step + 1)), (9, 9), (3, 3))
    study = open_study(write(tmp_path / "scan", slices.datasets()))
    (found,) = read_masks(
        structure_set(tmp_path / "rs", {"GTV": ("", cylinder(5, heights))}, "2.25.5"), study
    )
    volume_ml = np.pi * 25 * len(heights) * (heights[1] - heights[0]) / 1000
    voxel_ml = study.grid.voxel_volume_mm3 / 1000
    assert found.mask.volume_ml == pytest.approx(volume_ml, abs=0.02 * volume_ml + voxel_ml / 2)
    assert found.mask.piece_count == 1 and not found.doubts


def test_a_lone_contour_takes_its_thickness_from_the_other_structures_or_is_in_doubt(tmp_path):
    rois = {"GTV": ("", cylinder(5, [3]))}
    (alone,) = read_masks(structure_set(tmp_path / "rs", rois), STUDY)
    apart = {"GTV": ("", cylinder(2.5, [-4], -8) + cylinder(2.5, [4], 8))}
    (flat,) = read_masks(structure_set(tmp_path / "rs", apart), STUDY)
    assert flat.mask.count == pytest.approx(2 * np.pi * 2.5**2, abs=2) and flat.doubts == alone.doubts
    rois["BODY"] = "", cylinder(9, (-3, 0, 3, 6))
    (helped,) = read_masks(structure_set(tmp_path / "rs", rois), STUDY)
    assert "how thick" in alone.doubts[0] and not helped.doubts
    assert helped.mask.volume_ml == pytest.approx(np.pi * 25 * 3 / 1000, rel=0.02)


def test_flat_lesions_at_even_distances_are_as_thick_as_the_other_structures_slices(tmp_path):
    flat = cylinder(3, [-5], -9) + cylinder(3, [0], 9) + cylinder(3, [5], 0, 9)
    rois = {"GTV": ("", flat), "BODY": ("", cylinder(13, np.arange(-10, 11, 2.5)))}
    counts = [each.mask.count for each in read_masks(structure_set(tmp_path / "rs", rois), STUDY)]
    assert counts == pytest.approx([np.pi * 9 * 2.5] * 3, rel=0.03)


def test_contours_on_slices_of_two_thicknesses_or_on_every_third_slice_are_solid(tmp_path):
    sources = Slices(tuple(range(-14, 15))).datasets()
    study = open_study(write(tmp_path / "scan", sources))
    for heights, series, length, doubts in (
        ((-8, -6, -4, 1, 6), "2.25.5", 17.5, 0),
        ((-3, 0, 3), sources[0].SeriesInstanceUID, 9, 1),
        ((0, 5), sources[0].SeriesInstanceUID, 10, 1),
    ):
        (found,) = read_masks(
            structure_set(tmp_path / "rs", {"GTV": ("", cylinder(6, heights))}, series), study
        )
        assert found.mask.volume_ml == pytest.approx(np.pi * 36 * length / 1000, rel=0.02)
        assert len(found.doubts) == doubts


@pytest.mark.parametrize("grid", [((0.7, 0.7, 5),), ((2, 2, 3), TURNED), ((0.8, 0.8, 0.6),), ((4, 1, 1),)])
def test_each_lesion_of_a_label_file_or_a_seg_keeps_its_volume_and_place(grid, tmp_path):
    slices = Slices(tuple(range(-9, 10)))
    balls = [slices.ball(4.1, (5, 1, 2)), slices.ball(2.6, (-8, -7, -5))]
    seg(tmp_path / "seg", slices.datasets(), balls[0] | balls[1], "BINARY")
    own = open_study(write(tmp_path / "scan", slices.datasets())).grid
    study = study_on(*grid)
    for file in (tmp_path / "seg", write_nifti(tmp_path / "m.nii", np.uint8(balls[0] | balls[1]), own)):
        for found, ball in zip(read_masks(file, study), balls, strict=True):
            voxels = ball.sum() * own.voxel_volume_mm3 / study.grid.voxel_volume_mm3
            assert found.mask.count == pytest.approx(voxels, abs=0.5 + 0.011 * voxels)
            shift = found.mask.points().mean(axis=0) - slices.ras[ball].mean(axis=0)
            assert np.linalg.norm(shift) < study.grid.spacing.max() / 2


@pytest.mark.parametrize(
    ("values", "doubt"),
    [
        (np.uint8(255 * BALL), None),
        (np.where(BALL, 1, np.nan).astype("f4"), None),
        (np.where(BALL, 1, -1).astype("i2"), None),
        (np.where(BALL, 1, -1024).astype("i2"), None),
        (np.stack([~BALL, BALL], axis=-1).astype("u1"), None),
        (np.uint8(1 + BALL), "taken as the background"),
        (np.uint8(255 * ~BALL), "0 was taken as inside"),
        (np.where(BALL, 0.9, 0.02).astype("f4"), "fractions"),
        (SOFT, "fractions"),
        (np.stack([1 - SOFT, SOFT], axis=-1), "fractions"),
        (np.uint8(np.round(255 * SOFT)), "fractions"),
        (np.uint8(np.round(100 * SOFT)), "fractions"),
    ],
)
def test_conventions_for_background_and_fractions(values, doubt, tmp_path):
    (found,) = read_masks(write_nifti(tmp_path / "m.nii", values, GRID), STUDY)
    assert found.mask.count == pytest.approx(BALL.sum(), rel=0.02)
    assert found.mask.points().mean(axis=0) == pytest.approx([4, -3, 2], abs=0.1)
    assert any(doubt in each for each in found.doubts) if doubt else not found.doubts


def test_a_lesion_may_reach_the_edge_of_an_inverted_mask_or_nearly_fill_a_crop(tmp_path):
    corner = ellipsoid(GRID, 6, GRID.to_world([0, 0, 9]))
    (found,) = read_masks(write_nifti(tmp_path / "m.nii", np.uint8(255 * ~corner), GRID), STUDY)
    assert found.mask.count == corner.sum() and found.doubts
    crop, values = GRID.crop(np.s_[3:7, 3:7, 3:6]), np.ones((4, 4, 3), np.uint8)
    values[0, 0, 0] = 0
    assert read_masks(write_nifti(tmp_path / "m.nii", values, crop), STUDY)[0].mask.count == 47


def test_a_class_that_is_absent_keeps_its_number_among_probabilities(tmp_path):
    classes = np.stack([0.99 * (1 - SOFT), 0.01 + 0 * SOFT, 0.99 * SOFT], axis=-1)
    (found,) = read_masks(write_nifti(tmp_path / "m.nii", classes, GRID), STUDY)
    assert found.number == 2 and found.mask.count == pytest.approx(BALL.sum(), rel=0.03)


def test_an_image_of_few_grey_values_is_no_mask(tmp_path):
    masked = np.int16(BALL * np.random.default_rng(0).integers(20, 80, GRID.shape))
    with pytest.raises(InputError, match="not a mask"):
        read_masks(write_nifti(tmp_path / "m.nii", masked, GRID), STUDY)


def test_an_unnamed_label_around_another_is_in_doubt(tmp_path):
    labels = np.uint8(BALL) + ellipsoid(GRID, 2, (4, -3, 2))
    liver, tumour = read_masks(write_nifti(tmp_path / "m.nii", labels, GRID), STUDY)
    assert "may be an organ" in liver.doubts[0] and not tumour.doubts


def test_a_mask_that_lost_its_position_is_placed_by_order_and_in_doubt(tmp_path):
    nib.save(nib.Nifti1Image(np.uint8(BALL), np.eye(4)), tmp_path / "identity.nii")
    nib.save(nib.Nifti1Image(np.uint8(BALL), None), tmp_path / "none.nii")
    sitk.WriteImage(sitk.GetImageFromArray(np.uint8(BALL.T)), tmp_path / "itk.mha")
    sitk.WriteImage(sitk.GetImageFromArray(np.uint8(BALL)), tmp_path / "transposed.nrrd")
    for file in tmp_path.iterdir():
        (found,) = read_masks(file, STUDY)
        assert found.mask.points().mean(axis=0) == pytest.approx([4, -3, 2]) and "by order" in found.doubts[0]
    nib.save(nib.Nifti1Image(np.uint8(BALL[1:]), None), tmp_path / "none.nii")
    with pytest.raises(InputError, match="does not say where it lies"):
        read_masks(tmp_path / "none.nii", STUDY)
    nib.save(nib.Nifti1Image(np.uint8(BALL), GRID.affine + 3 * np.eye(4, k=3)), tmp_path / "shifted.nii")
    assert "3.0 mm from its grid" in read_masks(tmp_path / "shifted.nii", STUDY)[0].doubts[0]


@pytest.mark.known_failure("OHIF#1346")
@pytest.mark.parametrize(
    ("inside", "outside", "stated", "doubts"),
    [(1, 0, 255, 0), (200, 90, 255, 0), (100, 0, 255, 1), (255, 3, 1, 1)],
)
def test_fractional_segmentations(inside, outside, stated, doubts, tmp_path):
    slices = Slices()
    sources, ball = slices.datasets(), slices.ball()
    seg(
        tmp_path / "seg",
        sources,
        np.where(ball, inside, outside) / 255,
        "FRACTIONAL",
        MaximumFractionalValue=stated,
    )
    (found,) = read_masks(tmp_path / "seg", open_study(write(tmp_path / "scan", sources)))
    assert np.array_equal(found.mask.full(), ball) and len(found.doubts) == doubts


def test_what_a_seg_leaves_open_is_named(tmp_path):
    slices = Slices()
    sources, ball = slices.datasets(), slices.ball(5, (0, 0, 3))
    study = open_study(write(tmp_path / "scan", sources))
    seg(tmp_path / "seg", sources, np.where(ball, 0.3, 0.1), "FRACTIONAL")
    with pytest.raises(InputError, match="never reach one half"):
        read_masks(tmp_path / "seg", study)
    flipped = seg(tmp_path / "seg", sources, ball, "BINARY")
    for groups in flipped.PerFrameFunctionalGroupsSequence:
        groups.PlanePositionSequence[0].ImagePositionPatient[2] *= -1
    flipped.save_as(tmp_path / "seg")
    assert "lie elsewhere" in read_masks(tmp_path / "seg", study)[0].doubts[0]


def test_a_label_maps_background_need_not_be_zero(tmp_path):
    slices = Slices()
    sources, ball = slices.datasets(), slices.ball()
    dataset = seg(tmp_path / "seg", sources, np.uint8(ball), "LABELMAP", PixelPaddingValue=9)
    dataset.PixelData = dataset.PixelData.replace(b"\0", b"\x09")
    dataset.SegmentSequence[0].SegmentNumber = 9
    dataset.save_as(tmp_path / "seg")
    (found,) = read_masks(tmp_path / "seg", open_study(write(tmp_path / "scan", sources)))
    assert np.array_equal(found.mask.full(), ball)


def post_treatment(folder, case, contrast, brightness=(50, 200, 20)):
    """Oedema around a cavity with an enhancing nodule; and the nodule."""
    nodule, cavity = ellipsoid(GRID, 2.5, (7, 0, 0)), ellipsoid(GRID, 6)
    labels = np.uint8(np.select([nodule, cavity, ellipsoid(GRID, 10)], [3, 4, 2]))
    write_nifti(folder / f"{case}{contrast}.nii", np.int16([60, 0, *brightness])[labels], GRID)
    return labels, nodule


@pytest.mark.known_failure("BraTS#124")
@pytest.mark.parametrize(
    ("case", "contrast", "doubts"), [("BraTS-GLI-02000-100-", "t1c", 0), ("x_", "t1ce", 1)]
)
def test_a_resection_cavity_is_no_tumour(case, contrast, doubts, tmp_path):
    labels, nodule = post_treatment(tmp_path, case, contrast)
    (core,) = read_masks(write_nifti(tmp_path / f"{case}seg.nii", labels, GRID), open_study(tmp_path))
    assert (core.name, core.mask.count, len(core.doubts)) == ("Tumour core 1", nodule.sum(), doubts)
    file = write_nifti(tmp_path / f"{case}seg.nii", np.where(nodule, 2, labels), GRID)
    if doubts:
        assert "as dark as" in read_masks(file, open_study(tmp_path))[0].doubts[0]
    else:
        with pytest.raises(InputError, match=r"(?s)tumours are empty.*Resection cavity"):
            read_masks(file, open_study(tmp_path))


def test_an_enhancing_label_4_beside_a_label_3_is_asked_about(tmp_path):
    labels, _ = post_treatment(tmp_path, "x_", "t1ce", (50, 40, 200))
    file, study = write_nifti(tmp_path / "x_seg.nii", labels, GRID), open_study(tmp_path)
    with pytest.raises(InputError, match="do not show their year"):
        read_masks(file, study)
    assert read_masks(file, study, "4")[0].mask.count == np.sum(labels == 4)


def test_a_mask_in_any_voxel_order_that_reaches_past_the_grid_is_placed_exactly():
    speckle = np.random.default_rng(0).random(GRID.shape) < 0.3
    box = np.s_[3:20, 5:26, 2:9]
    for order, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
        image = nib.Nifti1Image(np.uint8(speckle), GRID.affine).as_reoriented(np.transpose([order, signs]))
        mask = Mask.of(Grid(image.shape, image.affine), np.asarray(image.dataobj))
        assert np.array_equal(placed(mask, GRID.crop(box)).full(), speckle[box])


def misstated(path, heights, values, stated):
    dataset = seg(path, Slices(heights).datasets(), values, "BINARY")
    measures = dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SpacingBetweenSlices = measures.SliceThickness = stated
    dataset.save_as(path)
    return read_masks(path, study_on((1, 1, 0.5)))


@pytest.mark.parametrize(
    ("heights", "stated", "length"),
    [((-5, 0, 5), 1, 15), ((0, 5), 2.5, 10), ((-12, 0, 12), 2, 36), ((-8, -6, -4, 1, 6), 2, 17.5)],
)
def test_a_seg_that_states_too_small_a_spacing_is_solid_and_in_doubt(heights, stated, length, tmp_path):
    slices = Slices(heights)
    rod = np.linalg.norm(slices.ras[..., :2], axis=-1) < 6
    (found,) = misstated(tmp_path / "seg", heights, rod, stated)
    assert found.mask.volume_ml == pytest.approx(
        rod[0].sum() * np.prod(slices.spacing) * length / 1000, rel=0.02
    )
    assert "further apart" in found.doubts[0]


@pytest.mark.parametrize(("heights", "places"), [((-4, 0, 4), (-7, 0, 7)), ((-14, 14), (0, 0))])
def test_flat_lesions_of_a_seg_are_as_thick_as_it_states(heights, places, tmp_path):
    slices = Slices(heights)
    discs = np.hypot(slices.ras[..., 0] - np.reshape(places, (-1, 1, 1)), slices.ras[..., 1]) < 3
    found = misstated(tmp_path / "seg", heights, discs, 2)
    volume_ml = discs.sum() * np.prod(slices.spacing) * 2 / 1000
    assert sum(each.mask.volume_ml for each in found) == pytest.approx(volume_ml, rel=0.02)
    assert sum(each.mask.piece_count for each in found) == len(places) and not found[0].doubts
