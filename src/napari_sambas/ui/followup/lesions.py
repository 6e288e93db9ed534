"""The lesions as the criteria see them, and what the reader can say of the selected one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtGui import QAction, QColor
from qtpy.QtWidgets import QInputDialog, QMenu, QSizePolicy, QWidget

from napari_sambas.case.aim import Choice
from napari_sambas.case.record import Record, colour_of
from napari_sambas.case.sites import organ_of_lesion
from napari_sambas.followup import steps
from napari_sambas.followup.summary import criteria_of, waiting
from napari_sambas.followup.visit import Basis, Entry, Summary
from napari_sambas.response.baseline import Role
from napari_sambas.response.course import Course
from napari_sambas.response.sizes import GONE
from napari_sambas.ui.followup.dates import DatesDialog
from napari_sambas.ui.panels.card import NO_VALUE
from napari_sambas.ui.panels.lesion_table import LesionRows
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import Tool, ViewState
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.widgets import button, menu_button, row, stack

HEADINGS = ("Lesion", "Role", "Before", "Now")
TARGETS = {"Target if among the largest": None, "Target": True, "Not a target": False}
SHORT_WORDS = {Basis.GONE: "gone", Basis.TOO_SMALL: "too small"}
ROLE_WORDS = {Role.NON_MEASURABLE: "non-target", Role.UNKNOWN: NO_VALUE}
FIELD_MM = 30.0
DOUBTED = QColor("#ffb454")


class ResponseLesions(QWidget):
    def __init__(self, session: Session, view: ViewState, crosshair: Crosshair) -> None:
        super().__init__()
        self._session, self._view, self._crosshair = session, view, crosshair
        self._ids: list[str] = []
        self._picked: str | None = None
        self._waiting: dict[str, str] = {}
        self.table = table = LesionRows(HEADINGS)
        table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        table.cellClicked.connect(lambda line, _: self._go_to(self._ids[line]))
        self.redraw = button("Redraw", "Drop this contour, and drag across the lesion anew", self._redraw)
        self.gone = button(
            "Gone", "This lesion is no longer there", partial(self._do, steps.mark, Basis.GONE)
        )
        self.menu = QMenu(self)
        self.more = menu_button("More", "What else can be said of this lesion", self.menu)
        self.menu.aboutToShow.connect(self._fill_menu)
        tip = "The visits' dates, for doubling times and confirmation"
        self.dates = button("Dates…", tip, lambda: DatesDialog(self, session).open())
        stack(self, table, row(self.redraw, self.gone, self.more, self.dates), stretched=table)

    @property
    def selected(self) -> str | None:
        """A lesion that is gone has no record, so the case cannot hold it as its current one."""
        chosen = self._session.case.current_id or self._picked
        return chosen if chosen in self._ids else None

    def show_visit(self, summary: Summary, course: Course | None) -> None:
        case = self._session.case
        if not self._session.is_busy:
            self._picked = case.current_id or self._picked
        entries = {entry.id: entry for entry in summary.entries}
        lesions: dict[str, Entry | Record] = {**entries, **{record.id: record for record in case.lesions}}
        self._ids = list(lesions)
        self.table.setRowCount(len(lesions))
        self.table.setColumnHidden(HEADINGS.index("Before"), not case.visit.earlier)
        for line, (key, lesion) in enumerate(lesions.items()):
            basis = entries[key].basis if key in entries else Basis.OPEN
            growth = course.growth(key, len(course.visits) - 1) if course and key in course.roles else None
            texts = (
                lesion.name,
                self._role(key, course),
                _burden(course, key, -2),
                self._now(key, basis, course),
            )
            tips = (*texts[:2], *(f"Volume {growth}" if growth else text for text in texts[2:]))
            items = self.table.fill_row(line, colour_of(lesion.number), texts, tips)
            if case.visit.doubt(key, case.find(key)):
                items[-1].setForeground(DOUBTED)
        self.table.clearSelection()
        if self.selected:
            self.table.selectRow(self._ids.index(self.selected))
        for each in (self.redraw, self.gone):
            each.setVisible(bool(case.visit.earlier))
            each.setEnabled(self.selected in case.visit.followed)
        self.more.setEnabled(self.selected is not None)
        self._advance(waiting(summary, case) if course else {})

    def _advance(self, now_waiting: dict[str, str]) -> None:
        """Once the selected lesion counts, turn to the next that waits. Not after an undo, nor in a drag."""
        before, self._waiting, key = self._waiting, now_waiting, self.selected
        is_free = self._view.mouse_is_up.is_set() and not self._session.redoable
        if key in before and key not in now_waiting and now_waiting and is_free:
            later = self._ids[self._ids.index(key) :]
            self._go_to(next(each for each in later + self._ids if each in now_waiting))

    def _role(self, key: str, course: Course | None) -> str:
        visit = self._session.case.visit
        if visit.note(key).fragment_of or (key in visit.followed and visit.followed[key].fragment_of):
            return "fragment"
        if course and key in course.roles:
            return ROLE_WORDS.get(course.roles[key], course.roles[key])
        return Role.NEW if visit.earlier and key not in visit.followed else NO_VALUE

    def _now(self, key: str, basis: Basis, course: Course | None) -> str:
        case = self._session.case
        if basis is not Basis.OPEN:
            return SHORT_WORDS.get(basis) or _burden(course, key, -1)
        if (record := case.find(key)) is None:
            return "not seen"
        if case.visit.is_untouched_proposal(record):
            return "doubtful" if case.visit.doubt(key, record) else "proposed"
        return "to confirm" if record.is_draft else "to accept"

    def _go_to(self, key: str) -> None:
        session, self._picked = self._session, key
        record, place = session.case.find(key), session.case.visit.note(key).place
        if record:
            self._crosshair.go_to(record)
        else:
            session.do(lambda reading: reading.select(None))
        if place and not (record and (record.axes or record.mask)):
            self._crosshair.look_at(np.array(place), FIELD_MM)

    def _do(self, step: Callable[..., None], *arguments: Any, **fields: Any) -> None:
        if key := self.selected:
            self._session.do(lambda reading: step(reading, key, *arguments, **fields))

    def _redraw(self) -> None:
        self._do(steps.redraw)
        self._view.set(tool=Tool.AXIS, choice=Choice.REFINE, shows_lesions=True)

    def _fill_menu(self) -> None:
        self.menu.clear()
        case, key = self._session.case, self.selected or ""
        note, record = case.visit.note(key), case.find(key)
        if key in case.visit.followed:
            self.menu.addAction("Too small to measure", partial(self._do, steps.mark, Basis.TOO_SMALL))
            if record:
                title = "Unequivocal progression of a non-target"
                self._option(self.menu, title, note.progressed, progressed=not note.progressed)
        elif record:
            if organ_of_lesion(self._session.study, record) == "other":
                self.menu.addAction("Name its organ…", partial(self._ask_organ, note.organ))
            if case.visit.criteria and criteria_of(case).is_rano:
                self._option(
                    self.menu, "Non-enhancing tumour", not note.enhancing, enhancing=not note.enhancing
                )
            if case.visit.earlier:
                self._fill_links(note.fragment_of)
            else:
                for title, target in TARGETS.items():
                    self._option(self.menu, title, note.target is target, target=target)

    def _ask_organ(self, now: str) -> None:
        text, agreed = QInputDialog.getText(self, "Organ", "The lesion's organ, such as kidney:", text=now)
        if agreed:
            self._do(steps.describe, organ=text.strip())

    def _fill_links(self, parent: str | None) -> None:
        same, fragment = QMenu("Not new: it is", self.menu), QMenu("Not new: a fragment of", self.menu)
        self.menu.addMenu(same)
        self.menu.addMenu(fragment)
        for key, entry in self._session.case.visit.followed.items():
            same.addAction(entry.name.replace("&", "&&"), partial(self._do, steps.identify, key))
            if not entry.fragment_of:
                self._option(fragment, entry.name, key == parent, fragment_of=None if key == parent else key)

    def _option(self, menu: QMenu, title: str, is_on: bool, **fields: Any) -> None:
        action = QAction(title.replace("&", "&&"), menu)
        action.triggered.connect(lambda: self._do(steps.describe, **fields))
        menu.addAction(action)
        action.setCheckable(True)
        action.setChecked(is_on)


def _burden(course: Course | None, key: str, back: int) -> str:
    if course is None or key not in course.roles or len(course.visits) < -back:
        return NO_VALUE
    at = len(course.visits) + back
    if course.size(key, at) == GONE:
        return SHORT_WORDS[Basis.GONE]
    burden = course.burden(key, at)
    return NO_VALUE if burden is None else course.criteria.amount(burden)
