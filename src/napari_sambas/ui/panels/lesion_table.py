"""All lesions of the case. A click goes to one, and a double click renames it."""

# Qt's stubs allow None for a table's headers and items, which always exist here.
# mypy: disable-error-code=union-attr

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape

from qtpy.QtCore import QSignalBlocker, QSize, Qt, Signal
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from napari_sambas.case.record import Record, State
from napari_sambas.ui.panels.card import NO_VALUE
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.views.annotations import volume_text
from napari_sambas.ui.widgets import swatch

HEADINGS = ("Lesion", "State", "mm", "mL")
STATES = {State.DRAFT: "draft", State.CONTOUR: "✓ contour", State.AXIS: "✓ axis"}
ROW_PIXELS = 24


class LesionRows(QTableWidget):
    """A table with a row for each lesion, and its name first."""

    def __init__(self, headings: tuple[str, ...]) -> None:
        super().__init__(0, len(headings))
        self.setHorizontalHeaderLabels(headings)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_PIXELS)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setHighlightSections(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setMinimumHeight(3 * ROW_PIXELS)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    @contextmanager
    def filling(self, lines: Sequence[int]) -> Iterator[None]:
        """After each changed cell Qt would measure every row again, so it hears of these rows at once."""
        model = self.model()
        with QSignalBlocker(model):
            yield
        if lines:
            model.dataChanged.emit(model.index(lines[0], 0), model.index(lines[-1], self.columnCount() - 1))

    def fill_row(
        self, line: int, colour: str, texts: Iterable[str], tips: Iterable[str]
    ) -> list[QTableWidgetItem]:
        items = [QTableWidgetItem(text) for text in texts]
        items[0].setIcon(swatch(colour))
        for column, (item, tip) in enumerate(zip(items, tips, strict=True)):
            item.setToolTip(f"<nobr>{escape(tip)}</nobr>")
            self.setItem(line, column, item)
        return items

    def sizeHint(self) -> QSize:
        # It scrolls by itself, so it never asks for a height that makes the whole dock scroll.
        return self.minimumSizeHint()


class LesionTable(LesionRows):
    chosen = Signal(object)
    """Asks to go to this record."""
    edited = Signal()
    """Renaming has ended, so the views should get the keyboard back."""

    def __init__(self, session: Session) -> None:
        super().__init__(HEADINGS)
        self._session = session
        self._records: tuple[Record, ...] = ()
        self.setEditTriggers(QTableWidget.EditTrigger.DoubleClicked)
        self.cellClicked.connect(lambda row, _: self.chosen.emit(self._records[row]))
        self.itemDelegate().commitData.connect(self._rename)
        self.itemDelegate().closeEditor.connect(lambda: self.edited.emit())
        session.changed.connect(self._refresh)
        session.warned.connect(self._rewrite)
        self._refresh()

    def _rename(self) -> None:
        record, name = self._records[self.currentRow()], self.currentItem().text()
        self._session.do(lambda reading: reading.rename(name, record.id))

    def _rewrite(self) -> None:
        self._records = ()
        self._refresh()

    def _refresh(self) -> None:
        case = self._session.case
        self.setRowCount(len(case.lesions))
        changed = [
            line for line, each in enumerate(case.lesions) if self._records[line : line + 1] != (each,)
        ]
        with self.filling(changed):
            for line in changed:
                self._fill(line, case.lesions[line])
        self._records = case.lesions
        if case.current is None:
            self.clearSelection()
        elif self.state() != QTableWidget.State.EditingState:
            self.selectRow(case.lesions.index(case.current))

    def _fill(self, line: int, record: Record) -> None:
        flags, measures = self._session.scan.row(record)["flags"], record.measures
        lengths = "\N{MULTIPLICATION SIGN}".join(
            f"{each:.1f}" for each in record.diameters if each is not None
        )
        source = f"The contour's long and short axis in the {record.mask.grid.plane} plane"
        if record.uses_line:
            lengths, source = f"{record.axes_origin} {lengths}", f"The axes as {record.axes_origin}"
        texts = (
            record.name,
            STATES[record.state] + ("" if record.is_shown else ", hidden") + (" ⚠" if flags else ""),
            lengths,
            volume_text(measures.volume_ml) if record.has_contour else NO_VALUE,
        )
        tips = (
            f"{record.name}: double-click to rename",
            f"{record.state}; {flags}" if flags else record.state,
            source,
            "Volume",
        )
        items = self.fill_row(line, record.colour, texts, tips)
        for item in items[1:]:
            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
        for item in items[2:]:
            item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
