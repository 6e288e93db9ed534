"""Contours, lengths, the crosshair and the side markers, on a transparent widget over each canvas.

Repainting it leaves napari's layers and its OpenGL scene alone, which is what lets the contour keep
up with the mouse on a laptop.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from weakref import WeakKeyDictionary

import numpy as np
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget

from napari_sambas.case.record import Record
from napari_sambas.core.axis import Axis
from napari_sambas.core.grid import PLANES, Slice, nearest_index
from napari_sambas.core.mask import Mask
from napari_sambas.imaging.outlines import slice_outlines
from napari_sambas.ui.layers.seeds import BACKGROUND_SEED, COLOURS, LESION_SEED
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import AxisPreview, Overlay, Tool, Trail, ViewState
from napari_sambas.ui.views.painter import SHADE, PanePainter
from napari_sambas.ui.views.pane import NEAR_PIXELS, Pane
from napari_sambas.ui.workers.timers import postponed

TEXT = QColor("#dfe3e8")
CROSSHAIR = QColor(160, 200, 255, 95)
PEN = QColor("#00d9ff")
BALL = {Tool.ADD: QColor(COLOURS[LESION_SEED]), Tool.ERASE: QColor(COLOURS[BACKGROUND_SEED])}
CROSSHAIR_GAP_PIXELS = 18
RING_PIXELS = 9
TICK_PIXELS = (5, 14)
"""Where the mark of a drawn slice begins and ends, outside the lesion."""
# Where each array axis starts and where it runs to.
SIDES = ("IS", "AP", "RL")


def section_outlines(mask: Mask, across: int, at: int) -> list[np.ndarray]:
    """Closed lines round the mask's voxels on one slice, as indices, with the steps' corners eased."""
    outlines = []
    for line in slice_outlines(mask, across, at):
        ring = line[:-1]
        if len(ring) > 12:
            ring = (np.roll(ring, 1, axis=0) + ring + np.roll(ring, -1, axis=0)) / 3
        outlines.append(np.vstack([ring, ring[:1]]))
    return outlines


def volume_text(volume_ml: float) -> str:
    decimals = 3 if volume_ml < 0.1 else 2 if volume_ml < 100 else 1
    return f"{volume_ml:.{decimals}f}"


def _label(record: Record, axis: Axis, is_current: bool) -> str:
    """Lesions in the background say little, so that their labels do not cover their neighbours."""
    name = record.name if is_current else record.name.removeprefix("Lesion ")
    length = f"{record.axes_origin} {axis.length_mm:.1f} mm" if is_current or not record.has_contour else ""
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
        self, pane: Pane, view: ViewState, session: Session, caption: Callable[[], str] | None = None
    ) -> None:
        """Only the main view has a ``caption``."""
        super().__init__(pane.canvas)
        self._pane, self._view, self._session = pane, view, session
        self._grid, self._caption = session.study.grid, caption
        self._mouse: np.ndarray | None = None
        self._outlines: WeakKeyDictionary[Record, tuple[Slice, list[np.ndarray]]] = WeakKeyDictionary()
        self._resized = postponed(pane.keep_fitted, self)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent; font-size: 12px")
        self.resize(pane.canvas.size())
        self.lower()
        self.show()
        pane.canvas.installEventFilter(self)
        view.redrawn.connect(self.update)
        view.preview_changed.connect(self._on_preview)
        session.changed.connect(self.update)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        kind = event.type() if event else None
        if kind == QEvent.Type.Resize:
            self.resize(self._pane.canvas.size())
            self._resized.start()
        elif kind in (QEvent.Type.MouseMove, QEvent.Type.Leave):
            at = getattr(event, "position", None)
            self._mouse = np.array([at().x(), at().y()]) if at else None
            if self._view.tool in BALL:
                self.update()
        return False

    def _on_preview(self, across: int) -> None:
        if across == self._pane.across:
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if (across := self._pane.across) is None:
            return
        with QPainter(self) as qt_painter:
            painter, view = PanePainter(qt_painter, self._pane, across), self._view
            if view.shows_lesions:
                self._paint_case(painter)
            if isinstance(view.preview, AxisPreview):
                self._paint_axis_preview(painter, view.preview)
            elif view.preview and view.preview.across == across:
                self._paint_trail(painter, view.preview)
            if view.tool in BALL and self._mouse is not None:
                radius = view.ball_mm * self._pane.pixels_per_mm(self._grid) / 2
                painter.circle(self._mouse, radius, BALL[view.tool])
            self._paint_markers(painter)

    def _paint_case(self, painter: PanePainter) -> None:
        view, case = self._view, self._session.case
        current = case.current
        for overlay in view.overlays.values():
            painter.overlay(overlay)
            for axis in self._on_slice(overlay.axes, painter):
                painter.line(self._pixels(painter, axis.ends), QColor("white"), 1.5)
        if current and view.tool is Tool.SEEDS and not self._caption:  # The main view has the Seeds layer.
            for mask, tool in ((current.seeds.inside, Tool.ADD), (current.seeds.outside, Tool.ERASE)):
                rgba = (*BALL[tool].getRgb()[:3], 128)
                painter.overlay(Overlay(mask.voxels.view(np.uint8), mask.box, {1: rgba}))
        for mark in view.marks if self._caption else ():
            if round(mark.index[painter.across]) == painter.slice:
                painter.circle(centre := painter.pixels(mark.index), RING_PIXELS, QColor(mark.colour))
                painter.label(mark.text, centre + RING_PIXELS, (1, 1), QColor(mark.colour))
        if view.preview is None:
            self._paint_crosshair(painter)
        for record in sorted(case.lesions, key=lambda each: each is current):
            if record is current and record.is_shown and record.has_contour:
                self._paint_measured(painter, record)
                self._paint_drawn_slices(painter, record)
            if record.is_shown:
                self._paint_lesion(painter, record, record is current)

    def _pixels(self, painter: PanePainter, points: np.ndarray) -> np.ndarray:
        return painter.pixels(self._grid.to_index(points))

    def _on_slice(self, axes: tuple[Axis, ...], painter: PanePainter) -> list[Axis]:
        return [axis for axis in axes if axis.slice_on(self._grid) == painter.place]

    def _paint_outlines(self, painter: PanePainter, record: Record, colour: QColor, width: float) -> None:
        if record not in self._outlines or self._outlines[record][0] != painter.place:
            self._outlines[record] = painter.place, section_outlines(record.mask, *painter.place)
        for outline in self._outlines[record][1]:
            painter.line(painter.pixels(outline), colour, width)

    def _paint_lesion(self, painter: PanePainter, record: Record, is_current: bool) -> None:
        preview, colour = self._view.preview, QColor(record.colour)
        is_dragged = (
            isinstance(preview, AxisPreview)
            and preview.aim.record.id == record.id
            and (preview.lesion or preview.aim.line.slice_on(self._grid) == painter.place)
        )
        if is_dragged and record.follows_axes:
            colour.setAlpha(90)
        if record.has_contour:
            self._paint_outlines(painter, record, colour, 1.8 if is_current else 1.2)
        # Axes would hide the edge that is being corrected.
        if not (is_dragged or self._view.tool is Tool.REDRAW):
            for axis in self._on_slice(record.axes, painter):
                self._paint_axis(painter, axis, colour, _label(record, axis, is_current), record.is_draft)

    def _paint_axis_preview(self, painter: PanePainter, preview: AxisPreview) -> None:
        aim, colour = preview.aim, QColor(preview.aim.record.colour)
        if aim.line.slice_on(self._grid) != painter.place:
            if preview.lesion:
                self._paint_outlines(painter, preview.lesion, colour, 1.8)
            return
        snapped = bool(preview.outline and preview.outline.snapped)
        for contour in preview.outline.contours if preview.outline else ():
            painter.line(self._pixels(painter, contour), colour, 3.0 if snapped else 1.8)
        if not aim.record.is_draft:
            text = f"{aim.record.name} is confirmed"
        else:
            target = "New lesion" if preview.is_new else f"{aim.record.name} · {aim.role}"
            text = f"{target} · {aim.line.length_mm:.1f} mm"
            text += f" · {volume_text(preview.lesion.measures.volume_ml)} mL" if preview.lesion else ""
            text += " · snapped" if snapped else ""
            text += "" if aim.record.follows_axes else " · the contour stays"
        for axis in aim.on_slice:
            self._paint_axis(painter, axis, colour, text if axis is aim.line else "", handles=True)

    def _paint_axis(self, painter: PanePainter, axis: Axis, colour: QColor, text: str, handles: bool) -> None:
        painter.line(ends := self._pixels(painter, axis.ends), colour)
        for end in ends if handles else ():
            painter.circle(end, 3.2, SHADE, colour)
        if text and np.all((ends[1] > 0) & (ends[1] < painter.size)):
            onwards = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
            at = ends[1] + 14 * onwards
            if not 0 < at[0] + np.sign(onwards[0]) * painter.size_of(text)[0] < painter.size[0]:
                # Pushed back into the view, the label would cover the lesion.
                onwards = np.array([0, 1 if at[1] < painter.size[1] / 2 else -1])
                at = ends.mean(axis=0) + onwards * (np.linalg.norm(ends[1] - ends[0]) / 2 + 10)
            painter.label(text, at, onwards, colour)

    def _paint_measured(self, painter: PanePainter, record: Record) -> None:
        """The long and the short axis that were measured, which need not be on the drawn slice."""
        if self._view.preview or PLANES[painter.across] != self._grid.plane:
            return
        at = nearest_index(self._grid.to_index(record.chords[0][0]))[painter.across]
        colour, text = QColor(record.colour), f"Measured on slice {at}: press M"
        if at == painter.slice:
            long, short = record.measures.long_axis_mm, record.measures.short_axis_mm
            text = f"Measured here: {long:.1f} \N{MULTIPLICATION SIGN} {short:.1f} mm"
            for ends in () if self._view.tool is Tool.REDRAW else record.chords:
                painter.line(self._pixels(painter, ends), colour, dashed=True)
        # Below the side marker, which it would cover in a narrow view.
        painter.label(text, (painter.size[0], painter.size_of(text)[1] + 4), (-1, 1), colour)

    def _paint_drawn_slices(self, painter: PanePainter, record: Record) -> None:
        """A tick on either side of the lesion, for each of its drawn slices in the other planes."""
        sides = np.array([(part.start - 0.5, part.stop - 0.5) for part in record.mask.box]).T
        for across, index in record.seeds.slices:
            if across != painter.across:
                ends = painter.pixels(np.where(np.arange(3) == across, index, sides))
                along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
                for end, outwards in zip(ends, (-along, along), strict=True):
                    painter.line(end + np.outer(TICK_PIXELS, outwards), QColor(record.colour), 1.8)

    def _paint_trail(self, painter: PanePainter, trail: Trail) -> None:
        pixels = painter.pixels(np.array([trail.points[0] + 1e-3, *trail.points]))
        if trail.tool in BALL:
            width = trail.diameter_mm * self._pane.pixels_per_mm(self._grid)
            painter.line(pixels, QColor(*BALL[trail.tool].getRgb()[:3], 90), width, edged=False)
        elif trail.tool is Tool.SPLIT:
            painter.line(pixels[[0, -1]], PEN, 2.2, dashed=True)
        else:
            painter.line(pixels, PEN, 2.2)
            painter.circle(pixels[0], NEAR_PIXELS, PEN)

    def _paint_crosshair(self, painter: PanePainter) -> None:
        """The lines stop short of the current lesion, so that they never hide its edge."""
        centre, reach = painter.pixels(self._view.point), np.zeros((2, 2))
        current = self._session.case.current
        if current and current.has_contour:
            corners = self._pixels(painter, current.mask.corners) - centre
            if np.all((corners.min(axis=0) < 0) & (corners.max(axis=0) > 0)):
                reach = np.abs([corners.min(axis=0), corners.max(axis=0)])
        for sign, gaps in zip((-1, 1), reach + CROSSHAIR_GAP_PIXELS, strict=True):
            for direction, gap in zip(sign * np.eye(2), gaps, strict=True):
                painter.line(
                    [centre + gap * direction, centre + 1e4 * direction], CROSSHAIR, 1.0, edged=False
                )

    def _paint_markers(self, painter: PanePainter) -> None:
        current, title = self._session.case.current, f"{PLANES[painter.across].capitalize()} {painter.slice}"
        if current and current.has_contour and painter.place in current.seeds.slices:
            painter.label(f"{title} ✓", (0, 0), (1, 1), QColor(current.colour))
        else:
            painter.label(title, (0, 0), (1, 1), TEXT)
        if self._caption:
            painter.label(self._caption(), painter.size * (0, 1), (1, -1), TEXT)
        for letter, place in side_markers(self._pane) if self._session.study.oriented else ():
            painter.label(letter, place, (0, 0), TEXT)
