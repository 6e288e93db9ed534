"""For RANO and Macdonald: what would be measured of the selected lesion, shown for the reader to accept."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from qtpy.QtWidgets import QWidget

from napari_sambas.case.notes import Basis, Measured, is_as_proposed
from napari_sambas.case.reading import Reading
from napari_sambas.case.record import Record
from napari_sambas.core.errors import InputError
from napari_sambas.core.mask import Mask
from napari_sambas.followup.steps import accept, enhancement_maps, preview
from napari_sambas.ui.followup.follow_up import FollowUp
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import Overlay, ViewState
from napari_sambas.ui.views.annotations import volume_text
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.widgets import Toggles, button, label, row, stack

TINT = (255, 212, 59, 80)
BASES = {
    Basis.ENHANCING: ("Enhancing", "Measure the enhancing part, without necrosis, cysts or cavities"),
    Basis.CONTOUR: ("All of it", "Measure the whole contour. Erase cysts and cavities from it first."),
}


class SolidDisease(QWidget):
    def __init__(self, session: Session, view: ViewState, crosshair: Crosshair, follow_up: FollowUp) -> None:
        super().__init__()
        self._follow_up = follow_up
        self._session, self._view, self._crosshair = session, view, crosshair
        self._worker = session.workers.new("solid-disease")
        self._asked: tuple[Record, Basis] | None = None
        self._chosen: dict[str, Basis] = {}
        self._measured: Measured | None = None
        self.text = label(wraps=True)
        self.bases = Toggles(BASES, self._choose)
        self.accept = button(
            "Accept", "Confirm the contour, and that this is what is measured (Enter)", self._accept
        )
        stack(self, self.text, row(self.bases, self.accept))

    def refresh(self, is_shown: bool) -> None:
        case, record = self._session.case, self._session.case.current
        timeline = self._follow_up.timeline
        lesion = (
            timeline.lesions.get(record.id) if timeline and timeline.criteria.enhancing and record else None
        )
        applies = bool(lesion and record and record.has_contour and not record.uses_line)
        self.setVisible(applies)
        if record is None or lesion is None or not (applies and is_shown):
            self._clear()
            return
        last = lesion.last_seen(self._follow_up.at)
        before = case.notes.of(record.id).accepted(record) or (last.measurement if last else None)
        usual = before.basis if before and before.basis in BASES else Basis.ENHANCING
        basis = self._chosen.get(record.id, usual) if lesion.enhancing else Basis.CONTOUR
        self.bases.buttons[Basis.ENHANCING].setEnabled(lesion.enhancing)
        self.bases.select(basis)
        try:
            if basis is Basis.ENHANCING:
                enhancement_maps(self._session.scan.reading)
        except InputError as error:
            self._clear()
            self.text.setText(str(error))
            return
        if self._asked != (record, basis):
            self._clear()
            self._asked = record, basis
            self.text.setText("Measuring…")
            self._worker.run(lambda: preview(self._session.scan.reading, case, record.id, basis), self._show)

    def _choose(self, basis: Basis) -> None:
        if record := self._session.case.current:
            self._chosen[record.id] = basis
        self.refresh(True)

    def _show(self, found: tuple[Mask, Measured]) -> None:
        (mask, measured), session, record = found, self._session, self._session.case.current
        accepted = record and not record.is_draft and session.case.notes.of(record.id).accepted(record)
        is_accepted = bool(accepted and accepted.basis is measured.basis)
        # What was accepted stands, even if today's networks would split the lesion otherwise.
        self._measured = measured = accepted if accepted and is_accepted else measured
        size = measured.size
        lengths = f"{size.long_mm:.1f} \N{MULTIPLICATION SIGN} {size.short_mm:.1f} mm"
        amount = f"{lengths}, {volume_text(size.volume_ml or 0)} mL" if measured.axes else "nothing enhances"
        self.text.setText(f"{'Accepted' if is_accepted else 'To be measured'}: {amount}")
        self.accept.setEnabled(not is_accepted)
        self._view.show_overlay(
            self, Overlay(mask.voxels.astype(np.uint8), mask.box, {1: TINT}, measured.axes)
        )
        # While the reader works on a draft, the slice stays theirs.
        is_at_rest = record and (not record.is_draft or is_as_proposed(record))
        if measured.axes and is_at_rest and self._view.mouse_is_up.is_set():
            self._crosshair.move_to(session.study.grid.to_index(measured.axes[0].midpoint))

    def _accept(self) -> None:
        if step := self.acceptance():
            self._session.do(step)

    def acceptance(self) -> Callable[[Reading], None] | None:
        """The step that accepts what is shown. None while another step is about to change it."""
        record, measured = self._session.case.current, self._measured
        if record is None or measured is None or self._session.is_busy or not self.accept.isEnabled():
            return None
        return lambda reading: accept(reading, record.id, measured)

    def _clear(self) -> None:
        self._worker.cancel()
        self._asked = self._measured = None
        self.accept.setEnabled(False)
        self._view.show_overlay(self, None)
