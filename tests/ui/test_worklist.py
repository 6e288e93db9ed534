"""A folder of scans, read in turn in a real window."""

import weakref

from phantoms import centred_grid, ellipsoid, scan_of, write_nifti
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from ui.hands import LEFT, Hands, pick, wait_until

from napari_sambas.case.case import Case
from napari_sambas.case.notes import Basis, Expected, Note, Notes
from napari_sambas.case.saves import picks
from napari_sambas.case.saves.picks import Address
from napari_sambas.case.saves.status import Status
from napari_sambas.core.progress import no_progress
from napari_sambas.ui.cohort.review import open_scan_or_batch
from napari_sambas.ui.state.worklist import WORKLISTS

GRID = centred_grid((36, 36, 30))


def test_twenty_files_are_read_in_turn_and_their_marks_come_back(read, dock, viewer, tmp_path, monkeypatch):
    (folder := tmp_path / "scans").mkdir()
    for number in range(1, 21):
        write_nifti(folder / f"case_{number}.nii", scan_of(ellipsoid(GRID, 10), seed=number), GRID)
    (folder / "case_3.nii").write_bytes(b"damaged")
    bar, opened, open_study = dock.worklist, [], picks.open_study

    def noting(path, **options):
        opened.append(path.name)
        return open_study(path, **options)

    def arrive(name):
        wait_until(lambda: dock.room and dock.room.scan.name == name)
        return Hands(dock)

    monkeypatch.setattr(picks, "open_study", noting)
    hands = read(folder)
    assert (bar.scans.count(), bar.scans.currentText()) == (20, "○ case_1 · not read")
    wait_until(lambda: len(opened) == 2)
    hands.drag((-10, 0, 0), (10, 0, 0))
    assert bar.scans.currentText() == "○ case_1 · 1 draft"
    hands.key("Return", settle=False)
    hands.key("PageDown", settle=False)
    assert not arrive("case_2").lesions
    assert opened.count("case_2.nii") == 1
    assert [layer.name for layer in viewer.layers] == ["image", "Lesions", "Meshes", "Seeds", "Axes"]

    QTest.mouseClick(bar.clear, LEFT)
    arrive("case_4")
    assert bar.count.text() == "2/20 read"
    bar.scans.showPopup()
    QTest.keyClick(bar.scans.view(), Qt.Key.Key_Home)
    QTest.keyClick(bar.scans.view(), Qt.Key.Key_Return)
    assert [each.is_draft for each in arrive("case_1").lesions] == [False]
    assert dock.panel.notices.offer.isHidden() and not dock.panel.footer.undo.isEnabled()

    again = open_scan_or_batch(Address(folder))
    assert again.name == "case_4"
    assert [str(each) for each in WORKLISTS[again].statuses[:3]] == ["1 lesion", "no lesion", "not read"]


def test_a_folder_whose_only_scan_is_in_a_subfolder_opens_it(qapp, tmp_path):
    (folder := tmp_path / "scans" / "case_1").mkdir(parents=True)
    write_nifti(folder / "image.nii", scan_of(ellipsoid(GRID, 10)), GRID)
    scan = open_scan_or_batch(Address(folder.parent))
    assert (scan.name, scan in WORKLISTS) == ("case_1", False)


def test_a_follow_up_without_contours_is_read_once_every_earlier_lesion_has_a_verdict():
    case = Case(GRID, notes=Notes({"a": Note(earlier=Expected("", "A"), verdict=Basis.GONE)}))
    assert Status.of(case).is_read and not Status.of(case, waiting=1).is_read


def test_a_chosen_modality_holds_for_that_image_wherever_it_lies(balls, tmp_path):
    def modality(path, chosen=None):
        return Address(path, modality=chosen).read(no_progress).modality

    other = write_nifti(tmp_path / "other.nii", scan_of(ellipsoid(GRID, 10)), GRID)
    assert modality(balls) == "MR"
    for chosen in ("CT", "PET", "MR"):
        modality(balls, chosen)
        balls = balls.rename(tmp_path / f"{balls.stem}x.nii")
        assert (modality(balls), modality(other)) == (chosen, "MR")


def test_a_listed_scan_keeps_its_name_under_another_modality_and_the_old_one_is_freed(read, dock, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for name in ("first", "second"):
        write_nifti(folder / f"{name}.nii", scan_of(ellipsoid(GRID, 10)), GRID)
    left = weakref.ref(read(folder).room.scan)
    pick(dock.panel.site.modality, "CT")
    wait_until(lambda: dock.room and dock.room.scan.study.modality == "CT")
    assert (dock.bar.scans.native.currentText(), dock.worklist.count.text()) == ("1. first", "0/2 read")
    assert left() is None
