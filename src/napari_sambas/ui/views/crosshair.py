"""Keeps the planes on one voxel, and takes them to a lesion."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_sambas.case.aim import lesion_at
from napari_sambas.case.record import Record
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import Tool, ViewState
from napari_sambas.ui.views.pane import Pane

FIELD_PER_LENGTH = 2.5
FIELD_PER_BOX = 1.5
SMALLEST_FIELD_MM = 80.0


class Crosshair:
    def __init__(self, panes: Sequence[Pane], view: ViewState, session: Session) -> None:
        """The first pane is the main view, whose zoom stays the reader's."""
        self._panes, self._view, self._session, self._grid = panes, view, session, session.study.grid
        self._notches = 0.0
        self._moving = False
        self.move_to(view.point)
        for across, pane in enumerate(panes[1:], start=1):
            session.cleanup.callback(pane.look_along, across)  # The side views outlast the scan.
        for pane in panes:
            for name in ("point", "order", "ndisplay"):
                session.listen(pane.model.dims.events[name], self._on_scroll)
        session.listen(view.changed, self._stay_on_scan)

    @property
    def main(self) -> Pane:
        return self._panes[0]

    def move_to(self, index: ArrayLike) -> None:
        self._view.point = self._on_scan(index)
        self._moving = True
        try:
            for pane in self._panes:
                pane.show_slice_of(self._view.point)
        finally:
            self._moving = False
        self._moved()

    def click(self, index: np.ndarray) -> None:
        """Move to a voxel, and select the lesion there."""
        self.move_to(index)
        if clicked := lesion_at(self._session.case, self._grid.to_world(index)):
            self._session.do(lambda reading: reading.select(clicked.id))

    def scroll(self, pane: Pane, notches: float) -> None:
        """Move by a slice for each notch of the wheel. A touchpad sends fractions, which add up."""
        slices = int(self._notches + notches)
        self._notches += notches - slices
        if pane.across is not None and self._view.mouse_is_up.is_set():
            self.move_to(self._view.point + slices * np.eye(3)[pane.across])

    def centre_on(self, point: np.ndarray, length_mm: float, still: Pane | None = None) -> None:
        """Centre the views on something of this size at a point in RAS. ``still`` neither pans nor zooms."""
        self.move_to(self._grid.to_index(point))
        for _ in self.centring_on(point, length_mm, still):
            pass

    def centring_on(self, point: np.ndarray, length_mm: float, still: Pane | None) -> Iterator[None]:
        """As `centre_on`, one view a step."""
        index, field = self._on_scan(self._grid.to_index(point)), self._field(length_mm)
        for pane in self._panes:
            if pane is not still:
                pane.centre_on(index, None if pane is self._panes[0] else field)
                self.move_to(np.where(np.arange(3) == pane.across, index, self._view.point))
                yield

    def look_at(self, point: np.ndarray, length_mm: float) -> None:
        """As `centre_on`, but a main view that shows the whole slice stays where it is."""
        self.centre_on(point, length_mm, still=self._panes[0] if self._panes[0].is_fitted else None)

    def go_to(self, record: Record) -> None:
        """Select a lesion, and show the slice of its long axis in the plane where that was drawn."""
        self._session.do(lambda reading: reading.select(record.id))
        if record.axes or record.mask:
            length_mm = record.axes[0].length_mm if record.axes else record.measures.diameter_3d_mm
            self.look_at(record.middle, length_mm)

    def go_to_measured(self) -> None:
        """Show the slice on which the selected lesion's long and short axis were measured."""
        if (current := self._session.case.current) and current.has_contour:
            self.look_at(current.chords[0].mean(axis=0), current.measures.long_axis_mm)

    def exchange(self, side: Pane) -> None:
        """Exchange the planes of the main view and another. Given the main view, it goes back to axial."""
        main, point = self._panes[0], self._view.point
        if side is main:
            side = next((pane for pane in self._panes[1:] if pane.across == 0), self._panes[1])
        if main.across is not None and side.across is not None:
            for pane, across in ((main, side.across), (side, main.across)):
                pane.look_along(across)
            self.move_to(point)
            for pane in (main, side):
                self.zoom_in(pane)

    def zoom_in(self, pane: Pane) -> None:
        """Fill the view with the selected lesion if the crosshair is on it, or else enlarge the crosshair."""
        middle, field = self._view.point, self._field(0)
        if (current := self._session.case.current) and current.has_contour:
            low, high = np.array([(part.start, part.stop - 1) for part in current.mask.box]).T
            field = np.maximum(field, FIELD_PER_BOX * (high - low))
            if np.all(np.abs(2 * middle - low - high) <= field):
                middle = (low + high) / 2
        pane.centre_on(middle, field)

    def _stay_on_scan(self) -> None:
        """napari's slider spans every layer, but past this scan's ends our tools have nothing to draw on."""
        main = self._panes[0]
        is_outside = main.across is not None and not 0 <= main.slice < self._grid.shape[main.across]
        if is_outside and self._view.tool is not Tool.NONE:
            self.move_to(self._view.point)

    def _on_scan(self, index: ArrayLike) -> np.ndarray:
        return np.rint(index).astype(int).clip(0, np.array(self._grid.shape) - 1)

    def _field(self, length_mm: float) -> np.ndarray:
        return max(FIELD_PER_LENGTH * length_mm, SMALLEST_FIELD_MM) / self._grid.spacing

    def _moved(self) -> None:
        """A side view follows the crosshair once that leaves it, unless the reader is drawing."""
        for pane in self._panes[1:] if self._view.mouse_is_up.is_set() else ():
            x, y = pane.to_pixels(self._view.point)
            if not (pane.is_fitted or (0 <= x <= pane.canvas.width() and 0 <= y <= pane.canvas.height())):
                pane.centre_on(self._view.point)
        self._view.redrawn.emit()

    def _on_scroll(self, event: object) -> None:
        """A slider, key or script changed a slice. During a drag the change is taken back."""
        if self._moving:
            return
        point = self._view.point.copy()
        pane = next(pane for pane in self._panes if pane.model.dims is getattr(event, "source", None))
        if pane.across is None:
            return
        if not self._view.mouse_is_up.is_set():
            self.move_to(point)
            return
        point[pane.across] = np.clip(pane.slice, 0, self._grid.shape[pane.across] - 1)
        self._view.point = point
        self._stay_on_scan()
        self._moved()
