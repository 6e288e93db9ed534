"""Small controls and layouts that keep the panels alike. None takes the keyboard from the views."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from magicgui.widgets import ComboBox
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import (
    QBoxLayout,
    QLabel,
    QMenu,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QWidget,
)

from napari_sambas.ui.workers.worker import JobProgress

SPACING = 4
WARNING = "rgba(255, 176, 32, 60)"
DANGER = "rgba(255, 70, 70, 80)"
CALM = "rgba(90, 160, 255, 45)"


def button(
    text: str, tip: str, action: Callable[[], object] | None = None, checkable: bool = False
) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setCheckable(checkable)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if action:
        made.clicked.connect(lambda: action())
    return made


def menu_button(text: str, tip: str, menu: QMenu) -> QPushButton:
    made = button(f"{text} ▾", tip)
    made.clicked.connect(lambda: menu.popup(made.mapToGlobal(made.rect().bottomLeft())))
    return made


def combo(tip: str, picked: Callable[[Any], object] | None = None) -> ComboBox:
    """A list that calls ``picked`` only when the user chooses, and not when `show_choices` does."""
    box = ComboBox(tooltip=tip)
    box.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    box.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    if picked:
        box.native.activated.connect(lambda: picked(box.value))
    return box


def show_choices(box: ComboBox, choices: Iterable[tuple[str, Any]], chosen: object) -> None:
    """Fill the list with (title, value) pairs, and select the value ``chosen`` if it is among them.

    magicgui empties a list when it gets a parent, so place it first.
    """
    choices = list(choices)
    if choices != [(box.native.itemText(at), value) for at, value in enumerate(box.choices)]:
        box.choices = []
        box.choices = choices
    box.native.setCurrentIndex(box.choices.index(chosen) if chosen in box.choices else -1)


class Toggles(QWidget):
    """A row of buttons of which one is down. ``options`` has each value's title and tooltip."""

    def __init__(self, options: Mapping[Any, tuple[str, str]], picked: Callable[[Any], object]) -> None:
        super().__init__()
        self.buttons = {
            value: button(*words, partial(picked, value), checkable=True) for value, words in options.items()
        }
        stack(self, row(*self.buttons.values()))

    def select(self, chosen: object) -> None:
        for value, each in self.buttons.items():
            each.setChecked(value == chosen)


class ProgressRow(QWidget):
    """A progress bar with a Cancel button, shown while a job runs."""

    def __init__(self, title: str, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.bar, self.cancel = QProgressBar(), button("Cancel", "Stop it", cancel)
        stack(self, row(label(title), self.bar, self.cancel, stretched=self.bar))

    def show_progress(self, progress: JobProgress | None) -> None:
        self.setVisible(progress is not None)
        # Qt would paint the bar at once, and with it the whole window. This leaves it to the next frame.
        if (percent := progress.percent if progress else 0) != self.bar.value():
            self.bar.setUpdatesEnabled(False)
            self.bar.setValue(percent)
            self.bar.setUpdatesEnabled(True)


def label(text: str = "", wraps: bool = False, tint: str | None = None) -> QLabel:
    """A plain-text label, so that a name that looks like HTML is shown as typed."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wraps)
    if wraps:
        made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    if tint:
        made.setStyleSheet(tinted(tint))
    return made


def tinted(tint: str) -> str:
    return f"QLabel {{ background: {tint}; border-radius: 3px; padding: 5px }}"


def row(*widgets: QWidget, stretched: QWidget | None = None) -> QWidget:
    stack(made := QWidget(), *widgets, stretched=stretched).setDirection(QBoxLayout.Direction.LeftToRight)
    return made


def stack(parent: QWidget, *widgets: QWidget, stretched: QWidget | None = None) -> QBoxLayout:
    """Lay the widgets out in the parent, top to bottom. Spare room goes to ``stretched``."""
    layout = QBoxLayout(QBoxLayout.Direction.TopToBottom, parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(SPACING)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretched))
    return layout


def scrolling(*widgets: QWidget, stretched: QWidget) -> QScrollArea:
    """A stack that gets a scroll bar where the screen is too low for it."""
    area, content = QScrollArea(), QWidget()
    stack(content, *widgets, stretched=stretched)
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def swatch(colour: str) -> QIcon:
    dot = QPixmap(32, 32)
    dot.fill(Qt.GlobalColor.transparent)
    with QPainter(dot) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(QColor(colour))
        painter.setPen(QColor(colour).darker(150))
        painter.drawEllipse(5, 5, 22, 22)
    icon = QIcon(dot)
    icon.addPixmap(dot, QIcon.Mode.Selected)
    return icon
