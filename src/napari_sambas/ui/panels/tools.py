"""How the scan is shown, the tool in hand, and what the next drag will do."""

from __future__ import annotations

from functools import partial

from magicgui.widgets import ComboBox, FloatSpinBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_sambas.case.aim import Choice
from napari_sambas.ui.layers.seeds import BACKGROUND_SEED, LESION_SEED
from napari_sambas.ui.panels.hint import hint
from napari_sambas.ui.panels.widgets import CALM, WARNING, button, check_only, label, row, stack, tinted
from napari_sambas.ui.room import Room
from napari_sambas.ui.state.desk import BALL_RANGE_MM, Tool
from napari_sambas.ui.workers.lane import postponed

PATIENCE_MS = 250
BY_HAND = "Own window"
TOOLS = {
    Tool.AXIS: ("Axis", "Drag across a lesion, or drag an end of its axis (L)"),
    Tool.ADD: ("Add", "Add with a ball that is round in millimetres (A)"),
    Tool.ERASE: ("Erase", "Erase with the ball (E)"),
    Tool.SEEDS: ("Seeds", "Mark lesion and background with napari's brush, fill and polygon (S)"),
}
CHOICES = {
    Choice.AUTO: ("Auto", "A drag across a lesion refines it; one elsewhere starts a new lesion (N cycles)"),
    Choice.NEW: ("New", "The next drag starts a new lesion, wherever it is (N cycles)"),
    Choice.REFINE: ("Refine", "Every drag refines the selected lesion, wherever it is (N cycles)"),
}
SEEDS = {
    LESION_SEED: ("Lesion", "Paint what is lesion"),
    BACKGROUND_SEED: ("Background", "Paint what is not"),
}


SEED_MODES = {
    "paint": ("Brush", "Paint seeds (P); [ and ] change the size"),
    "polygon": ("Polygon", "Click its corners, then press Enter (3)"),
    "fill": ("Fill", "Fill an area that seeds enclose (F)"),
    "erase": ("Rubber", "Take seeds away again (E)"),
}


class Display(QWidget):
    def __init__(self, room: Room) -> None:
        super().__init__()
        self._images = images = room.images
        self.contrast = ComboBox(choices=lambda _: list(images.contrasts), tooltip="The contrast shown (C)")
        self.preset = ComboBox(
            choices=lambda _: [*images.presets, BY_HAND],
            tooltip="The window (W). Drag with the right button to set your own.",
        )
        for box in (self.contrast, self.preset):
            box.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        stack(self, row(self.contrast.native, self.preset.native))
        self._refresh()
        self.contrast.changed.connect(images.show)
        self.preset.changed.connect(self._use_preset)
        images.changed.connect(self._refresh)

    def _use_preset(self, name: str) -> None:
        if name != BY_HAND:
            self._images.use_preset(name)

    def _refresh(self) -> None:
        for box, value in (
            (self.contrast, self._images.contrast),
            (self.preset, self._images.preset or BY_HAND),
        ):
            with box.changed.blocked():
                box.reset_choices()
                if value in box.choices:
                    box.value = value


class Tools(QWidget):
    def __init__(self, room: Room) -> None:
        super().__init__()
        self._room, desk, seeds = room, room.desk, room.layers.seeds
        self.tools = {
            tool: button(*words, partial(room.pick_up, tool), checkable=True) for tool, words in TOOLS.items()
        }
        self.choices = {
            choice: button(*words, partial(desk.set, choice=choice), checkable=True)
            for choice, words in CHOICES.items()
        }
        self.seeds = {
            value: button(*words, partial(self._paint_with, value), checkable=True)
            for value, words in SEEDS.items()
        }
        self.seed_modes = {
            mode: button(*words, partial(self._paint_by, mode), checkable=True)
            for mode, words in SEED_MODES.items()
        }
        low, high = BALL_RANGE_MM
        self.ball = FloatSpinBox(
            value=desk.ball_mm, min=low, max=high, step=1, tooltip="The ball's diameter ([ and ])"
        )
        self.ball.native.setDecimals(1)
        self.ball.native.setSuffix(" mm")
        self.ball.native.setKeyboardTracking(False)
        self.ball.changed.connect(self._resize_ball)
        self.hint = label(wraps=True)
        self._ball_row = row(label("Ball"), self.ball.native, stretched=self.ball.native)
        self._seed_row = QWidget()
        stack(self._seed_row, row(*self.seeds.values()), row(*self.seed_modes.values()))
        next_drag = row(label("Next drag"), *self.choices.values())
        stack(self, row(*self.tools.values()), self._ball_row, self._seed_row, next_drag, self.hint)
        # A result usually comes within a blink, and a line that flashes would only hold it up.
        self._patience = postponed(self._refresh, self)
        self._patience.setInterval(PATIENCE_MS)
        room.session.began.connect(self._patience.start)
        room.session.changed.connect(self._patience.stop)
        for signal in (desk.changed, room.session.changed, room.session.warmed_up):
            signal.connect(self._refresh)
        seeds.events.selected_label.connect(self._refresh)
        seeds.events.mode.connect(self._refresh)
        self._refresh()

    def _paint_with(self, value: int) -> None:
        self._room.layers.seeds.selected_label = value
        self._refresh()

    def _paint_by(self, mode: str) -> None:
        self._room.layers.seeds.mode = mode
        self._refresh()

    def _resize_ball(self, diameter: float) -> None:
        self._room.desk.set(ball_mm=diameter)
        self._room.panes[0].canvas.setFocus()

    def _refresh(self) -> None:
        desk, seeds = self._room.desk, self._room.layers.seeds
        check_only(self.tools, desk.tool)
        check_only(self.choices, desk.choice)
        check_only(self.seeds, min(seeds.selected_label, BACKGROUND_SEED))
        check_only(self.seed_modes, seeds.mode)
        self._ball_row.setVisible(desk.tool in (Tool.ADD, Tool.ERASE))
        self._seed_row.setVisible(desk.tool is Tool.SEEDS)
        with self.ball.changed.blocked():
            self.ball.value = desk.ball_mm
        self.hint.setText(
            hint(self._room, is_slow=self._room.session.is_busy and not self._patience.isActive())
        )
        if (style := tinted(WARNING if desk.is_warning else CALM)) != self.hint.styleSheet():
            self.hint.setStyleSheet(style)
