"""From the mouse to the steps of each tool, alike in every plane."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QCoreApplication, Qt

from napari_sambas.case.aim import Choice
from napari_sambas.case.reading import Reading
from napari_sambas.core.axis import Axis
from napari_sambas.core.contour import Contour, on_slices
from napari_sambas.core.grid import PLANES, Slice
from napari_sambas.core.stroke import Paint, Stroke
from napari_sambas.ui.layers.seeds import LESION_SEED, SeedsLayer
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import Tool, Trail, ViewState
from napari_sambas.ui.views.axis_drag import AxisDrag
from napari_sambas.ui.views.changes import Changes
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.views.frames import Frames
from napari_sambas.ui.views.mouse_moves import MouseMoves
from napari_sambas.ui.views.pane import CLICK_PIXELS, NEAR_PIXELS, Pane

MERGES_MOVES = Qt.ApplicationAttribute.AA_CompressHighFrequencyEvents


class Gestures:
    """One gesture at a time. `drag` is a napari drag callback: it is resumed on each move and on release."""

    def __init__(
        self, session: Session, view: ViewState, crosshair: Crosshair, seeds: SeedsLayer, frames: Frames
    ) -> None:
        self._session, self._view, self._crosshair, self._seeds = session, view, crosshair, seeds
        self._grid = session.study.grid
        self.axis = AxisDrag(session, view, crosshair, frames)
        self._changes = Changes(session, view, crosshair)
        self._under_way: Generator[None, None, None] | None = None
        session.changed.connect(self._drop_preview)
        self._merged_moves = QCoreApplication.testAttribute(MERGES_MOVES)
        session.cleanup.callback(QCoreApplication.setAttribute, MERGES_MOVES, self._merged_moves)
        session.listen(view.changed, self._on_tool)

    def drag(self, pane: Pane, event: Any) -> Iterator[None]:
        self.cancel()
        self._under_way = self._gesture(pane, event)
        yield from self._under_way

    def cancel(self) -> bool:
        """Abandon the gesture under way. Says whether there was one."""
        if self._under_way is None or inspect.getgeneratorstate(self._under_way) != inspect.GEN_SUSPENDED:
            return False
        self._under_way.close()
        self._view.show_preview(None)
        return True

    def _gesture(self, pane: Pane, event: Any) -> Generator[None, None, None]:
        if pane.across is None or not 0 <= pane.slice < self._grid.shape[pane.across]:
            return
        if self._view.tool is Tool.SEEDS and not self._seeds.brush_mm:  # Fills and polygons are napari's.
            self._crosshair.move_to(pane.index_at(event.position))
            return
        self._view.mouse_is_up.clear()
        self._crosshair.move_to(np.where(np.arange(3) == pane.across, pane.slice, self._view.point))
        try:
            if self._view.tool in (Tool.AXIS, Tool.NONE):
                yield from self.axis.drag(pane, PLANES[pane.across], event)
            else:
                trail = yield from self._follow(pane, pane.across, event)
                self._view.mouse_is_up.set()
                self._finish(pane, trail, "Control" in event.modifiers)
        finally:
            self._view.mouse_is_up.set()
            if not self._session.is_busy:
                self._drop_preview()

    def _on_tool(self) -> None:
        # Qt keeps only the last of the moves that queue up. That suits a line, but cuts a stroke's corners.
        is_freehand = self._view.tool in (Tool.REDRAW, Tool.ADD, Tool.ERASE, Tool.SEEDS)
        QCoreApplication.setAttribute(MERGES_MOVES, self._merged_moves and not is_freehand)

    def _follow(self, pane: Pane, across: int, event: Any) -> Generator[None, None, Trail]:
        """Show the mouse's path until the release, and return it."""
        tool, diameter_mm = self._view.tool, self._view.ball_mm
        if tool is Tool.SEEDS:
            tool = Tool.ADD if self._seeds.value == LESION_SEED else Tool.ERASE
            diameter_mm = self._seeds.brush_mm or 1.0
        sampled = [pane.index_at(event.position)]
        moves: list[np.ndarray] = []
        with MouseMoves(
            pane.canvas, lambda move: moves.append(pane.index_under(move.position())), shared=True
        ):
            while True:
                # A script's drag comes through napari's callbacks alone.
                points = (sampled[0], *moves) if moves else tuple(sampled)
                if event.type == "mouse_release":
                    return Trail((*points, sampled[-1]), across, tool, diameter_mm)
                self._view.show_preview(Trail(points, across, tool, diameter_mm))
                yield
                sampled.append(pane.index_at(event.position))

    def _finish(self, pane: Pane, trail: Trail, adds: bool) -> None:
        view, place, plane = self._view, (trail.across, pane.slice), PLANES[trail.across]
        points = self._grid.to_world(trail.points)
        if trail.tool in (Tool.ADD, Tool.ERASE):
            ball = Stroke(points.tolist(), trail.diameter_mm / 2, inside=trail.tool is Tool.ADD)
            if view.tool is Tool.SEEDS:
                self._seeds.paint(ball, *place)
            else:
                self._correct(place, partial(_stroke, ball, place if view.is_exact else None))
        elif pane.pixels_apart(np.min(trail.points, axis=0), np.max(trail.points, axis=0)) < CLICK_PIXELS:
            self._crosshair.click(trail.points[0])
        elif trail.tool is Tool.SPLIT:
            view.reset_tool()
            self._session.do(lambda reading: reading.split(Axis.between(points[[0, -1]], plane)))
        else:
            line = Contour([np.vstack([points[0], points])], plane)
            near_mm = NEAR_PIXELS / pane.pixels_per_mm(self._grid)
            self._correct(place, lambda reading, choice: reading.redraw(line, near_mm, choice, adds))

    def _correct(self, place: Slice, step: Callable[[Reading, Choice], object]) -> None:
        choice = self._view.take_choice()
        self._changes.look_from(place)
        self._session.do(lambda reading: step(reading, choice))

    def _drop_preview(self) -> None:
        if self._view.mouse_is_up.is_set():
            self._view.show_preview(None)


def _stroke(ball: Stroke, brushed: Slice | None, reading: Reading, choice: Choice) -> None:
    """The exact brush is the ball's disc on one slice."""
    disc = brushed and Paint(on_slices(ball.voxels(reading.study.grid), [brushed]), ball.inside, exact=True)
    reading.stroke(disc or ball, choice)
