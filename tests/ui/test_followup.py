"""Follow-up in a real window. Only the file and question dialogs are answered by the tests."""

import numpy as np
import pytest
from nibabel.affines import apply_affine
from phantoms import write_nifti
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QMessageBox, QScrollArea
from ui.hands import LEFT, Hands, pause, wait_until
from visits import CENTRES, GRID, MOVE, RADII, Window, body, ends, scan, words_of

from napari_sambas.case.saves.status import read_status
from napari_sambas.followup.report.page import report_of
from napari_sambas.io.open import open_study
from napari_sambas.ui.followup.dialogs import Form
from napari_sambas.ui.followup.follow_up import FollowUp
from napari_sambas.ui.state.scan import Scan, add_scan

LATER = (8.3, 7.0, 5.0)


def response(hands):
    panel = hands.dock.panel
    panel.tabs.setCurrentWidget(panel.response)
    hands.settle()
    return panel.response


def choose(hands, opener, menu, *titles):
    """Click through a menu and its submenus."""
    QTest.mouseClick(opener, LEFT)
    for title in titles:
        wait_until(menu.isVisible, 5)
        action = next(each for each in menu.actions() if each.text().startswith(title))
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
        menu = action.menu() if title != titles[-1] else None
    pause(50)
    hands.settle()


def fill(hands, **typed):
    """Type into the open form's fields, by how their titles start, and press Enter."""
    form = next(each for each in hands.dock.findChildren(Form) if each.isVisible())
    for start, text in typed.items():
        field = next(field for title, field in form.fields.items() if title.startswith(start))
        field.selectAll()
        QTest.keyClicks(field, text)
    QTest.keyClick(form, Qt.Key.Key_Return)
    hands.settle()
    return form


def visits(hands, *titles):
    before = hands.room.scan
    choose(hands, response(hands).visits, response(hands).visits_menu, *titles)
    return before


def go_to(hands, *titles):
    before = visits(hands, *titles)
    assert hands.room.scan is not before, hands.room.view.notice


def more(hands, *titles):
    choose(hands, response(hands).lesions.more, response(hands).lesions.menu, *titles)


def choose_criteria(hands, title):
    box = response(hands).criteria.native
    QTest.keyClicks(box, title)
    hands.settle()


def click_row(hands, line):
    table = response(hands).lesions.table
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(table.item(line, 0)).center())
    hands.settle()


def rows(hands):
    table = response(hands).lesions.table
    return [[table.item(line, column).text() for column in (0, 1, 3)] for line in range(table.rowCount())]


def fits(panel):
    return panel.findChild(QScrollArea).verticalScrollBar().maximum() == 0


def read_baseline(hands, criteria="RECIST"):
    for number in (0, 1):
        hands.drag(*ends(number, RADII[number]))
        hands.key("Return")
    choose_criteria(hands, criteria)


@pytest.fixture(autouse=True)
def no_reader(monkeypatch):
    monkeypatch.setattr(FollowUp, "reader", "")


@pytest.fixture
def files(tmp_path):
    later = write_nifti(tmp_path / "later.nii", body(LATER, MOVE, noise=1), GRID)
    return write_nifti(tmp_path / "baseline.nii", body(), GRID), later


@pytest.fixture
def followed(read, files, monkeypatch):
    hands = read(files[0])
    read_baseline(hands)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(files[1]), ""))
    go_to(hands, "Add a later visit", "File")
    return hands


def bright_spot(view):
    """The middle of the bright tissue in the view's middle, in its pixels; None if there is none."""
    image = view.grab().toImage().convertToFormat(QImage.Format.Format_Grayscale8)
    grey = np.frombuffer(image.bits().asarray(image.sizeInBytes()), np.uint8).reshape(image.height(), -1)
    rows, columns = np.nonzero(grey[:, : image.width()] > 200)
    kept = (np.abs(rows - image.height() / 2) < 110) & (np.abs(columns - image.width() / 2) < 90)
    return (columns[kept].mean(), rows[kept].mean()) if kept.any() else None


def test_a_follow_up_from_proposals_to_report(followed, tmp_path, monkeypatch):
    hands, tab, view = followed, followed.dock.panel.response, followed.dock.panel.earlier
    assert tab.isVisible() and "So far: NE" in tab.result.text() and fits(hands.dock.panel)
    assert rows(hands) == [["Lesion 1", "target", "proposed"], ["Lesion 2", "target", "proposed"]]

    canvas, middle = hands.pane("axial").canvas, hands.pixel(apply_affine(MOVE, CENTRES[0]))
    level = view.mapFromGlobal(canvas.mapToGlobal(middle)).y()
    assert bright_spot(view) == pytest.approx(
        (middle.x() + (view.width() - canvas.width()) / 2, level), abs=8
    )
    assert abs(view.width() - canvas.width()) < 40 and not hands.pane("axial").is_fitted
    for _ in range(13):
        hands.wheel(1)
    assert bright_spot(view) is None

    hands.key("Return")
    assert hands.room.session.case.current.name == "Lesion 2"
    hands.push(tab.lesions.gone)
    assert rows(hands)[1] == ["Lesion 2", "target", "gone"] and "Partial response" in tab.result.text()
    hands.push(tab.lesions.redraw)
    hands.drag(*ends(1, 7, MOVE))
    hands.key("Return")
    assert "Stable disease" in tab.result.text() and len(hands.lesions) == 2

    hands.key("F")
    hands.drag(*ends(2, 5, MOVE))
    assert rows(hands)[2] == ["Lesion 3", "new", "to confirm"]
    hands.key("Return")
    assert tab.result.text().startswith("Follow-up 1: PD. Progressive disease: Lesion 3 is new.")
    more(hands, "Equivocal")
    assert rows(hands)[2][2] == "equivocal" and tab.result.text().endswith("new lesions: equivocal.")
    more(hands, "Benign")
    assert rows(hands)[2][1] == "benign"

    visits(hands, "Details")
    form = fill(hands, Baseline="15 Jan 2024", Follow="03/04/2024")
    assert form.isVisible() and "03/04/2024" in form.problem.text()
    fill(hands, Follow="2024-04-14", Subject="007")
    for title, name in (("Without", "report.html"), ("Table", "visits.csv")):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, name=name: (str(tmp_path / name), ""))
        choose(hands, tab.report, tab.report_menu, title)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Stable disease" in page and "Day 90" in page and page.count("data:image/png") == 5
    assert "\n007," in (tmp_path / "visits.csv").read_text(encoding="utf-8")


def test_a_signed_record_is_corrected_and_comes_back_after_a_restart(
    followed, viewer, read, files, monkeypatch
):
    hands = followed
    for _ in range(2):
        hands.key("Return")
    hands.push(response(hands).lesions.sign)
    fill(hands, Reader="A. Reader")
    go_to(hands, "Baseline")
    click_row(hands, 1)
    hands.key("Delete")
    assert hands.dock.panel.record_notices.changes.text() == "Changed since signing: Follow-up 1."
    hands.push(hands.dock.panel.record_notices.reason)
    fill(hands, Reason="A cyst")
    assert not hands.dock.panel.record_notices.isVisible()

    viewer.layers.clear()
    wait_until(lambda: hands.room is None)
    FollowUp.reader = ""
    moved = files[0].rename(files[0].with_name("moved.nii"))
    hands = read(files[1])
    notices = hands.dock.panel.record_notices
    assert "A. Reader" in notices.question.text() and not hands.lesions
    hands.push(notices.resume)
    assert [row[1] for row in rows(hands)] == ["target", "benign"]
    assert notices.where.text().startswith("Where is the scan of Baseline?")
    for path, is_asking in ((files[1], True), (moved, False)):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, path=path: (str(path), ""))
        choose(hands, notices.find_scan, notices.find_menu, "File")
        assert notices.isVisible() == is_asking
    click_row(hands, 0)
    assert bright_spot(hands.dock.panel.earlier)
    assert "Reason: A cyst" in words_of(report_of(hands.dock.panel.follow_up.timeline))

    other = Window(open_study(moved), hands.dock.panel.follow_up.store.patient)
    other.reading.rename("From another window", other.ids[0])
    other.store.save(other.reading.case)
    wait_until(lambda: rows(hands)[0][0] == "From another window")

    visits(hands, "Read anew")
    assert (hands.lesions, hands.dock.panel.earlier, rows(hands)) == ((), None, [])


def test_another_patient_is_refused_unless_the_reader_insists(viewer, dock, monkeypatch):
    add_scan(viewer, Scan(scan(day=30, patient="0815", anatomy=5), "second"))
    add_scan(viewer, Scan(scan(), "first"))
    hands = Hands(dock)
    read_baseline(hands)
    more(hands, "Mark disease")
    fill(hands, Name="Effusion")
    assert rows(hands)[2] == ["Effusion", "non-target", "present"] and hands.room.view.marks
    for answer, step in ((QMessageBox.StandardButton.No, visits), (QMessageBox.StandardButton.Yes, go_to)):
        assert hands.room.scan.name == "first"
        monkeypatch.setattr(QMessageBox, "warning", lambda *_, answer=answer: answer)
        step(hands, "Add a later visit", "2024-02-14")
    tab = response(hands)
    assert "another patient" in tab.doubts.text() and "registration is poor" in tab.doubts.text()
    hands.push(tab.checked)
    assert not tab.doubts.isVisible()
    click_row(hands, 2)
    hands.push(tab.lesions.present)
    assert rows(hands)[2][2] == "present"


def test_rano_waits_for_the_reader_to_accept_what_is_measured(read, files):
    hands = read(files[0])
    read_baseline(hands, "RANO")
    tab = response(hands)
    visits(hands, "Add a later visit", "File")
    assert "Accept what is measured of Lesion 1, Lesion 2" in hands.room.view.notice
    assert not tab.solid.accept.isEnabled()
    hands.push(tab.solid.bases.buttons["contour"])
    hands.push(tab.solid.accept)
    assert fits(hands.dock.panel) and hands.room.session.case.current.name == "Lesion 1"
    assert rows(hands)[0] == ["Lesion 1", "\N{EN DASH}", "to accept"]

    more(hands, "Non-enhancing")
    hands.key("Return")
    assert tab.solid.text.text().startswith("Accepted")
    assert [row[1] for row in rows(hands)] == ["target", "target"]


def test_a_follow_up_is_marked_read_only_once_every_earlier_lesion_is_assessed(followed, files):
    def mark():
        status = read_status(files[1], None)
        return str(status), status.is_read

    hands = followed
    hands.key("Return")
    hands.key("Delete")
    assert len(hands.lesions) == 1 and mark() == ("1 to assess", False)
    click_row(hands, 1)
    QTest.mouseClick(response(hands).lesions.gone, LEFT)
    hands.settle()
    assert mark() == ("1 lesion", True)
