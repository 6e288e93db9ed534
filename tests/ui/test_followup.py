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
from visits import CENTRES, GRID, MOVE, RADII, body, ends, scan

from napari_sambas.ui.followup.dates import DatesDialog
from napari_sambas.ui.state.scan import Scan, add_scan

LATER = (8.3, 7.0, 5.0)


def response(hands):
    panel = hands.dock.panel
    panel.tabs.setCurrentWidget(panel.response)
    hands.settle()
    return panel.response


def choose(hands, opener, menu, title):
    QTest.mouseClick(opener, LEFT)
    action = next(each for each in menu.actions() if each.text().startswith(title))
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
    pause(50)
    hands.settle()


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


@pytest.fixture
def files(tmp_path):
    later = write_nifti(tmp_path / "later.nii", body(LATER, MOVE, noise=1), GRID)
    return write_nifti(tmp_path / "baseline.nii", body(), GRID), later


@pytest.fixture
def followed(read, files, monkeypatch):
    hands = read(files[0])
    read_baseline(hands)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(files[1]), ""))
    choose(hands, response(hands).follow, response(hands).follow_menu, "Open a later file")
    wait_until(lambda: hands.room.scan.name == "later.nii" and hands.lesions)
    hands.settle()
    return hands


def bright_spot(view):
    """The middle of the bright tissue in the right half of the view, in its pixels; None if there is none."""
    image = view.grab().toImage().convertToFormat(QImage.Format.Format_Grayscale8)
    grey = np.frombuffer(image.bits().asarray(image.sizeInBytes()), np.uint8).reshape(image.height(), -1)
    rows, columns = np.nonzero(grey[:, : image.width()] > 200)
    kept = (rows > 30) & (columns > image.width() / 2)
    return (columns[kept].mean(), rows[kept].mean()) if kept.any() else None


def test_a_follow_up_from_proposals_to_report(followed, tmp_path, monkeypatch):
    hands, tab = followed, followed.dock.panel.response
    assert tab.isVisible() and not tab.criteria.enabled
    assert rows(hands) == [["Lesion 1", "target", "proposed"], ["Lesion 2", "target", "proposed"]]
    assert "So far: NE" in tab.result.text()
    assert fits(hands.dock.panel)

    hands.key("Return")
    assert hands.room.session.case.current.name == "Lesion 2"
    hands.push(tab.lesions.gone)
    assert rows(hands)[1] == ["Lesion 2", "target", "gone"]
    assert tab.result.text().startswith("Partial response")

    hands.push(tab.lesions.redraw)
    hands.drag(*ends(1, 7, MOVE))
    hands.key("Return")
    assert tab.result.text().startswith("Stable disease") and len(hands.lesions) == 2

    hands.drag(*ends(2, 5, MOVE))
    assert rows(hands)[2] == ["Lesion 3", "new", "to confirm"]
    hands.key("Return")
    assert tab.result.text() == "Progressive disease: Lesion 3 is new. Imaging category: PD."

    hands.push(tab.lesions.dates)
    dialog = tab.findChild(DatesDialog)
    for field, text in zip(dialog.fields, ("15 Jan 2024", "03/04/2024"), strict=False):
        QTest.keyClicks(field, text)
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    assert dialog.isVisible() and "03/04/2024" in dialog.problem.text()
    dialog.fields[1].selectAll()
    QTest.keyClicks(dialog.fields[1], "2024-04-14")
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    hands.settle()

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "report.html"), ""))
    choose(hands, tab.report, tab.report_menu, "Without")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Lesion 3 is new" in page and "Day 90" in page and page.count("<image") == 5


def test_the_earlier_scan_scrolls_and_pans_with_the_later(followed):
    hands, view = followed, followed.dock.panel.earlier
    place, canvas = apply_affine(MOVE, CENTRES[0]), followed.pane("axial").canvas
    hands.look_at(place)
    expected = hands.pixel(place)
    level = view.mapFromGlobal(canvas.mapToGlobal(expected)).y()
    assert bright_spot(view) == pytest.approx(
        (expected.x() + (view.width() - canvas.width()) / 2, level), abs=3
    )
    assert abs(view.width() - canvas.width()) < 20
    for _ in range(14):
        hands.wheel(1)
    assert bright_spot(view) is None


def test_the_visits_come_back_after_a_restart(followed, viewer, read, files):
    followed.key("Return")
    click_row(followed, 1)
    followed.push(followed.dock.panel.response.lesions.gone)
    sentence = followed.dock.panel.response.result.text()
    viewer.layers.clear()
    wait_until(lambda: followed.room is None)

    read(files[0])
    hands = read(files[1])
    hands.push(hands.dock.panel.notices.restore)
    assert response(hands).result.text() == sentence
    assert hands.dock.panel.earlier.isVisible()


def test_a_correction_at_baseline_reaches_the_follow_up(followed):
    hands, later = followed, followed.room.scan
    hands.dock.read(later.follows)
    hands.settle()
    hands.key("Delete")
    hands.dock.read(later)
    hands.settle()
    assert [row[1] for row in rows(hands)] == ["target", "new"]


@pytest.mark.parametrize("insists", [False, True])
def test_another_patient_is_refused_unless_the_reader_insists(viewer, dock, monkeypatch, insists):
    add_scan(viewer, Scan(scan(), "first"))
    hands = Hands(dock)
    read_baseline(hands)
    add_scan(viewer, Scan(scan(day=30, patient="0815", anatomy=5), "second"))
    wait_until(lambda: hands.room.scan.name == "second")
    answer = QMessageBox.StandardButton.Yes if insists else QMessageBox.StandardButton.No
    monkeypatch.setattr(QMessageBox, "warning", lambda *_: answer)
    tab = response(hands)
    choose(hands, tab.follow, tab.follow_menu, "Compare with first")
    assert len(hands.lesions) == 2 * insists
    assert ("another patient" in tab.doubts.text(), "registration is poor" in tab.doubts.text()) == (
        insists,
    ) * 2


def test_the_menu_sets_a_target_and_ties_a_new_lesion_to_an_earlier_one(followed):
    hands, lesions = followed, followed.dock.panel.response.lesions
    click_row(hands, 1)
    choose(hands, lesions.more, lesions.menu, "Too small")
    assert rows(hands)[1] == ["Lesion 2", "target", "too small"]
    hands.drag(*ends(2, 5, MOVE))
    QTest.mouseClick(lesions.more, LEFT)
    same = next(each.menu() for each in lesions.menu.actions() if each.text() == "Not new: it is")
    lesions.menu.close()
    same.actions()[1].trigger()
    hands.settle()
    assert rows(hands)[1:] == [["Lesion 2", "target", "to confirm"]]

    hands.dock.read(hands.room.scan.follows)
    lesions = response(hands).lesions
    choose(hands, lesions.more, lesions.menu, "Not a target")
    assert [row[1] for row in rows(hands)] == ["target", "non-target"]


def test_a_visit_with_only_non_targets_is_non_cr_non_pd(followed):
    hands, later = followed, followed.room.scan
    hands.dock.read(later.follows)
    for line in (0, 1):
        click_row(hands, line)
        choose(hands, response(hands).lesions.more, response(hands).lesions.menu, "Not a target")
    hands.dock.read(later)
    for line in (0, 1):
        click_row(hands, line)
        hands.key("Return")
    assert response(hands).result.text().endswith("Imaging category: NON-CR/NON-PD.")
    assert fits(hands.dock.panel)


def test_rano_waits_for_the_reader_to_accept_what_is_measured(read, files):
    hands = read(files[0])
    read_baseline(hands, "RANO")
    tab = response(hands)
    choose(hands, tab.follow, tab.follow_menu, "Open a later file")
    assert "Accept what is measured of Lesion 1, Lesion 2" in hands.room.view.notice
    assert not tab.solid.accept.isEnabled()
    hands.push(tab.solid.bases.buttons["contour"])
    hands.push(tab.solid.accept)
    assert fits(hands.dock.panel) and hands.room.session.case.current.name == "Lesion 1"
    assert rows(hands)[0] == ["Lesion 1", "\N{EN DASH}", "to accept"]

    choose(hands, tab.lesions.more, tab.lesions.menu, "Non-enhancing")
    hands.key("Return")
    assert tab.solid.text.text().startswith("Accepted")
    assert [row[1] for row in rows(hands)] == ["target", "target"]
