"""CT, MR or PET, and CT in Hounsfield units however it was stored."""

import json
import threading
import warnings
from contextlib import suppress
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from phantoms import centred_grid, ellipsoid, write_nifti

from napari_sambas import InputError, InputWarning, open_study
from napari_sambas.case.saves.store import scan_key
from napari_sambas.io.images.notes import noted
from napari_sambas.io.open import study_from_array
from napari_sambas.io.volumes.formats import read_volume
from napari_sambas.io.volumes.images import save_image

GRID = centred_grid((40, 40, 12), (8, 8, 8))
BODY, INNER, ORGAN = (ellipsoid(GRID, (r, 0.8 * r, 500)) for r in (130, 110, 40))
LUNG, LESION = ellipsoid(GRID, (30, 40, 500), (-70, 0, 0)), ellipsoid(GRID, 16, (70, 0, 0))
FIELD = ellipsoid(GRID, (160, 160, 900))
NOISE = np.random.default_rng(0).normal(size=GRID.shape)


def body(lesion, organ, lung, muscle, fat, air):
    return np.select([LESION, ORGAN, LUNG, INNER, BODY], [lesion, organ, lung, muscle, fat], air)


CT = (body(70, 110, -850, 45, -100, -1000) + 6 * NOISE).clip(-1024).astype(np.int16)
MR = np.abs(body(700, 550, 30, 400, 1050, 0) + 15 * NOISE).astype(np.int16)
SUV = np.float32(body(12, 2, 0.3, 0.7, 0.3, 0) * (1 + 0.05 * NOISE))


def opened(tmp_path, name, values, **how):
    with noted():
        return open_study(write_nifti(tmp_path / f"{name}.nii", values, GRID), **how)


def stored_order(study):
    return study.reference.stored_as(GRID).array


@pytest.mark.parametrize("name", ["ct", "scan", "chest_t1"])
@pytest.mark.parametrize("padding", [-2000, -3024, -8192, -32768, 32767])
def test_a_padded_ct_is_ct(name, padding, tmp_path):
    study = opened(tmp_path, name, np.where(FIELD, CT, padding).astype(np.int16))
    assert (study.modality, list(study.images), study.warnings) == ("CT", ["CT"], ())
    assert np.array_equal(stored_order(study)[FIELD], CT[FIELD])
    assert stored_order(study)[~FIELD].max() <= -1024


@pytest.mark.parametrize(("name", "in_doubt"), [("ct", False), ("case7_CT_portal", False), ("scan", True)])
@pytest.mark.parametrize(("dtype", "padding"), [("u2", 0), ("i2", -2000), ("u2", 63536), ("f4", 0)])
def test_a_ct_stored_with_1024_added_opens_in_hu(name, in_doubt, dtype, padding, tmp_path):
    study = opened(tmp_path, name, np.where(FIELD, CT.astype(int) + 1024, padding).astype(dtype))
    assert (study.modality, bool(study.doubts)) == ("CT", in_doubt)
    assert np.array_equal(stored_order(study), np.where(FIELD, CT, -1024))
    assert "HU + 1024" in study.warnings[0]


def test_a_saved_case_finds_its_scan_whichever_modality_it_opens_as(tmp_path):
    as_ct, as_mr = (opened(tmp_path, "ct", CT + 1024, modality=each) for each in (None, "mr"))
    assert (as_ct.modality, as_mr.modality, list(as_mr.images)) == ("CT", "MR", ["image"])
    assert np.array_equal(stored_order(as_mr), CT + 1024)
    assert scan_key(as_ct) == scan_key(as_mr)


@pytest.mark.parametrize(
    "values",
    [np.where(BODY, MR, -1000), MR + 30 * NOISE, MR - np.roll(MR, 1, 0)],
    ids=["padded", "ringing", "subtraction"],
)
def test_an_mr_with_negative_values_is_mr_and_in_doubt_until_it_is_named(values, tmp_path):
    values = np.float32(values)
    unnamed = opened(tmp_path, "scan", values)
    assert (unnamed.modality, unnamed.doubts) == ("MR", ("the scan is read as MR, which is in doubt",))
    for named in opened(tmp_path, "x_t1", values), opened(tmp_path, "scan", values, modality="MR"):
        assert (named.modality, named.warnings) == ("MR", ())


def test_a_ct_that_was_normalised_is_not_taken_for_hounsfield_units(tmp_path):
    study = opened(tmp_path, "ct", np.float32((CT - CT.mean()) / CT.std()))
    assert (study.modality, bool(study.doubts)) == ("MR", True)


@pytest.mark.parametrize(
    ("name", "values", "modality"),
    [
        ("STS_003_pet", SUV, "PET"),
        ("petct_01_SUV", SUV, "PET"),
        ("case_PT", SUV.round(), "PET"),
        ("scan", SUV, "PET"),
        ("pet_study_ct", CT, "CT"),
        ("ct_pet", CT, "CT"),
        ("pt_001", MR, "MR"),
        ("CT1", MR, "MR"),
        ("scan", np.float32(MR / MR.max()), "MR"),
    ],
)
def test_names_and_values(name, values, modality, tmp_path):
    study = opened(tmp_path, name, values)
    assert (study.modality, study.warnings) == (modality, ())
    assert np.array_equal(stored_order(study), values)


def test_a_data_sets_channel_names_the_modality(tmp_path):
    (tmp_path / "dataset.json").write_text(json.dumps({"channel_names": {"0": "CT", "1": "SUV"}}))
    assert opened(tmp_path, "case_0001", SUV.round()).modality == "PET"
    assert opened(tmp_path, "case_0000", CT + 1024).doubts == ()
    with pytest.raises(InputError, match="one of CT, MR, PET"):
        opened(tmp_path, "case_0000", CT, modality="US")


def test_warnings_stay_with_their_study_when_another_opening_is_cancelled(tmp_path):
    for name in ("cancelled", "kept"):
        nib.save(nib.Nifti1Image(MR, None), tmp_path / f"{name}.nii")
    started, go_on = threading.Event(), threading.Event()

    def cancel(done, total):
        started.set()
        go_on.wait(10)
        raise TimeoutError

    def first():
        with suppress(TimeoutError):
            open_study(tmp_path / "cancelled.nii", progress=cancel)

    (thread := threading.Thread(target=first)).start()
    started.wait(10)
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always", InputWarning)
        study = open_study(tmp_path / "kept.nii", progress=lambda *_: (go_on.set(), thread.join()))
    assert study.warnings == ("kept.nii has neither sform nor qform, so left and right are unknown.",)
    assert tuple(str(each.message) for each in issued) == study.warnings
    assert not study.oriented


@pytest.mark.parametrize(
    ("kind", "modality"),
    [
        ("lung-cancer", "CT"),
        ("liver", "CT"),
        ("sarcoma-ct", "CT"),
        ("sarcoma-mr", "MR"),
        ("sarcoma-pet", "PET"),
    ],
)
def test_real_scans(kind, modality, data):
    for folder in sorted((data / "more" / kind / "val").iterdir())[:3]:
        study = open_study(folder)
        assert (study.modality, study.warnings) == (modality, ())


def test_values_that_could_be_either_are_in_doubt(tmp_path):
    nodule = np.where(ORGAN, 30, -850) + 1024 + 20 * NOISE
    masked = np.where(BODY & ~LUNG, CT, 0)
    for values, modality in (nodule, "MR"), (masked, "CT"):
        study = opened(tmp_path, "scan", np.int16(values))
        assert study.doubts == (f"the scan is read as {modality}, which is in doubt",)


def test_no_real_ct_crop_with_1024_added_passes_for_mr_in_silence(data):
    for file in [*data.glob("ct/val/*/*_image.nii.gz"), *data.glob("ct/train/liver*/*_image.nii.gz")]:
        crop = read_volume(file)
        with noted():
            study = study_from_array(np.maximum(crop.array + 1024, 0), crop.grid.affine)
        assert study.doubts, file.name


FAINT_PET = np.float32(body(4, 2, 1, 1, 1, 1) * (1 + 0.05 * NOISE))
ORGAN_CT = np.int16(90 + 6 * NOISE)


@pytest.mark.parametrize("saved", ["a.nii.gz", "a.nrrd", "a.mha", "visit_t1.nii"])
@pytest.mark.parametrize(("name", "values"), [("pet", FAINT_PET), ("ct", ORGAN_CT), ("t1ce", SUV)])
def test_a_saved_image_reopens_as_what_it_was(name, values, saved, tmp_path):
    study = opened(tmp_path, name, values)
    save_image(study, tmp_path / saved)
    again = open_study(tmp_path / saved)
    assert (again.modality, again.in_suv, again.warnings) == (study.modality, study.in_suv, ())
    assert list(again.images) == (["T1"] if "t1" in name and "t1" in saved else list(study.images))
    assert open_study(tmp_path / saved, modality="MR").modality == "MR"


def test_saving_an_image_settles_nothing_that_was_open(tmp_path):
    save_image(replace(opened(tmp_path, "pet", FAINT_PET), in_suv=False), tmp_path / "a.nii")
    save_image(unsure := opened(tmp_path, "ct", SUV), tmp_path / "b.nii")
    save_image(opened(tmp_path, "scan", FAINT_PET), tmp_path / "c_pet.nii")
    with noted():
        counts, again, named = (open_study(tmp_path / f"{name}.nii") for name in ("a", "b", "c_pet"))
    assert (counts.modality, counts.in_suv, counts.doubts) == ("PET", False, ("the scan is not in SUV",))
    assert again.doubts == unsure.doubts != () and named.modality == "PET"


def test_a_normalised_pet_is_not_in_suv(tmp_path):
    study = opened(tmp_path, "pet", SUV / SUV.max())
    assert (study.modality, study.in_suv, study.doubts) == ("PET", False, ("the scan is not in SUV",))
