from dataclasses import replace

import numpy as np
import pytest
from phantoms import centred_grid, dice, ellipsoid, scan_of

import napari_sambas as sambas
from napari_sambas.anatomy.brain import prepare_brain, why_not_brain
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.regrid import moved, regrid
from napari_sambas.sample.clinical import with_skull, with_thick_slices


def changed(study, change):
    return replace(study, images={name: change(image) for name, image in study.images.items()})


def brain_dice(study, bare):
    brain = prepare_brain(study)
    found = regrid(Volume(brain.mask, brain.grid), bare.grid, nearest=True).array
    return dice(found, bare.reference.array > 0), found


def test_a_bare_brain_keeps_its_own_outline(real):
    assert brain_dice(real.study, real.study)[0] > 0.995


@pytest.mark.parametrize("thickness_mm", [1, 5])
def test_a_skull_is_masked_and_the_tumour_is_not(real, thickness_mm):
    score, found = brain_dice(with_thick_slices(with_skull(real.study, margin=8), thickness_mm), real.study)
    assert score > 0.94
    assert found[real.labels.array > 0].mean() > 0.99


@pytest.mark.parametrize("contrast", ["T1c", "T2", "FLAIR"])
def test_a_single_unnamed_contrast_is_recognised(small, contrast):
    assert list(prepare_brain(replace(small, images={"image": small.images[contrast]})).images) == [contrast]


def test_a_header_that_confuses_lps_with_ras_still_serves(small):
    turned = changed(small, lambda image: moved(image, np.diag([-1, -1, 1, 1])).in_reading_order())
    assert prepare_brain(turned).fit.pose[1, 1] < -0.8


def test_z_scores_serve_as_magnitudes_do(small):
    def z_scores(image):
        inside = image.array[image.array > 0]
        return Volume((image.array - inside.mean() + 1e-3) / inside.std() * (image.array > 0), image.grid)

    assert brain_dice(changed(small, z_scores), small)[0] > 0.95


def test_blank_and_partial_contrasts_do_not_mislead(small):
    t2, flair = small.images["T2"].array.copy(), small.images["FLAIR"].array.copy()
    t2[:70], flair[:30] = 0, 0
    images = {"T1c": small.reference.array, "T1": 0 * t2, "T2": t2, "FLAIR": flair}
    brain = prepare_brain(replace(small, images={name: Volume(a, small.grid) for name, a in images.items()}))
    assert list(brain.images) == ["T1c", "FLAIR"]
    assert (brain.images["FLAIR"][:30][brain.mask[:30]] > 0).mean() > 0.99


def phantom(small, values):
    grid = centred_grid((90, 100, 80), (2, 2, 2))
    return replace(small, images={"T1c": Volume(values(grid), grid).in_reading_order()})


REFUSED = {
    "this scan is CT": lambda small: replace(small, modality="CT"),
    "covers only": lambda small: changed(small, lambda image: image.crop(np.s_[60:66, 0:, 0:])),
    "too coarse": lambda small: with_thick_slices(small, 15),
    "Name the contrasts": lambda small: replace(small, images={"a": small.reference, "b": small.reference}),
    "finds none": lambda small: phantom(
        small, lambda grid: scan_of(ellipsoid(grid, (15, 15, 15))) * ellipsoid(grid, (68, 85, 62))
    ),
    "finds none in": lambda small: phantom(small, lambda grid: np.random.default_rng(0).random(grid.shape)),
    "finds none in this": lambda small: phantom(small, lambda grid: np.zeros(grid.shape)),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_scan_that_cannot_be_served_is_told_why(small, reason):
    study = REFUSED[reason](small)
    assert reason in why_not_brain(study)
    with pytest.raises(sambas.InputError, match=reason):
        sambas.analyze(study, cache=False)


def test_the_mr_of_a_limb_is_no_brain(data):
    assert "finds none" in why_not_brain(sambas.open_study(data / "formats/mr_rtstruct/image"))
