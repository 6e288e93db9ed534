"""Which series to open, and as which contrasts."""

# Qt's stubs allow None for a table's headers and items, which always exist here.
# mypy: disable-error-code=union-attr

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
)

from napari_sambas.case.saves.picks import last_pick, remember_pick
from napari_sambas.core.errors import InputError
from napari_sambas.core.study import MR_CONTRASTS
from napari_sambas.io.images.choices import Choice, select
from napari_sambas.ui.widgets import label, stack
from napari_sambas.ui.workers.waiting import front_window

UNNAMED = "other"
ADVICE = "Tick the series to open together. Lesions are measured on the voxels of T1c, or else of the first."
MIXED_VISITS = "These series are of different days. To compare visits, open one and use the Response tab."


def pick_series(choices: Sequence[Choice], opened: Mapping[str, str] | None = None) -> dict[str, str] | None:
    """Each contrast's name with its series' key, or None if the user cancels."""
    picker = SeriesPicker(choices, opened or last_pick(choices))
    picked = picker.picked() if picker.exec() else None
    picker.deleteLater()
    if picked:
        remember_pick(choices, picked)
    return picked


def likely(choices: Sequence[Choice]) -> list[Choice]:
    """What to tick at first: what would open unasked, or else the thinnest series of each MR contrast."""
    if proposed := [choice for choice in choices if choice.proposed]:
        return proposed
    if len({(choice.group, choice.date) for choice in choices}) > 1:
        return []
    rivals = ([each for each in choices if each.contrast == name and each.step_mm] for name in MR_CONTRASTS)
    return [min(series, key=lambda each: each.step_mm or 0) for series in rivals if series]


class SeriesPicker(QDialog):
    def __init__(self, choices: Sequence[Choice], opened: Mapping[str, str]) -> None:
        super().__init__(front_window())
        self.setWindowTitle("Choose series")
        self._choices = choices
        self.table = QTableWidget(len(choices), 3)
        self.table.setHorizontalHeaderLabels(["Series", "Date", "Contrast"])
        self.table.setColumnHidden(1, not any(choice.date for choice in choices))
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.ticks: list[QCheckBox] = []
        self.names: list[QComboBox] = []
        named, suggested = {key: name for name, key in opened.items()}, likely(choices)
        for line, choice in enumerate(choices):
            ticked = choice.key in named if named else choice in suggested
            self._add_row(line, choice, named.get(choice.key, choice.contrast), ticked)
        self.problem = label(wraps=True)
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel
        )
        self.open_button = buttons.button(QDialogButtonBox.StandardButton.Open)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        stack(self, self.table, self.problem, buttons, stretched=self.table).setContentsMargins(
            10, 10, 10, 10
        )
        self.resize(780, 380)
        self._check()

    def picked(self) -> dict[str, str]:
        return {name: choice.key for choice, name in self._ticked()}

    def _add_row(self, line: int, choice: Choice, contrast: str | None, ticked: bool) -> None:
        tick, name = QCheckBox(f"{choice.key}: {choice.description}".replace("&", "&&")), QComboBox()
        tick.setStyleSheet("QCheckBox { padding-left: 6px; background: transparent }")
        tick.setChecked(ticked)
        tick.clicked.connect(partial(self._on_tick, line))
        name.addItems([UNNAMED, *MR_CONTRASTS, "CT"])
        name.setCurrentText(contrast or UNNAMED)
        name.currentTextChanged.connect(self._check)
        self.table.setCellWidget(line, 0, tick)
        self.table.setItem(line, 1, QTableWidgetItem(str(choice.date or "")))
        self.table.setCellWidget(line, 2, name)
        self.ticks.append(tick)
        self.names.append(name)

    def _ticked(self) -> list[tuple[Choice, str]]:
        return [
            (choice, f"series {choice.key}" if name.currentText() == UNNAMED else name.currentText())
            for choice, tick, name in zip(self._choices, self.ticks, self.names, strict=True)
            if tick.isChecked()
        ]

    def _on_tick(self, line: int, is_ticked: bool) -> None:
        """A series takes the place of the one that has its contrast."""
        contrast = self.names[line].currentText()
        for tick, name in zip(self.ticks, self.names, strict=True):
            if is_ticked and tick is not self.ticks[line] and name.currentText() == contrast != UNNAMED:
                tick.setChecked(False)
        self._check()

    def _check(self) -> None:
        ticked, problem = self._ticked(), ""
        try:
            if ticked:
                select(self._choices, [choice.key for choice, _ in ticked], [name for _, name in ticked])
        except InputError as error:
            problem = str(error)
        is_mixed = len({choice.date for choice, _ in ticked}) > 1
        self.problem.setText(problem or (MIXED_VISITS if is_mixed else ADVICE))
        self.open_button.setEnabled(bool(ticked) and not problem)
