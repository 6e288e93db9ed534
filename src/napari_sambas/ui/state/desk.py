"""What all views show besides the case: the tool in hand, the crosshair, and the gesture under way."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from qtpy.QtCore import QObject, Signal

from napari_sambas.case.aim import Aim, Choice
from napari_sambas.core.grid import PLANES, Box
from napari_sambas.core.lesion import Outline
from napari_sambas.core.mask import Mask

BALL_RANGE_MM = (1.0, 40.0)


class Tool(StrEnum):
    AXIS = "axis"
    ADD = "add"
    ERASE = "erase"
    SEEDS = "seeds"
    NONE = "none"
    """One of the user's own layers is selected, and the main view is napari's."""


@dataclass(frozen=True, eq=False)
class LineSketch:
    aim: Aim
    is_new: bool
    outline: Outline | None = None

    @property
    def across(self) -> int:
        return PLANES.index(self.aim.line.plane)


@dataclass(frozen=True, eq=False)
class BallSketch:
    points: tuple[np.ndarray, ...]
    """As indices of the scan."""
    across: int
    diameter_mm: float
    inside: bool


@dataclass(frozen=True, eq=False)
class Chords:
    mask: Mask
    ends: np.ndarray
    """Of the mask's long and short axis, as indices."""

    @property
    def slice(self) -> int:
        return round(self.ends[0, 0, 0])


@dataclass(frozen=True, eq=False)
class Wash:
    """Colours laid over a box of the scan, such as tissues or a probability."""

    values: np.ndarray
    """uint8, of the box's shape."""
    box: Box
    colours: Mapping[int, tuple[int, ...]]
    """RGBA by value; other values are clear."""


class Desk(QObject):
    """Plain attributes, changed through `set` so that the views and the dock follow."""

    redrawn = Signal()
    """Something that the views paint has changed."""
    sketched = Signal(int)
    """Only the gesture has changed, which shows in the views across that array axis."""
    changed = Signal()
    """A setting that the dock shows has changed."""

    def __init__(self, point: np.ndarray) -> None:
        super().__init__()
        self.tool = Tool.AXIS
        self.choice = Choice.AUTO
        self.ball_mm = 6.0
        """The ball's diameter."""
        self.shows_lesions = True
        self.notice = ""
        """Shown in place of the hint, until the next change."""
        self.is_warning = False
        self.point = point
        """The voxel under the crosshair."""
        self.sketch: LineSketch | BallSketch | None = None
        """The gesture under way, or one whose result has not come yet."""
        self.washes: dict[object, Wash] = {}
        """By the panel that shows each."""
        self.chords: Chords | None = None
        """Of the lesion that was selected last."""
        self.pointed: np.ndarray | None = None
        """A place to ring, as indices, until the case changes."""
        self.mouse_is_up = threading.Event()
        """Background work waits for this between its steps."""
        self.mouse_is_up.set()

    def set(self, **settings: object) -> None:
        vars(self).update({"notice": "", "is_warning": False} | settings)
        self.changed.emit()
        self.redrawn.emit()

    def show_sketch(self, sketch: LineSketch | BallSketch | None) -> None:
        earlier, self.sketch = self.sketch, sketch
        if earlier and sketch and earlier.across == sketch.across:
            self.sketched.emit(sketch.across)
        elif earlier or sketch:
            self.redrawn.emit()

    def show_wash(self, owner: object, wash: Wash | None) -> None:
        self.washes.pop(owner, None)
        if wash:
            self.washes[owner] = wash
        self.redrawn.emit()

    def take_choice(self) -> Choice:
        """The choice for the gesture that just ended. A new lesion is asked for once; refining stays on."""
        choice = self.choice
        if choice is Choice.NEW:
            self.set(choice=Choice.AUTO)
        return choice
