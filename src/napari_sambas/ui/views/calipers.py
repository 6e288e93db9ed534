"""Where the selected lesion's long and short axis were measured, which need not be on the drawn slice."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from napari_sambas.core.axis import Axis
from napari_sambas.core.mask import Mask
from napari_sambas.core.measures import chords
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import MeasuredAxes, ViewState
from napari_sambas.ui.views.crosshair import Crosshair


class Calipers:
    def __init__(self, session: Session, view: ViewState, crosshair: Crosshair) -> None:
        self._session, self._view, self._crosshair = session, view, crosshair
        self._worker = session.workers.new("calipers")
        session.shown.connect(self._update)
        self._update()

    def go_to_slice(self) -> None:
        """Show the slice on which the axes were measured."""
        self._find(self._look_at)

    def _update(self) -> None:
        current, known = self._session.case.current, self._view.measured
        if not (current and known and known.mask is current.mask):
            self._find(self._show)

    def _find(self, then: Callable[[MeasuredAxes], None]) -> None:
        if (current := self._session.case.current) and current.has_contour:
            self._worker.run(partial(_axes_of, current.mask), then)

    def _show(self, measured: MeasuredAxes) -> None:
        self._view.measured = measured
        self._view.redrawn.emit()

    def _look_at(self, measured: MeasuredAxes) -> None:
        if self._view.mouse_is_up.is_set():
            self._crosshair.look_at(measured.axes[0].midpoint, measured.axes[0].length_mm)


def _axes_of(mask: Mask) -> MeasuredAxes:
    return MeasuredAxes(mask, tuple(Axis.between(ends, mask.grid.plane) for ends in chords(mask)))
