import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from nibabel.affines import apply_affine
from phantoms import ellipsoid, write_nifti
from PIL import Image
from typer.testing import CliRunner
from visits import CENTRES, GRID, MOVE, RADII, axis, body

from napari_sambas.case.record import State
from napari_sambas.case.saves.store import Store
from napari_sambas.cli.app import app
from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.followup import steps
from napari_sambas.followup.picture import picture_of
from napari_sambas.followup.report.page import report_of
from napari_sambas.followup.unattended import masked_reading
from napari_sambas.followup.visit import Basis
from napari_sambas.io.open import open_study, study_from_array

DETAILS = ("Roe", "Sample", "4711", "19500203", "2024-01-15", "2024-04-14")


def words_of(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page.split("</style>")[1]).split())


def test_the_page_holds_everything_and_names_stay_text(later):
    first, second = (record.id for record in later.case.lesions)
    later.rename('<img src=x onerror="alert(1)"> {{ 6*7 }}', first)
    later.confirm(lesion_id=first)
    steps.mark(later, second, Basis.GONE)
    page = report_of(later.study, later.case)
    words = words_of(page)
    assert "<img" not in page and "&lt;img src=x onerror=&#34;alert(1)&#34;&gt; {{ 6*7 }}" in words
    assert re.findall(r'(?:href|src)="(.{5})', page) == ["data:"] * 4
    for expected in (
        "Partial response: the sum",
        "imaging category alone",
        "Day 90",
        "halving in",
        "ui-net-3d:",
    ):
        assert expected in words
    assert not [detail for detail in DETAILS if detail in words]
    assert all(
        detail in words_of(report_of(later.study, later.case, patient_details=True)) for detail in DETAILS
    )


def test_proposals_are_listed_and_not_counted(later):
    words = words_of(report_of(later.study, later.case))
    assert "Not evaluable" in words and "not counted: Lesion 1, Lesion 2" in words
    with pytest.raises(InputError, match="no confirmed lesion"):
        report_of(later.study, replace(later.case, visit=replace(later.case.visit, earlier=())))


@pytest.mark.parametrize(
    ("plane", "towards", "shown"), [("axial", (-9, 6, 0), (9, -6)), ("coronal", (-9, 0, 6), (9, -6))]
)
def test_a_key_image_lies_under_its_axes_with_the_patients_left_on_the_right(plane, towards, shown):

    study = study_from_array(np.float32(ellipsoid(GRID, 3, towards)) * 100, GRID.affine)
    picture = picture_of(study, (0, 0, 0), [Axis((0, 0, 0), towards, plane)])
    assert picture.axes[0][1] == pytest.approx(shown)
    grey = np.array(Image.open(io.BytesIO(base64.b64decode(picture.png))))
    spot = (np.argwhere(grey > 128).mean(axis=0) + 0.5)[::-1] / grey.shape[::-1]
    assert picture.box[:2] + spot * picture.box[2:] == pytest.approx(shown, abs=0.4)


def run(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)


def visit_files(folder, name, radii, pose, order):
    labels = np.zeros(GRID.shape, np.uint8)
    for label, number in enumerate(order, start=1):
        labels[ellipsoid(GRID, radii[number], apply_affine(pose, CENTRES[number]))] = label
    image = write_nifti(folder / f"{name}.nii", body(radii, pose), GRID)
    return image, "--masks", write_nifti(folder / f"{name}-lesions.nii", labels, GRID)


@pytest.mark.parametrize(
    ("radii", "order", "options", "expected"),
    [
        ((7, 6, 0), (1, 0), (), "Partial response"),
        ((12, 0, 0), (0,), (), "Not evaluable"),
        ((12, 0, 0), (0,), ("--absent-is-gone",), "Partial response"),
        ((12, 8, 6), (2, 1, 0), ("--criteria", "rano"), "is new and measurable"),
    ],
)
def test_the_command_pairs_masks_by_place(tmp_path, radii, order, options, expected):
    before = visit_files(tmp_path, "a", RADII, np.eye(4), (0, 1))
    after = visit_files(tmp_path, "b", radii, MOVE, order)
    run(*before, *after, "--date", "2024-01-15", "--date", "2024-03-11", *options, "-o", tmp_path / "r.html")
    words = words_of((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert expected in words and "Day 56" in words


def test_the_command_finds_the_saved_case(tmp_path):
    image, _, masks = visit_files(tmp_path, "a", RADII, np.eye(4), (0, 1))
    with pytest.raises(InputError, match="no saved case"):
        run(image, "-o", tmp_path / "r.html")
    study = open_study(image)
    Store(study).save(masked_reading(study, masks, None, None, "who").case)
    run(image, "-o", tmp_path / "r.html")
    assert "WHO" in words_of((tmp_path / "r.html").read_text(encoding="utf-8"))
    with pytest.raises(InputError, match=r"must end in \.html"):
        run(image, "-o", image)


def test_a_doubtful_proposal_that_was_confirmed_as_it_came_is_named(later):
    first, second = (record.id for record in later.case.lesions)
    for key in (first, second):
        steps.describe(later, key, doubt="It is much fainter than before.")
    later.move_axes(second, (axis(1, 7, MOVE),))
    later.confirm(State.AXIS, second)
    later.confirm(lesion_id=first)
    words = words_of(report_of(later.study, later.case))
    assert "Day 90, Lesion 1: confirmed as proposed, with a doubt: it is much fainter than before." in words
    assert "Lesion 2: measured by its drawn axes, and before by its contour." in words
    assert "Lesion 2: confirmed as proposed" not in words


@pytest.mark.parametrize("pieces", [[((0, 12, 0), 2.5)], [((-6, 0, 0), 3), ((6, 0, 0), 3)]])
def test_masks_of_what_is_left_of_a_lesion_are_not_new(tmp_path, pieces):
    before = visit_files(tmp_path, "a", RADII, np.eye(4), (0,))
    labels = np.uint8(sum(n * ellipsoid(GRID, r, CENTRES[0] + at) for n, (at, r) in enumerate(pieces, 1)))
    image = write_nifti(tmp_path / "b.nii", body((0, 8, 0), noise=1) + np.float32(120) * (labels > 0), GRID)
    run(*before, image, "--masks", write_nifti(tmp_path / "m.nii", labels, GRID), "-o", tmp_path / "r.html")
    assert "Partial response" in words_of((tmp_path / "r.html").read_text(encoding="utf-8"))
