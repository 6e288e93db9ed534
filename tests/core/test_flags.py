"""Reasons to doubt a lesion, and who is the same patient."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import centred_grid, ellipsoid

from napari_sambas import Axis, Lesion
from napari_sambas.core.acquisition import Patient
from napari_sambas.core.mask import Mask
from napari_sambas.core.request import Request
from napari_sambas.io.open import study_from_array

GRID = centred_grid((40, 40, 30))
STUDY = study_from_array(np.ones(GRID.shape), GRID.affine)


def ball(radius, x=0):
    return Mask.of(STUDY.grid, ellipsoid(STUDY.grid, radius, (x, 0, 0)))


PLAIN = Lesion(STUDY, Request((Axis((-6, 0, 0), (6, 0, 1)),), taken=(ball(2, 15),)), ball(6), 0.8)


def test_a_plain_lesion_has_no_flags():
    assert PLAIN.flags == ()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"mask": ball(6) | ball(1, -15)}, "2 separate pieces"),
        ({"mask": ball(6, -17)}, "cut off by the edge of the scan"),
        ({"mask": Mask.empty(STUDY.grid)}, "empty"),
        ({"expected_dice": 0.59}, "the model doubts"),
        ({"request": Request((Axis((-6, 0, -3), (6, 0, 3)),))}, "6 axial slices apart"),
        ({"request": Request(taken=(ball(3, 10),))}, "touches another lesion"),
        ({"study": replace(STUDY, doubts=("left and right are unknown",))}, "left and right"),
    ],
)
def test_each_doubt_gives_one_flag(change, words):
    (flag,) = replace(PLAIN, **change).flags
    assert words in flag


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (Patient("doe^ann^", "A7", "1960-01-02"), True),
        (Patient("Doe Ann", "a7", "1960-01-02"), True),
        (Patient("Roe^Bea", "A7", "1960-01-02"), False),
        (Patient("Doe^Ann", "A7", "1971-01-02"), False),
        (Patient("Doe^Ann", "A8", "1960-01-02"), False),
        (Patient(), None),
    ],
)
def test_the_same_patient_has_the_same_id_name_and_birth_date(other, same):
    first, second = (
        replace(STUDY, acquisition=replace(STUDY.acquisition, patient=each))
        for each in (Patient("Doe^Ann", "A7", "1960-01-02"), other)
    )
    assert first.same_patient_as(second) is same
