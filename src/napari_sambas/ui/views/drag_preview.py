"""What a dragged axis shows before its release: its contour, and the lesion in the other views."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from napari_sambas.case.aim import Aim
from napari_sambas.case.record import Record
from napari_sambas.case.solving import live_outline, practice_line
from napari_sambas.core.errors import InputError
from napari_sambas.core.lesion import Outline
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import AxisPreview, ViewState
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.views.frames import Frames
from napari_sambas.ui.views.pane import Pane
from napari_sambas.ui.workers.timers import paint_now, postponed
from napari_sambas.ui.workers.worker import report

RESTING_MS = 20
"""A mouse that has been still for this long since its contour came is likely to be released there."""
SOLVER_PAUSE_SECONDS = 0.2
"""Between two 3D previews, while the mouse moves."""
STEADY_SHARE = 0.1
"""Of the line's length. The other views keep their slices until its middle has moved this far."""


class DragPreview:
    """It solves the request that a release would, so the release finds its result remembered."""

    def __init__(self, session: Session, view: ViewState, crosshair: Crosshair, frames: Frames) -> None:
        self._session, self._view, self._crosshair, self._frames = session, view, crosshair, frames
        self._contours = session.workers.new("contour")
        self._pane: Pane | None = None
        self._newest: tuple[Aim, bool] | None = None
        self._solved: object = None
        self._is_solving, self._next_solve = False, 0.0
        self._centring: Iterator[None] = iter(())
        self._centred: np.ndarray | None = None
        self._resting, self._catching_up = postponed(self._on_rest), postponed(self._outline)
        self._resting.setInterval(RESTING_MS)
        session.warmed_up.connect(self._warm_up)

    def begin(self, pane: Pane) -> None:
        self._pane, self._next_solve = pane, time.monotonic() + SOLVER_PAUSE_SECONDS / 2
        self.clear()

    def show(self, aim: Aim, snap: bool) -> None:
        last, is_new = self._shown_of(aim.record), aim.record not in self._session.case.lesions
        self._view.show_preview(replace(last, aim=aim) if last else AxisPreview(aim, is_new))
        is_outlined = self._session.is_warm and aim.record.is_draft and aim.record.follows_axes
        self._newest = (aim, snap) if is_outlined else None
        self._resting.stop()
        self._outline()

    def stop(self) -> None:
        """What it shows stays, until the release's result comes."""
        self._newest = self._solved = self._centred = None
        self._centring = iter(())
        self._contours.cancel()
        self._frames.release()

    def clear(self) -> None:
        self.stop()
        self._view.show_preview(None)

    def _warm_up(self) -> None:
        from napari_sambas.models.threads import use_threads

        # A contour is too small to gain from more.
        self._contours.run(partial(use_threads, lambda _: 1))
        # torch prepares its kernels for each thread anew.
        study = self._session.study
        self._contours.run(
            lambda: live_outline(study, practice_line(study), None, True), failed=_unless_input
        )

    def _shown_of(self, record: Record) -> AxisPreview | None:
        # A new lesion gets another id with each move, but keeps its number.
        shown = self._view.preview
        return shown if isinstance(shown, AxisPreview) and shown.aim.record.number == record.number else None

    def _hold_painting(self) -> None:
        """All else is painted with the next contour, which a frame of its own would hold up."""
        if self._contours.is_idle or not self._frames.is_held:
            self._frames.hold()

    def _outline(self) -> None:
        self._catching_up.stop()
        if self._newest is None:
            return
        self._hold_painting()
        if self._contours.is_idle:
            (aim, snap), reading = self._newest, self._session.scan.reading
            asked = replace(aim, record=reading.with_settings(aim.record))
            self._contours.run(
                partial(live_outline, reading.study, asked, reading.maps, snap),
                partial(self._show_outline, aim, snap),
                partial(self._on_no_outline, aim),
            )
            next(self._centring, None)

    def _show_outline(self, aim: Aim, snap: bool, outline: Outline) -> None:
        if shown := self._shown_of(aim.record):
            self._view.show_preview(replace(shown, outline=outline))
            self._frames.release()
            paint_now()
            if time.monotonic() >= self._next_solve:
                self._solve(aim, snap)
        self._after_outline(aim)

    def _on_no_outline(self, aim: Aim, error: BaseException) -> None:
        _unless_input(error)
        self._after_outline(aim)

    def _after_outline(self, aim: Aim) -> None:
        """A move that came during the frame goes before the timer, so the next contour is of the newest."""
        has_moved = self._newest and self._newest[0] is not aim
        (self._catching_up if has_moved else self._resting).start()

    def _on_rest(self) -> None:
        if self._newest:
            self._solve(*self._newest)
        if not self._is_solving:
            for _ in self._centring:
                pass

    def _solve(self, aim: Aim, snap: bool) -> None:
        """Ask for the 3D lesion. One that has strokes is left to the release, since each is applied anew."""
        if (
            self._is_solving
            or self._session.is_busy
            or aim.record.strokes
            or (aim.axes, snap) == self._solved
        ):
            return
        self._is_solving, self._solved = True, (aim.axes, snap)
        self._session.try_out(
            lambda reading: reading.with_axes(aim.record, aim.axes, snap), partial(self._show_lesion, aim)
        )

    def _show_lesion(self, aim: Aim, lesion: Record | None) -> None:
        self._is_solving, self._next_solve = False, time.monotonic() + SOLVER_PAUSE_SECONDS
        if lesion and self._solved and (shown := self._shown_of(lesion)):
            self._hold_painting()
            self._view.show_preview(replace(shown, lesion=lesion))
            middle = aim.line.midpoint
            if self._centred is None or math.dist(self._centred, middle) > STEADY_SHARE * aim.longest_mm:
                self._centred = middle
                self._centring = self._crosshair.centring_on(middle, aim.longest_mm, still=self._pane)
        if self._contours.is_idle and not (self._resting.isActive() or self._catching_up.isActive()):
            self._on_rest()


def _unless_input(error: BaseException) -> None:
    # A line that cannot be outlined says why when it is released, not on every move.
    if not isinstance(error, InputError):
        report(error)
