"""The lesions as the criteria see them at this visit, and the commonest things to say of one."""

from __future__ import annotations

from functools import partial

import numpy as np
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_sambas.case.aim import Choice
from napari_sambas.case.notes import Basis, is_untouched_proposal
from napari_sambas.followup import steps
from napari_sambas.followup.timeline import FollowedLesion, Timeline
from napari_sambas.response.baseline import Role
from napari_sambas.ui.followup.dialogs import ask_signature
from napari_sambas.ui.followup.follow_up import FollowUp
from napari_sambas.ui.followup.lesion_menu import LesionMenu
from napari_sambas.ui.panels.card import NO_VALUE
from napari_sambas.ui.panels.lesion_table import LesionRows
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import Tool, ViewState
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.widgets import button, menu_button, row, stack
from napari_sambas.ui.workers.waiting import reporting

HEADINGS = ("Lesion", "Role", "Before", "Now")
SHORT_WORDS = {Basis.GONE: "gone", Basis.TOO_SMALL: "too small", Basis.PRESENT: "present"}
ROLE_WORDS: dict[str, str] = {Role.NON_MEASURABLE: "non-target", Role.UNKNOWN: NO_VALUE, "": NO_VALUE}
DOUBTED = QColor("#ffb454")


class ResponseLesions(QWidget):
    def __init__(self, session: Session, view: ViewState, crosshair: Crosshair, follow_up: FollowUp) -> None:
        super().__init__()
        self._session, self._view, self._crosshair, self._follow_up = session, view, crosshair, follow_up
        self._ids: list[str] = []
        self._waiting: list[str] = []
        self._shown: tuple[Timeline, str | None] | None = None
        self.table = table = LesionRows(HEADINGS)
        table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        table.cellClicked.connect(lambda line, _: self._go_to(self._ids[line]))
        table.cellDoubleClicked.connect(lambda line, _: self._go_to_scan_of(self._ids[line]))
        self.menu = menu = LesionMenu(self, session, view, follow_up)
        self.redraw = button("Anew", "Drop this contour, and drag across the lesion anew", self._redraw)
        self.gone = button("Gone", "It is no longer there", partial(menu.do, steps.mark, Basis.GONE))
        tip = "It is still there, and needs no size"
        self.present = button("Present", tip, partial(menu.do, steps.mark, Basis.PRESENT))
        self.more = menu_button("More", "What else can be said of this lesion", menu)
        self.sign = button("Sign…", "Put your name to this visit", self._sign)
        stack(self, table, row(self.redraw, self.gone, self.present, self.more, self.sign), stretched=table)

    def show_visit(self, timeline: Timeline) -> None:
        at, key, case = self._follow_up.at, self._follow_up.selected, self._session.case
        if self._shown == (timeline, key):  # As at each step of a comparison's progress.
            return
        self._shown = timeline, key
        lesions = [each for each in timeline.lesions.values() if at in each.entries]
        self._ids = [each.id for each in lesions]
        self.table.setRowCount(len(lesions))
        self.table.setColumnHidden(HEADINGS.index("Before"), not at)
        with self.table.filling(range(len(lesions))):
            for line, lesion in enumerate(lesions):
                self._fill(line, timeline, lesion)
        self.table.clearSelection()
        if key:
            self.table.selectRow(self._ids.index(key))
        is_followed = bool(key and case.notes.of(key).earlier)
        for each in (self.redraw, self.gone, self.present):
            each.setVisible(bool(at))
            each.setEnabled(is_followed)
        self.present.setEnabled(bool(key and is_followed and timeline.role(key) != Role.TARGET))
        self.sign.setText("Signed" if timeline.visits[at].trail else "Sign…")
        self.sign.setEnabled(not timeline.visits[at].trail)
        self._advance(timeline.waiting_on(self._follow_up.store.key))

    def _fill(self, line: int, timeline: Timeline, lesion: FollowedLesion) -> None:
        at = self._follow_up.at
        role, entry, now = timeline.role(lesion.id), lesion.entries[at], self._now(timeline, lesion)
        word = "fragment" if role.startswith("fragment") else ROLE_WORDS.get(role, role)
        before, course = lesion.entries.get(at - 1), timeline.course
        growth = course and lesion.id in course.roles and course.growth(lesion.id, at)
        tip = str(entry.measurement) + f"; volume {growth}" * bool(growth and str(growth))
        if not self._is_here(lesion):
            tip += ". Double-click to open the scan that shows it."
        texts = (lesion.name, word, _amount(timeline, lesion, at - 1), now)
        tips = (lesion.name, role, str(before.measurement) if before else "", tip)
        items = self.table.fill_row(line, lesion.colour, texts, tips)
        if now == "doubtful" or entry.unchecked:
            items[-1].setForeground(DOUBTED)

    def _advance(self, waiting: list[str]) -> None:
        """Once the selected lesion counts, turn to the next that waits. Not after an undo, nor in a drag."""
        before, self._waiting, key = self._waiting, waiting, self._follow_up.selected
        is_free = self._view.mouse_is_up.is_set() and not self._session.redoable
        if key in before and key not in waiting and waiting and is_free:
            later = self._ids[self._ids.index(key) :]
            self._go_to(next(each for each in later + self._ids if each in waiting))

    def _is_here(self, lesion: FollowedLesion) -> bool:
        return lesion.entries[self._follow_up.at].belongs_on(self._follow_up.store.key)

    def _now(self, timeline: Timeline, lesion: FollowedLesion) -> str:
        entry, case = lesion.entries[self._follow_up.at], self._session.case
        note, record = case.notes.of(lesion.id), case.find(lesion.id)
        if not entry.is_open:
            return _amount(timeline, lesion, self._follow_up.at)
        if not self._is_here(lesion):
            return "other scan"
        if record is None:
            return NO_VALUE if lesion.is_benign else "not seen"
        if is_untouched_proposal(record):
            return "doubtful" if note.doubt and note.doubt not in note.checked else "proposed"
        return "to confirm" if record.is_draft else "to accept"

    def _go_to(self, key: str) -> None:
        session, self._follow_up.picked = self._session, key
        record, place = session.case.find(key), session.case.notes.of(key).place
        if record:
            self._crosshair.go_to(record)
        else:
            session.do(lambda reading: reading.select(None))
        if place and not (record and (record.axes or record.mask)):
            self._crosshair.look_at(np.array(place), 0.0)

    def _go_to_scan_of(self, key: str) -> None:
        if (timeline := self._follow_up.timeline) and not self._is_here(lesion := timeline.lesions[key]):
            with reporting(self._session.warned.emit):
                self._follow_up.show(lesion.entries[self._follow_up.at].scan.key)

    def _redraw(self) -> None:
        self.menu.do(steps.redraw)
        self._view.set(tool=Tool.AXIS, choice=Choice.REFINE, shows_lesions=True)

    def _sign(self) -> None:
        if timeline := self._follow_up.timeline:
            ask_signature(self, self._follow_up, timeline)


def _amount(timeline: Timeline, lesion: FollowedLesion, at: int) -> str:
    """What it adds to the sum at that visit, or would as a target. The reader's word on it comes first."""
    entry, course = lesion.entries.get(at), timeline.course
    if entry is None or entry.is_open or (size := entry.measurement.size) is None:
        return NO_VALUE
    if size.progressed or size.equivocal:
        return "progressed" if size.progressed else "equivocal"
    burden = course.burden(lesion.id, at) if course and lesion.id in course.roles else None
    return SHORT_WORDS.get(entry.measurement.basis) or (
        NO_VALUE if burden is None else timeline.criteria.amount(burden)
    )
