"""The commands that take existing masks and measurements."""

import csv
import json
import sys

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from dicom_files import Slices, write
from mask_files import plan

from napari_sambas.cli.app import main

pytestmark = pytest.mark.filterwarnings("ignore::napari_sambas.InputWarning")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command on a scan with a ball in it, beside its plan. Gives the exit status and the output."""
    slices = Slices()
    sources = slices.datasets(np.int16(40 + 100 * slices.ball(4, (3, 0, 0)) + slices.noise() // 200))
    write(tmp_path / "scan", sources)
    plan(tmp_path / "plan.dcm", sources[0].SeriesInstanceUID)
    monkeypatch.chdir(tmp_path)

    def run(command, *arguments):
        monkeypatch.setattr(sys, "argv", ["sambas", command, "scan", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return stopped.value.code, err if stopped.value.code else out

    return run


def test_measure_gives_what_segment_gave(run):
    (made,) = json.loads(
        run("segment", "--axis=-1,0,0,7,0,0", "-o", "a.seg.nrrd", "--no-learned", "--json")[1]
    )
    (found,) = json.loads(run("measure", "a.seg.nrrd", "--json")[1])
    assert found == made | {"expected_dice": None, "flags": []} and found["volume_ml"] > 0.2


def test_measure_takes_a_plans_tumours_or_the_named_structures(run, tmp_path):
    rows = json.loads(run("measure", "plan.dcm", "--json")[1])
    assert [(row["label"], row["name"]) for row in rows] == [(10, "GTVp"), (12, "GTV-N1")]
    assert rows[0]["long_axis_mm"] == pytest.approx(8, abs=0.6)
    assert run("measure", "plan.dcm", "--structures", "heart", "-o", "a.csv")[1].startswith("Heart: 0.")
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    assert float(row["volume_ml"]) == pytest.approx(np.pi * 9 * 18 / 1000, rel=0.08)
    status, said = run("measure", "plan.dcm", "--structures", "Hart")
    assert status == 2 and "4: Heart" in said


def test_convert_keeps_every_structure_and_never_replaces_its_input(run, tmp_path):
    status, said = run("convert", "--masks", "plan.dcm", "-o", "a.mha")
    labels = np.unique(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "a.mha")))
    assert status == 0 and "4: Heart" in said and labels.tolist() == list(range(0, 16, 2))
    assert (
        run("convert", "--masks", "plan.dcm", "--structures", "GTVp", "-o", "a.seg.dcm", "--format", "seg")[0]
        == 0
    )
    assert pydicom.dcmread(tmp_path / "a.seg.dcm").SegmentSequence[9].SegmentLabel == "GTVp"
    before = (tmp_path / "a.seg.dcm").read_bytes()
    for output, format in (("a.seg.dcm", "rtstruct"), ("a.dcm", "sr")):
        status, said = run("convert", "--masks", "a.seg.dcm", "-o", output, "--format", format)
        assert status == 2 and "never overwritten" in said
    assert (tmp_path / "a.seg.dcm").read_bytes() == before and not (tmp_path / "a.dcm").exists()
    assert "--masks" in run("convert", "-o", "a.stl")[1]


def test_segment_takes_the_axes_names_and_nodes_of_a_table_and_of_its_own_report(run, tmp_path):
    (tmp_path / "a.csv").write_text("lesion,site,x1,y1,z1,x2,y2,z2\n4R,node,1,0,0,-7,0,0\n")
    options = "--format", "sr", "--no-learned", "--json"
    first = json.loads(run("segment", "--axes", "a.csv", "--coordinates", "lps", "-o", "a.dcm", *options)[1])
    again = json.loads(run("segment", "--axes", "a.dcm", "-o", "b.dcm", *options)[1])
    assert first[0]["name"] == again[0]["name"] == "4R"
    assert first[0]["volume_ml"] == again[0]["volume_ml"] == pytest.approx(0.27, rel=0.2)
    before, after = (pydicom.dcmread(tmp_path / f"{name}.seg.dcm").SegmentSequence[0] for name in "ab")
    assert (
        after.AnatomicRegionSequence[0].CodeMeaning == "Lymph node"
        and after.TrackingUID == before.TrackingUID
    )
    for axes in ("a.dcm", "."):
        assert "never overwritten" in run("segment", "--axes", axes, "-o", "a.dcm", *options)[1]


@pytest.mark.parametrize("options", [("Heart", "GTV-N1,10"), ("tumours", "4"), ("heart,tumours",)])
def test_repeated_structures_add_up(options, run):
    rows = json.loads(run("measure", "plan.dcm", "--json", *(f"--structures={each}" for each in options))[1])
    assert [row["name"] for row in rows] == ["Heart", "GTVp", "GTV-N1"]


def test_no_repeated_option_is_dropped(run, tmp_path):
    write(tmp_path / "scan" / "more", Slices().datasets(SeriesNumber=3, SeriesInstanceUID="2.25.77"))
    assert "no series 9" in run("convert", "--series=9", "--series=3", "-o", "a.nii")[1]
    named = "--series=3", "--contrasts=T1", "--contrasts=T2"
    assert "2 contrasts are named for 1" in run("convert", *named, "-o", "a.nii")[1]
    status, said = run("convert", "--masks", "other.dcm", "--masks", "plan.dcm", "-o", "a.nii")
    assert status == 2 and "--masks takes one value" in said
