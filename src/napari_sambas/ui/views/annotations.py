"""Contours, lengths, the crosshair and the side markers, on a clear sheet over each canvas.

Repainting the sheet leaves napari's layers and its OpenGL scene alone, which is what lets the contour keep
up with the mouse on a laptop.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget
from skimage.measure import find_contours

from napari_sambas.case.record import Record
from napari_sambas.core.axis import Axis
from napari_sambas.core.grid import PLANES
from napari_sambas.core.mask import Mask
from napari_sambas.ui.layers.seeds import BACKGROUND_SEED, COLOURS, LESION_SEED
from napari_sambas.ui.state.desk import BallSketch, Desk, LineSketch, Tool, Wash
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.views.brush import SHADE, Brush
from napari_sambas.ui.views.pane import Pane
from napari_sambas.ui.workers.lane import postponed

TEXT = QColor("#dfe3e8")
CROSSHAIR = QColor(160, 200, 255, 95)
BALL = {Tool.ADD: QColor(COLOURS[LESION_SEED]), Tool.ERASE: QColor(COLOURS[BACKGROUND_SEED])}
CROSSHAIR_GAP_PIXELS = 18
# Where each array axis starts and where it runs to.
SIDES = ("IS", "AP", "RL")


def slice_of(axis: Axis, mask: Mask) -> tuple[int, int]:
    """The array axis across an axis' plane, and its slice."""
    across = PLANES.index(axis.plane)
    return across, round(mask.grid.to_index(axis.midpoint)[across])


def section_outlines(mask: Mask, across: int, at: int) -> list[np.ndarray]:
    """Closed lines round the mask's voxels on one slice, as indices, with the steps' corners eased."""
    depth = at - mask.box[across].start
    if not 0 <= depth < mask.voxels.shape[across]:
        return []
    corner = np.array([part.start for part in mask.box])
    outlines = []
    for line in find_contours(np.pad(np.moveaxis(mask.voxels, across, 0)[depth], 1), 0.5):
        ring = line[:-1] - 1
        if len(ring) > 12:
            ring = (np.roll(ring, 1, axis=0) + ring + np.roll(ring, -1, axis=0)) / 3
        outlines.append(np.insert(np.vstack([ring, ring[:1]]), across, depth, axis=1) + corner)
    return outlines


@dataclass(frozen=True)
class Section:
    """What one slice shows of a lesion."""

    place: tuple[int, int]
    outlines: list[np.ndarray]
    axes: list[Axis]

    @classmethod
    def of(cls, record: Record, across: int, at: int) -> Section:
        outlines = section_outlines(record.mask, across, at) if record.has_contour else []
        return cls(
            (across, at),
            outlines,
            [each for each in record.axes if slice_of(each, record.mask) == (across, at)],
        )


def _label(record: Record, axis: Axis, is_current: bool) -> str:
    """Lesions in the background say little, so that their labels do not cover their neighbours."""
    name = record.name if is_current else record.name.removeprefix("Lesion ")
    length = f"drawn {axis.length_mm:.1f} mm" if is_current or not record.has_contour else ""
    return " · ".join(filter(None, (name if axis is record.axes[0] else "", length)))


def side_markers(pane: Pane) -> Iterator[tuple[str, np.ndarray]]:
    """Each edge's letter and (x, y). They follow the camera, so they stay true if a view is flipped."""
    size = np.array([pane.canvas.width(), pane.canvas.height()])
    for along, step in enumerate(pane.pixels_per_step):
        if along != pane.across:
            onwards = np.round(step / np.linalg.norm(step))
            yield from zip(SIDES[along], (size * (1 - onwards) / 2, size * (1 + onwards) / 2), strict=True)


class Annotations(QWidget):
    def __init__(
        self, pane: Pane, desk: Desk, session: Session, caption: Callable[[], str] | None = None
    ) -> None:
        """Only the main view has a ``caption``."""
        super().__init__(pane.canvas)
        self._pane, self._desk, self._session = pane, desk, session
        self._grid, self._caption = session.study.grid, caption
        self._mouse: np.ndarray | None = None
        self._sections: WeakKeyDictionary[Record, Section] = WeakKeyDictionary()
        self._resized = postponed(pane.keep_fitted, self)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent; font-size: 12px")
        self.resize(pane.canvas.size())
        self.lower()
        self.show()
        pane.canvas.installEventFilter(self)
        desk.redrawn.connect(self.update)
        desk.sketched.connect(self._on_sketch)
        session.changed.connect(self.update)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        kind = event.type() if event else None
        if kind == QEvent.Type.Resize:
            self.resize(self._pane.canvas.size())
            self._resized.start()
        elif kind in (QEvent.Type.MouseMove, QEvent.Type.Leave):
            at = getattr(event, "position", None)
            self._mouse = np.array([at().x(), at().y()]) if at else None
            if self._desk.tool in BALL:
                self.update()
        return False

    def _on_sketch(self, across: int) -> None:
        if across == self._pane.across:
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if (across := self._pane.across) is None:
            return
        with QPainter(self) as painter:
            brush, desk = Brush(painter, self._pane, across), self._desk
            if desk.shows_lesions:
                for wash in desk.washes.values():
                    brush.wash(wash)
                if desk.tool is Tool.SEEDS and not self._caption:
                    self._paint_seeds(brush)
                if desk.pointed is not None and desk.pointed[across] == brush.slice:
                    brush.circle(brush.pixels(desk.pointed), CROSSHAIR_GAP_PIXELS / 1.5, TEXT)
                if desk.sketch is None:
                    self._paint_crosshair(brush)
                    self._paint_chords(brush)
                case = self._session.case
                for record in sorted(case.lesions, key=lambda each: each.id == case.current_id):
                    self._paint_lesion(brush, record)
            if isinstance(desk.sketch, LineSketch):
                self._paint_line_sketch(brush, desk.sketch)
            self._paint_ball(brush)
            self._paint_markers(brush)

    def _paint_lesion(self, brush: Brush, record: Record) -> None:
        here, sketch = (brush.across, brush.slice), self._desk.sketch
        section = self._sections.get(record)
        if section is None or section.place != here:
            section = self._sections[record] = Section.of(record, *here)
        if not (section.outlines or section.axes):
            return
        colour, is_current = QColor(record.colour), record.id == self._session.case.current_id
        redrawn = (
            isinstance(sketch, LineSketch)
            and sketch.aim.record.id == record.id
            and slice_of(sketch.aim.line, record.mask) == here
        )
        if redrawn:
            colour.setAlpha(90)
        for outline in section.outlines:
            brush.line(brush.pixels(outline), colour, 1.8 if is_current else 1.2, edged=True)
        for axis in () if redrawn else section.axes:
            self._paint_axis(brush, axis, colour, _label(record, axis, is_current), handles=record.is_draft)

    def _paint_line_sketch(self, brush: Brush, sketch: LineSketch) -> None:
        aim, colour = sketch.aim, QColor(sketch.aim.record.colour)
        if slice_of(aim.line, aim.record.mask) != (brush.across, brush.slice):
            return
        snapped = bool(sketch.outline and sketch.outline.snapped)
        for contour in sketch.outline.contours if sketch.outline else ():
            brush.line(
                brush.pixels(self._grid.to_index(contour)), colour, 3.0 if snapped else 1.8, edged=True
            )
        if not aim.record.is_draft:
            text = f"{aim.record.name} is confirmed"
        else:
            target = "New lesion" if sketch.is_new else f"{aim.record.name} · {aim.role}"
            text = f"{target} · {aim.line.length_mm:.1f} mm" + (" · snapped" if snapped else "")
        for axis in aim.on_slice:
            self._paint_axis(brush, axis, colour, text if axis is aim.line else "", handles=True)

    def _paint_axis(self, brush: Brush, axis: Axis, colour: QColor, text: str, handles: bool) -> None:
        ends = brush.pixels(self._grid.to_index(axis.ends))
        brush.line(ends, colour, 1.2, edged=True)
        for end in ends if handles else ():
            brush.circle(end, 3.2, SHADE, colour)
        if text and np.all((ends[1] > 0) & (ends[1] < brush.size)):
            onwards = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
            at = ends[1] + 14 * onwards
            if not 0 < at[0] + np.sign(onwards[0]) * brush.size_of(text)[0] < brush.size[0]:
                # Pushed back into the view, the label would cover the lesion.
                onwards = np.array([0, 1 if at[1] < brush.size[1] / 2 else -1])
                at = ends.mean(axis=0) + onwards * (np.linalg.norm(ends[1] - ends[0]) / 2 + 10)
            brush.label(text, at, onwards, colour)

    def _paint_chords(self, brush: Brush) -> None:
        chords, current = self._desk.chords, self._session.case.current
        if brush.across or not (chords and current and current.has_contour and chords.mask is current.mask):
            return
        colour = QColor(current.colour)
        long, short = current.measures.long_axis_mm, current.measures.short_axis_mm
        if chords.slice == brush.slice:
            text = f"Measured here: {long:.1f} \N{MULTIPLICATION SIGN} {short:.1f} mm"
            for ends in chords.ends:
                brush.line(brush.pixels(ends), colour, 1.2, edged=True, dashed=True)
        else:
            text = f"Measured on slice {chords.slice}: press M"
        # Below the side marker, which it would cover in a narrow view.
        brush.label(text, np.array([brush.size[0], brush.size_of(text)[1] + 4]), np.array([-1, 1]), colour)

    def _paint_seeds(self, brush: Brush) -> None:
        """The main view has the Seeds layer for this."""
        if current := self._session.case.current:
            for mask, tool in ((current.seeds.inside, Tool.ADD), (current.seeds.outside, Tool.ERASE)):
                brush.wash(Wash(mask.voxels.view(np.uint8), mask.box, {1: (*BALL[tool].getRgb()[:3], 128)}))

    def _paint_ball(self, brush: Brush) -> None:
        desk, sketch = self._desk, self._desk.sketch
        pixels_per_mm = float((np.linalg.norm(brush.steps, axis=1) / self._grid.spacing).max())
        if isinstance(sketch, BallSketch) and sketch.across == brush.across:
            trail = brush.pixels(np.array([sketch.points[0] + 1e-3, *sketch.points]))
            colour = QColor(*BALL[Tool.ADD if sketch.inside else Tool.ERASE].getRgb()[:3], 90)
            brush.line(trail, colour, sketch.diameter_mm * pixels_per_mm)
        if desk.tool in BALL and self._mouse is not None:
            brush.circle(self._mouse, desk.ball_mm * pixels_per_mm / 2, BALL[desk.tool])

    def _paint_crosshair(self, brush: Brush) -> None:
        """The lines stop short of the current lesion, so that they never hide its edge."""
        centre, reach = brush.pixels(self._desk.point), np.zeros((2, 2))
        current = self._session.case.current
        if current and current.has_contour:
            corners = brush.pixels(self._grid.to_index(current.mask.corners)) - centre
            if np.all((corners.min(axis=0) < 0) & (corners.max(axis=0) > 0)):
                reach = np.abs([corners.min(axis=0), corners.max(axis=0)])
        for sign, gaps in zip((-1, 1), reach + CROSSHAIR_GAP_PIXELS, strict=True):
            for direction, gap in zip(sign * np.eye(2), gaps, strict=True):
                brush.line([centre + gap * direction, centre + 1e4 * direction], CROSSHAIR, 1.0)

    def _paint_markers(self, brush: Brush) -> None:
        across = brush.across
        brush.label(f"{PLANES[across].capitalize()} {brush.slice}", np.zeros(2), np.ones(2), TEXT)
        if self._caption:
            brush.label(self._caption(), brush.size * (0, 1), np.array([1, -1]), TEXT)
        for letter, place in side_markers(self._pane) if self._session.scan.sides_known else ():
            brush.label(letter, place, np.zeros(2), TEXT)
