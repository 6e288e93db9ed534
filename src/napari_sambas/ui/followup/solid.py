"""For RANO and Macdonald: what would be measured of the selected lesion, shown for the reader to accept."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget

from napari_sambas.case.reading import Reading
from napari_sambas.case.record import Record
from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.mask import Mask
from napari_sambas.followup.steps import accept, enhancement_maps, preview
from napari_sambas.followup.summary import criteria_of
from napari_sambas.followup.visit import Basis, Measured
from napari_sambas.ui.panels.card import volume_text
from napari_sambas.ui.panels.widgets import button, label, row, stack
from napari_sambas.ui.room import Room
from napari_sambas.ui.state.desk import Wash
from napari_sambas.ui.views.brush import SHADE, Brush
from napari_sambas.ui.workers.lane import Lane

TINT = (255, 212, 59, 80)
BASES = {
    Basis.ENHANCING: ("Enhancing", "Measure the enhancing part, without necrosis, cysts or cavities"),
    Basis.CONTOUR: ("All of it", "Measure the whole contour. Erase cysts and cavities from it first."),
}


class Solid(QWidget):
    def __init__(self, room: Room) -> None:
        super().__init__()
        self._room, self._lane = room, Lane("solid")
        self._asked: tuple[Record, Basis] | None = None
        self._chosen: dict[str, Basis] = {}
        self._measured: Measured | None = None
        self._chords = _Chords(room)
        self.text = label(wraps=True)
        self.bases = {
            basis: button(title, tip, partial(self._choose, basis), True)
            for basis, (title, tip) in BASES.items()
        }
        self.accept = button(
            "Accept", "Confirm the contour, and that this is what is measured (Enter)", self._accept
        )
        stack(self, self.text, row(*self.bases.values(), self.accept))
        room.confirming = self._acceptance
        room.workers.append(self._lane)
        room.session.closed.connect(self._close)

    def refresh(self, is_shown: bool) -> None:
        room, case, record = self._room, self._room.session.case, self._room.current
        applies = bool(case.visit.criteria and criteria_of(case).enhancing and record and record.has_contour)
        self.setVisible(applies)
        if record is None or not (applies and is_shown):
            self._clear()
            return
        accepted = case.visit.accepted(record)
        before = accepted or case.visit.followed.get(record.id)
        usual = before.basis if before and before.basis in BASES else Basis.ENHANCING
        enhances = case.visit.enhances(record.id)
        basis = self._chosen.get(record.id, usual) if enhances else Basis.CONTOUR
        self.bases[Basis.ENHANCING].setEnabled(enhances)
        for each, choice in self.bases.items():
            choice.setChecked(each is basis)
        try:
            if basis is Basis.ENHANCING:
                enhancement_maps(room.scan.reading)
        except InputError as error:
            self._clear()
            self.text.setText(str(error))
            return
        if self._asked != (record, basis):
            self._clear()
            self._asked = record, basis
            self.text.setText("Measuring…")
            self._lane.run(lambda: preview(room.scan.reading, case, record.id, basis), self._show)

    def _choose(self, basis: Basis) -> None:
        if record := self._room.current:
            self._chosen[record.id] = basis
        self.refresh(True)

    def _show(self, found: tuple[Mask, Measured]) -> None:
        (mask, measured), room, record = found, self._room, self._room.current
        accepted = record and not record.is_draft and room.session.case.visit.accepted(record)
        is_accepted = bool(accepted and accepted.basis is measured.basis)
        # What was accepted stands, even if today's networks would split the lesion otherwise.
        self._measured = measured = accepted if accepted and is_accepted else measured
        size = measured.size
        lengths = f"{size.long_mm:.1f} \N{MULTIPLICATION SIGN} {size.short_mm:.1f} mm"
        amount = f"{lengths}, {volume_text(size.volume_ml or 0)} mL" if measured.axes else "nothing enhances"
        self.text.setText(f"{'Accepted' if is_accepted else 'To be measured'}: {amount}")
        self.accept.setEnabled(not is_accepted)
        self._chords.axes = measured.axes
        room.desk.show_wash(self, Wash(mask.voxels.astype(np.uint8), mask.box, {1: TINT}))
        # While the reader works on a draft, the slice stays theirs.
        is_at_rest = record and (not record.is_draft or room.session.case.visit.is_untouched_proposal(record))
        if measured.axes and is_at_rest and room.desk.mouse_is_up.is_set():
            room.crosshair.move_to(room.scan.study.grid.to_index(measured.axes[0].midpoint))

    def _accept(self) -> None:
        if step := self._acceptance():
            self._room.session.do(step)

    def _acceptance(self) -> Callable[[Reading], None] | None:
        """Only of what is on show. While a step is under way, that is about to change."""
        record, measured = self._room.current, self._measured
        if record is None or measured is None or self._room.session.is_busy or not self.accept.isEnabled():
            return None
        return lambda reading: accept(reading, record.id, measured)

    def _clear(self) -> None:
        self._lane.forget()
        self._asked = self._measured = None
        self._chords.axes = ()
        self.accept.setEnabled(False)
        self._room.desk.show_wash(self, None)

    def _close(self) -> None:
        self._lane.forget()
        self._chords.hide()
        self._chords.deleteLater()


class _Chords(QWidget):
    """The two diameters, on a clear sheet over the main view."""

    def __init__(self, room: Room) -> None:
        super().__init__(room.panes[0].canvas)
        self._room, self._pane = room, room.panes[0]
        self.axes: tuple[Axis, ...] = ()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        self.show()
        room.desk.redrawn.connect(self._follow)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._pane.across != 0 or not self._room.desk.shows_lesions:
            return
        with QPainter(self) as painter:
            brush = Brush(painter, self._pane, 0)
            for axis in self.axes:
                ends = self._room.scan.study.grid.to_index(axis.ends)
                if round(ends[0, 0]) == brush.slice:
                    brush.line(brush.pixels(ends), SHADE, 3.5)
                    brush.line(brush.pixels(ends), QColor("white"), 1.5)

    def _follow(self) -> None:
        self.resize(self._pane.canvas.size() if self.axes else self.minimumSize())
        self.update()
