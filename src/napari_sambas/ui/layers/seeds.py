"""The Seeds layer: it shows the selected lesion's strokes, and each edit of it becomes a stroke."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils import DirectLabelColormap

from napari_sambas.core.contour import on_slices
from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.pieces import pieces_with
from napari_sambas.core.stroke import Paint, Stroke
from napari_sambas.ui.layers.mask_painter import MaskPainter, blank_labels
from napari_sambas.ui.state.scan import SCAN
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import ViewState
from napari_sambas.ui.workers.timers import postponed

LESION_SEED, BACKGROUND_SEED = 1, 2
COLOURS = {None: "#ff6b6b", 0: "transparent", LESION_SEED: "#5fe0a0", BACKGROUND_SEED: "#ff6b6b"}
BRUSH_MM = 3.0


class SeedsLayer:
    def __init__(self, session: Session, view: ViewState, placement: Mapping[str, Any]) -> None:
        self._session, self._view, self._grid = session, view, session.study.grid
        self.layer = Labels(
            blank_labels(self._grid.shape),
            name="Seeds",
            metadata={SCAN: session.scan},
            colormap=DirectLabelColormap(color_dict=COLOURS),
            opacity=0.5,
            visible=False,
            **placement,
        )
        self.layer.brush_size = max(1, round(BRUSH_MM / self._grid.spacing.min()))
        # The first search of a large scan's pages is twenty times slower than the next.
        session.workers.new("seeds").run(self.layer.data.max)
        self._painter = MaskPainter(self.layer)
        # napari announces a fill or a polygon before it writes the voxels.
        self._painted = postponed(self._take_edit)
        self.layer.events.paint.connect(self._on_paint)
        session.shown.connect(self._show_strokes)
        session.closed.connect(self._close)
        self._show_strokes()

    @property
    def is_idle(self) -> bool:
        return not self._painted.isActive()

    @property
    def brush_mm(self) -> float | None:
        """The brush's diameter. None unless the brush or the rubber is selected."""
        is_brush = self.layer.mode in ("paint", "erase")
        return float(self.layer.brush_size * self._grid.spacing.min()) if is_brush else None

    @property
    def value(self) -> int:
        """What the brush writes."""
        return 0 if self.layer.mode == "erase" else self.layer.selected_label

    def paint(self, stroke: Stroke, across: int, at: int) -> None:
        """Do what napari's brush would along the stroke, on a slice of any plane."""
        ball = stroke.voxels(self._grid)
        ball = on_slices(ball, [(across, at)]) if self.layer.n_edit_dimensions == 2 else ball
        indices = np.argwhere(ball.voxels) + [part.start for part in ball.box]
        self.layer.data_setitem(tuple(indices.T), self.value)

    def _close(self) -> None:
        if not self.is_idle:
            self._painted.stop()
            self._take_edit()

    def _on_paint(self) -> None:
        self._painted.start()

    def _show_strokes(self) -> None:
        if self.is_idle:
            seeds = (self._session.case.current or self._session.case.blank()).seeds
            self._painter.show({LESION_SEED: seeds.inside, BACKGROUND_SEED: seeds.outside})

    def _take_edit(self) -> None:
        """Whatever differs from the seeds last shown is the reader's, by brush, fill or polygon."""
        shown, nothing = self._painter.shown, Mask.empty(self._grid)
        was_added, was_erased = shown.get(LESION_SEED, nothing), shown.get(BACKGROUND_SEED, nothing)
        added, erased = _seeds_in(self.layer.data, self._grid)
        self._painter.shown = {LESION_SEED: added, BACKGROUND_SEED: erased}
        choice = self._view.take_choice()
        if cleared := (was_added | was_erased) - (added | erased):
            self._session.do(lambda reading: reading.withdraw(cleared))
        if (inside := added - was_added) and self.layer.mode in ("polygon", "fill"):
            # A polygon or a fill. Earlier seeds that it joins, such as a line round it, belong to its area.
            across = int(np.argmin(inside.voxels.shape))
            section = on_slices(added, [(across, inside.box[across].start)]) | inside
            area = Mask.of(self._grid, pieces_with(section.voxels, inside.within(section.box)), section.box)
            self._session.do(lambda reading: reading.enclose(area, choice))
        elif inside:
            self._session.do(lambda reading: reading.stroke(Paint(inside), choice))
        if outside := erased - was_erased:
            self._session.do(lambda reading: reading.stroke(Paint(outside, inside=False), choice))


def _seeds_in(data: np.ndarray, grid: Grid) -> tuple[Mask, Mask]:
    # One pass of `max` finds the slices with seeds several times faster than `any` does.
    filled = np.flatnonzero(data.reshape(len(data), -1).max(axis=1)).tolist()
    slab = (slice(filled[0], filled[-1] + 1) if filled else slice(0, 0), slice(0, None), slice(0, None))
    box = Mask.of(grid, data[slab], slab).box
    return Mask.of(grid, data[box] == LESION_SEED, box), Mask.of(grid, data[box] > LESION_SEED, box)
