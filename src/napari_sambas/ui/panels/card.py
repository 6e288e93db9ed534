"""The selected lesion: its measures, and the buttons that confirm it."""

from __future__ import annotations

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QGridLayout, QLabel, QRadioButton, QSizePolicy, QWidget
from superqt import QElidingLabel

from napari_sambas.case.reading import Reading
from napari_sambas.case.record import State
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.views.annotations import volume_text
from napari_sambas.ui.widgets import WARNING, button, label, row, stack, swatch

NO_VALUE = "\N{EN DASH}"
# By column of the lesion table: its row and column in the card, and its tooltip.
LENGTHS = {
    "long_axis_mm": (1, 1, "The contour's longest chord in the plane of acquisition. M goes there."),
    "short_axis_mm": (1, 2, "The contour's longest chord at right angles to that, on the same slice"),
    "diameter_3d_mm": (1, 3, "The contour's longest chord in any direction. Not the RECIST diameter."),
    "drawn_long_axis_mm": (2, 1, "The length of the line that you drew"),
    "drawn_short_axis_mm": (2, 2, "The length of the short axis that you drew"),
}


class LesionCard(QWidget):
    confirmed = Signal(object)
    """Asks for the lesion to be put in this `State`."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._colour, self.name, self.volume = label(), QElidingLabel(), label()
        self.name.setTextFormat(Qt.TextFormat.PlainText)
        self.name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        for big in (self.name, self.volume):
            big.setStyleSheet("QLabel { font-size: 18px; font-weight: 600 }")
        self.flags = label(wraps=True, tint=WARNING)
        self.expected_dice = label()
        self.expected_dice.setToolTip("The overlap with the true lesion that the model expects, from 0 to 1")
        self.lengths: dict[str, QLabel] = {}
        self.contour_counts, self.line_counts = QRadioButton("Contour"), QRadioButton("Drawn")
        self.contour_counts.setToolTip("The contour's diameters count")
        self.line_counts.setToolTip("Your lines count, and no longer change the contour or its volume")
        self.confirm = button(
            "Confirm contour",
            "Accept the contour and its measures (Enter)",
            lambda: self.confirmed.emit(State.CONTOUR),
        )
        self.axis_only = button(
            "Axis only",
            "Keep the drawn lengths and no volume (Shift+Enter)",
            lambda: self.confirmed.emit(State.AXIS),
        )
        self.reopen = button("Reopen", "Edit this lesion again (R)", lambda: session.do(Reading.reopen))
        self.delete = button("Delete", "Delete this lesion (Delete)", lambda: session.do(Reading.delete))
        title = row(self._colour, self.name, self.volume, stretched=self.name)
        buttons = row(self.confirm, self.axis_only, self.reopen, self.delete)
        stack(self, title, self._lengths_grid(), self.flags, buttons).setContentsMargins(0, 6, 0, 6)
        session.changed.connect(self._refresh)
        self._refresh()

    def _lengths_grid(self) -> QWidget:
        holder = QWidget()
        grid = QGridLayout(holder)
        grid.setContentsMargins(0, 0, 0, 2)
        grid.setSpacing(1)
        grid.addWidget(self.expected_dice, 0, 0)
        for column, title in enumerate(("Long", "Short", "3D"), start=1):
            grid.addWidget(label(title), 0, column, Qt.AlignmentFlag.AlignRight)
        for line, choice in enumerate((self.contour_counts, self.line_counts), start=1):
            choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            choice.clicked.connect(self._choose_diameters)
            grid.addWidget(choice, line, 0)
        for key, (line, column, tip) in LENGTHS.items():
            self.lengths[key] = label()
            self.lengths[key].setToolTip(tip)
            self.lengths[key].setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            # Long numbers must not widen the dock.
            self.lengths[key].setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            grid.addWidget(self.lengths[key], line, column)
            grid.setColumnStretch(column, 1)
        return holder

    def _choose_diameters(self) -> None:
        line_counts = self.line_counts.isChecked()
        self._session.do(lambda reading: reading.count_line(line_counts))

    def _refresh(self) -> None:
        record = self._session.case.current
        values = self._session.scan.row(record) if record else {}
        is_line = bool(record and (record.line_counts or record.uses_line))
        (self.line_counts if is_line else self.contour_counts).setChecked(True)
        self.line_counts.setText(record.axes_origin.capitalize() if record else "Drawn")
        for choice in (self.contour_counts, self.line_counts):
            choice.setEnabled(bool(record and record.has_contour))
        self._colour.setPixmap(swatch(record.colour if record else "gray").pixmap(18, 18))
        self.name.setText(record.name if record else "No lesion")
        measured = record and record.has_contour
        no_volume = "axis only" if record and record.state is State.AXIS else ""
        self.volume.setText(
            f"{volume_text(record.measures.volume_ml)} mL" if record and measured else no_volume
        )
        for key, shown in self.lengths.items():
            shown.setText(f"{values[key]:.1f} mm" if key in values else NO_VALUE)
        dice = values.get("expected_dice")
        self.expected_dice.setText("" if dice is None else f"Dice ≈ {dice:.2f}")
        self.flags.setText(f"⚠ {values.get('flags')}")
        self.flags.setVisible(bool(values.get("flags")))
        is_confirmed = record is not None and not record.is_draft
        self.confirm.setVisible(not is_confirmed)
        self.axis_only.setVisible(not is_confirmed)
        self.reopen.setVisible(is_confirmed)
        self.confirm.setEnabled(bool(measured))
        self.axis_only.setEnabled(bool(record and record.axes))
        self.delete.setEnabled(record is not None)
