"""The Response tab: the criteria, the category, the lesions over time and the report."""

from __future__ import annotations

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QComboBox, QMenu, QProgressBar, QSizePolicy, QWidget

from napari_sambas.case.case import Case
from napari_sambas.core.errors import InputError
from napari_sambas.core.site import suggested_criteria
from napari_sambas.followup.report.page import write_report
from napari_sambas.followup.steps import choose_criteria
from napari_sambas.followup.summary import (
    course_of,
    criteria_of,
    needs_acceptance,
    summary_of,
    waiting,
)
from napari_sambas.followup.visit import Summary
from napari_sambas.response.category import IMAGING_ONLY, assess
from napari_sambas.response.course import Course
from napari_sambas.response.criteria import CRITERIA
from napari_sambas.segmentation.sites.identify import site_of
from napari_sambas.ui.followup.dates import DatesDialog
from napari_sambas.ui.followup.lesions import Lesions
from napari_sambas.ui.followup.link import Link
from napari_sambas.ui.followup.opening import FollowUpMenu
from napari_sambas.ui.followup.solid import Solid
from napari_sambas.ui.panels.footer import Footer
from napari_sambas.ui.panels.widgets import CALM, WARNING, button, label, menu_button, row, stack
from napari_sambas.ui.room import Room
from napari_sambas.ui.state.analysis import Analysis

REPORTS = {"Without patient details": False, "With patient details and dates": True}


class Response(QWidget):
    def __init__(self, room: Room, footer: Footer, analysis: Analysis | None) -> None:
        super().__init__()
        self._room, self.link = room, Link(room, analysis)
        self.criteria = QComboBox()
        self.criteria.setPlaceholderText("Criteria")
        self.criteria.setToolTip("Chosen once for the patient, at baseline")
        self.criteria.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.criteria.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        for key, each in CRITERIA.items():
            self.criteria.addItem(each.title, key)
        self.criteria.activated.connect(self._choose)
        self.follow_menu, self.report_menu = FollowUpMenu(self, room, self.link), QMenu(self)
        for title, details in REPORTS.items():
            write = partial(write_report, room.scan.study, patient_details=details)
            footer.add_export(self.report_menu, title, "report.html", ".html", write)
        self.follow = menu_button("Follow-up", "Open a later scan beside this one", self.follow_menu)
        self.report = menu_button("Report", "Write all visits as one HTML page", self.report_menu)
        self.dates = button(
            "Dates…", "The visits' dates, for doubling times and confirmation", self._ask_dates
        )
        self.result, self.doubts = label(wraps=True, tint=CALM), label(wraps=True, tint=WARNING)
        self.result.setToolTip(IMAGING_ONLY)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.cancel = button("Cancel", "Stop the comparison", self.link.cancel)
        self._running = row(label("Registering"), self.bar, self.cancel, stretched=self.bar)
        self.lesions, self.solid = Lesions(room, self.dates), Solid(room)
        top = row(self.criteria, self.follow, self.report, stretched=self.criteria)
        parts = (top, self._running, self.doubts, self.result, self.lesions, self.solid)
        stack(self, *parts, stretched=self.lesions).setContentsMargins(0, 3, 0, 0)
        self._fold()
        self.link.changed.connect(self.refresh)
        room.session.changed.connect(self.refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self.solid.refresh(is_shown=False)
        self._fold()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        study, case = self._room.scan.study, self._room.session.case
        visit, summary, course, problem = case.visit, summary_of(study, case), None, ""
        try:
            course = course_of(criteria_of(case), [*visit.earlier, summary]) if visit.criteria else None
        except InputError as error:
            problem = str(error)
        self.criteria.setCurrentIndex(self.criteria.findData(visit.criteria) if visit.criteria else -1)
        self.criteria.setEnabled(not visit.earlier)
        self.report.setEnabled(bool(course and summary.entries))
        self._running.setVisible(self.link.share is not None)
        self.bar.setValue(round(100 * (self.link.share or 0)))
        self.lesions.show_visit(summary, course)
        self.solid.refresh(is_shown=True)
        key = self.lesions.selected
        doubt = visit.doubt(key, case.find(key)) if key else ""
        doubts = " ".join(filter(None, (problem, self.link.problem, *visit.doubts, doubt)))
        self.doubts.setText(doubts)
        self.doubts.setVisible(bool(doubts))
        self.result.setText(self._sentence(summary, course))
        self.result.setVisible(self.link.share is None and not problem)

    def _sentence(self, summary: Summary, course: Course | None) -> str:
        case = self._room.session.case
        if course is None:
            usual = CRITERIA[
                suggested_criteria(self._room.scan.reading.site or site_of(self._room.scan.study))
            ]
            return f"Choose the criteria for all of this patient's visits. The site suggests {usual.title}."
        to_do = _to_do(summary, case)
        if not case.visit.earlier:
            total = " and ".join(
                course.criteria.amount(each.sums[0] or 0) for each in course.kinds.values() or [course]
            )
            state = f"the {course.criteria.quantity} is {total}" if course.targets else "no target yet"
            return f"Baseline: {state}. {to_do}".strip()
        result = assess(course, case.visit.radiotherapy_end)[-1]
        if to_do:
            return f"{to_do} So far: {result.category}."
        return f"{result.why} Imaging category alone."

    def _fold(self) -> None:
        """The tabs are as tall as the tallest, so this one asks for little while it is out of sight."""
        for part in (self._running, self.doubts, self.result, self.solid):
            part.hide()

    def _choose(self) -> None:
        key = self.criteria.currentData()
        self._room.session.do(lambda reading: choose_criteria(reading, key))

    def _ask_dates(self) -> None:
        DatesDialog(self, self._room).open()


def _to_do(summary: Summary, case: Case) -> str:
    unaccepted = sum(needs_acceptance(case, record) for record in case.lesions)
    unconfirmed = len(waiting(summary, case)) - unaccepted
    tasks = {
        "confirm or mark as gone" if case.visit.earlier else "confirm": unconfirmed,
        "accept": unaccepted,
    }
    return " ".join(f"{count} to {task}." for task, count in tasks.items() if count)
