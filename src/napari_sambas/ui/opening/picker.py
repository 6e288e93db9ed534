"""A dialog with a list to tick."""

from __future__ import annotations

from concurrent.futures import CancelledError

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QGridLayout, QPushButton, QWidget

from napari_sambas.ui.widgets import label, scrolling, stack
from napari_sambas.ui.workers.waiting import front_window


class Picker(QDialog):
    def __init__(self, title: str, advice: str) -> None:
        super().__init__(window := front_window())
        if window:  # `sambas view` keeps it hidden while a scan opens.
            window.show()
        self.setWindowTitle(title)
        self.ticks: list[QCheckBox] = []
        self.advice, rows, buttons = label(advice, wraps=True), QWidget(), QDialogButtonBox()
        self._rows = QGridLayout(rows)
        self._rows.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._rows.setColumnStretch(0, 1)
        self.open_button = QPushButton("Open")
        buttons.addButton(self.open_button, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.addButton(QDialogButtonBox.StandardButton.Cancel)
        self.open_button.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        page = scrolling(rows, stretched=rows)
        stack(self, page, self.advice, buttons, stretched=page).setContentsMargins(10, 10, 10, 10)
        self.resize(780, 380)

    def add_row(self, text: str, is_ticked: bool, *details: QWidget) -> QCheckBox:
        tick = QCheckBox(text.replace("&", "&&"))
        tick.setChecked(is_ticked)
        for column, widget in enumerate((tick, *details)):
            self._rows.addWidget(widget, len(self.ticks), column)
        self.ticks.append(tick)
        return tick

    def ask(self) -> list[int]:
        """The rows that the user ticks. Cancelling raises `CancelledError`."""
        self._check()
        for tick in self.ticks:
            tick.toggled.connect(self._check)
        is_accepted = self.exec()
        self.deleteLater()
        if not is_accepted:
            raise CancelledError
        return [line for line, tick in enumerate(self.ticks) if tick.isChecked()]

    def _check(self) -> None:
        self.open_button.setEnabled(any(tick.isChecked() for tick in self.ticks))
