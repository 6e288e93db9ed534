"""Dragging an axis, or one of its ends."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QMouseEvent

from napari_sambas.case.aim import Aim, Choice, aim_end, aim_line
from napari_sambas.case.record import Record
from napari_sambas.core.axis import SHORTEST_AXIS_MM, Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Plane
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import ViewState
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.views.drag_preview import DragPreview
from napari_sambas.ui.views.frames import Frames
from napari_sambas.ui.views.mouse_moves import MouseMoves
from napari_sambas.ui.views.pane import CLICK_PIXELS, Pane

GRAB_PIXELS = 7

Grabbed = tuple[Record, int, int]


class AxisDrag:
    def __init__(self, session: Session, view: ViewState, crosshair: Crosshair, frames: Frames) -> None:
        self._session, self._view, self._crosshair, self._frames = session, view, crosshair, frames
        self._grid = session.study.grid
        self._pane: Pane | None = None
        self._line: Axis | None = None
        self._grabbed: Grabbed | None = None
        self._snap = True
        self._released: tuple[Aim, np.ndarray] | None = None
        self._preview = DragPreview(session, view, crosshair, self._frames)
        session.cleanup.callback(self._frames.release)
        session.changed.connect(self._frames.release)
        session.shown.connect(self._on_shown)
        view.changed.connect(self._show)

    def drag(self, pane: Pane, plane: Plane, event: Any) -> Iterator[None]:
        start = pane.index_at(event.position)
        self._pane, self._grabbed = pane, self._end_near(pane, start)
        self._preview.begin(pane)

        def line_to(end: np.ndarray) -> Axis | None:
            ends = self._grid.to_world([start, end])
            is_click = pane.pixels_apart(start, end) < CLICK_PIXELS or math.dist(*ends) < SHORTEST_AXIS_MM
            return None if is_click else Axis.between(ends, plane)

        def take(move: QMouseEvent) -> None:
            # In whole pixels, as napari gives the release.
            line = line_to(pane.index_under(move.position().toPoint()))
            self._move(line, Qt.KeyboardModifier.ControlModifier not in move.modifiers())

        try:
            with MouseMoves(pane.canvas, take, shared=False):
                while True:
                    yield
                    line, snap = line_to(pane.index_at(event.position)), "Control" not in event.modifiers
                    if event.type == "mouse_release":
                        break
                    self._move(line, snap)  # A script's drag comes through napari's callbacks.
            self._line, self._snap = line, snap
            aim = self._aimed()
        finally:
            self._line = None
            self._preview.stop()
        self._view.mouse_is_up.set()
        if line is None:
            self._crosshair.click(start)
        elif aim:
            self._release(aim, line)

    def allow_snap(self, snap: bool) -> None:
        self._move(self._line, snap)

    def _move(self, line: Axis | None, snap: bool) -> None:
        if (line, snap) != (self._line, self._snap):
            if self._line and not line:
                self._preview.clear()
            self._line, self._snap = line, snap
            self._show()

    def _show(self) -> None:
        if aim := self._aimed():
            self._preview.show(aim, self._snap)

    def _aimed(self) -> Aim | None:
        if self._line and self._grabbed:
            with suppress(InputError):  # The end lies on the axis' other end.
                return aim_end(*self._grabbed, self._line.ends[1])
            return None
        return aim_line(self._session.case, self._line, self._view.choice) if self._line else None

    def _end_near(self, pane: Pane, index: np.ndarray) -> Grabbed | None:
        """A draft, one of its axes and the end of it that the mouse is on."""
        ends = {
            (record, at, end): pane.pixels_apart(self._grid.to_index(point), index)
            for record in self._session.case.lesions
            for at, axis in enumerate(record.axes)
            if record.is_draft and record.is_shown and axis.slice_on(self._grid) == (pane.across, pane.slice)
            for end, point in enumerate(axis.ends)
        }
        nearest = min(ends, key=ends.__getitem__, default=None)
        grabs = self._view.shows_lesions and self._view.choice is not Choice.NEW
        return nearest if grabs and nearest and ends[nearest] <= GRAB_PIXELS else None

    def _release(self, aim: Aim, line: Axis) -> None:
        snap = self._snap
        if self._grabbed:
            self._session.do(lambda reading: reading.move_axes(aim.record.id, aim.axes, snap))
        else:
            # The line is aimed again in its turn, since an earlier one may still be being solved.
            choice = self._view.take_choice()
            self._session.do(lambda reading: reading.draw(line, choice, snap))
        self._released = aim, self._view.point
        self._frames.hold()  # Most results come sooner than a frame would take.

    def _on_shown(self) -> None:
        """Centre on the new lesion, unless the reader has moved on. Sooner, it would slow the solver."""
        released, self._released = self._released, None
        if released and released[1] is self._view.point:
            self._crosshair.centre_on(released[0].line.midpoint, released[0].longest_mm, still=self._pane)
