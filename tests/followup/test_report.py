import base64
import csv
import io
import json
import re
from functools import partial

import numpy as np
import pytest
from dicom_files import Slices, write
from nibabel.affines import apply_affine
from phantoms import ellipsoid, write_nifti
from PIL import Image
from typer.testing import CliRunner
from visits import CENTRES, GRID, MOVE, RADII, Window, axis, baseline, body, scan, still, words_of

from napari_sambas.case.notes import Basis
from napari_sambas.cli.app import app
from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.mask import Mask
from napari_sambas.followup import steps
from napari_sambas.followup.picture import picture_of
from napari_sambas.followup.report.page import report_of
from napari_sambas.followup.report.table import write_table
from napari_sambas.followup.visits import with_dates
from napari_sambas.io.export import export
from napari_sambas.io.finding import Finding
from napari_sambas.io.open import open_study, study_from_array

DETAILS = ("Roe", "Sample", "4711", "19500203", "2024-01-15", "2024-04-14")


def test_the_page_holds_everything_and_names_stay_text():
    first = baseline()
    for window, radius in ((first, 12), (None, 8.3)):
        window = window or first.then(scan((radius, 0, 0), day=90))
        window.reading.draw(axis(0, radius))
        window.reading.confirm()
    window.reading.rename('<img src=x onerror="alert(1)"> {{ 6*7 }}')
    steps.add_place(window.reading, (0, 0, 0), "Fluid")
    steps.judge(window.reading, window.ids[1], equivocal=True)
    window.store.choose_criteria(window.reading.case, "recist")
    page = report_of(window.timeline)
    words = words_of(page)
    assert "<img" not in page and "&lt;img src=x onerror=&#34;alert(1)&#34;&gt; {{ 6*7 }}" in words
    assert re.findall(r'(?:href|src)="(.{5})', page) == ["data:"] * 4
    for expected in (
        "Best overall response",
        "Day 90",
        "halving in",
        "equivocal",
        "Not signed",
        "ui-net-3d:",
    ):
        assert expected in words
    assert not [detail for detail in (*DETAILS, "teroid") if detail in words]
    assert all(detail in report_of(window.timeline, window.study.acquisition.patient) for detail in DETAILS)
    with pytest.raises(InputError, match="no confirmed lesion"):
        report_of(baseline().timeline)


def test_the_table_of_all_visits_reads_back_to_the_same_categories(tmp_path):
    first = baseline(24, 16)
    first.reading.mark_node(True)
    first.reading.rename("=1+1")
    steps.add_place(first.reading, (0, 20, 0), "Effusion")
    second = first.then(still(60)).measure(12, 9, 8)
    effusion, new = second.ids[2:]
    steps.mark(second.reading, effusion, Basis.PRESENT)
    steps.judge(second.reading, new, equivocal=True)
    third = second.then(still(120)).measure(12, 9, 8)
    steps.mark(third.reading, effusion, Basis.GONE)
    for change, expected in (
        (lambda: None, "PR PR"),
        (partial(steps.judge, third.reading, new, equivocal=False), "PD PD"),
    ):
        change()
        write_table(third.timeline, table := tmp_path / "visits.csv")
        printed = CliRunner().invoke(app, ["response", str(table), "--json"], catch_exceptions=False).stdout
        assert " ".join(row["category"] for row in json.loads(printed)) == third.categories == expected
    assert not [
        detail
        for detail in DETAILS[:4]
        if detail in table.read_text(encoding="utf-8").replace(third.store.patient.id[:8], "")
    ]
    third.edit(lambda patient: with_dates(patient, {third.store.key: patient.visits[1].date}))
    with pytest.raises(InputError, match="Correct the dates"):
        write_table(third.timeline, table)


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
        ((0, 0, 0), (), ("--absent-is-gone",), "Complete response"),
        ((12, 8, 6), (2, 1, 0), ("--criteria", "rano"), "is new and measurable"),
    ],
)
def test_the_command_pairs_masks_by_place(tmp_path, radii, order, options, expected):
    before = visit_files(tmp_path, "a", RADII, np.eye(4), (0, 1))
    after = visit_files(tmp_path, "b", radii, MOVE, order)
    run(*before, *after, "--date", "2024-01-15", "--date", "2024-03-11", *options, "-o", tmp_path / "r.html")
    words = words_of((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert expected in words and "Day 56" in words


def test_a_repeated_series_is_one_for_each_visit(tmp_path):
    before, after = (visit_files(tmp_path, name, RADII, np.eye(4), (0,)) for name in "ab")
    with pytest.raises(InputError, match="no series 5"):
        run(*before, *after, "--series=1", "--series=5", "-o", tmp_path / "r.html")
    with pytest.raises(InputError, match="one for each"):
        run(*before, *after, *["--series=1"] * 3, "-o", tmp_path / "r.html")


def test_the_command_finds_the_saved_case_or_record(tmp_path):
    image, *_ = visit_files(tmp_path, "a", RADII, np.eye(4), (0, 1))
    with pytest.raises(InputError, match="no saved case"):
        run(image, "-o", tmp_path / "r.html")
    window = Window(open_study(image)).measure(24)
    run(image, "-o", tmp_path / "r.html")
    assert "RECIST" in words_of((tmp_path / "r.html").read_text(encoding="utf-8"))
    window.store.choose_criteria(window.reading.case, "rano-bm")
    window.then(still(60)).measure(12)
    run(image, "-o", tmp_path / "r.html")
    assert re.search("RANO-BM.*Partial response", words_of((tmp_path / "r.html").read_text(encoding="utf-8")))
    with pytest.raises(InputError, match=r"must end in \.html"):
        run(image, "-o", image)


@pytest.mark.parametrize("pieces", [[((0, 12, 0), 2.5)], [((-6, 0, 0), 3), ((6, 0, 0), 3)]])
def test_masks_of_what_is_left_of_a_lesion_are_not_new(tmp_path, pieces):
    before = visit_files(tmp_path, "a", RADII, np.eye(4), (0,))
    labels = np.uint8(sum(n * ellipsoid(GRID, r, CENTRES[0] + at) for n, (at, r) in enumerate(pieces, 1)))
    image = write_nifti(tmp_path / "b.nii", body((0, 8, 0), noise=1) + np.float32(120) * (labels > 0), GRID)
    run(*before, image, "--masks", write_nifti(tmp_path / "m.nii", labels, GRID), "-o", tmp_path / "r.html")
    assert "Partial response" in words_of((tmp_path / "r.html").read_text(encoding="utf-8"))


def test_a_segment_that_is_a_lymph_node_counts_by_its_short_axis_on_the_sources_image(tmp_path):
    slices = Slices(heights=range(-20, 21, 2), shape=(64, 64), spacing=(1, 1))
    write(tmp_path / "ct", slices.datasets(slices.noise(), SeriesNumber=7))
    study = open_study(tmp_path / "ct")
    middle = study.grid.to_world((10, 32, 32))
    node = Finding("Station 4R", Mask.of(study.grid, ellipsoid(study.grid, (15, 9, 8), middle)), site="node")
    export(study, [node], tmp_path / "seg.dcm", "seg")
    run(tmp_path / "ct", "--masks", tmp_path / "seg.dcm", "--date", "2024-01-15", "-o", tmp_path / "t.csv")
    (row,) = csv.DictReader((tmp_path / "t.csv").read_text(encoding="utf-8").splitlines())
    assert (row["organ"], float(row["sum"])) == ("node", pytest.approx(18, abs=1))
    assert row["image"] == f"series 7, image {study.acquisition.image_number_at(middle)}"
