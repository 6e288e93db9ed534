"""Which lesion a gesture is meant for, and what it does to that lesion's axes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import scipy

from napari_sambas.case.awaited import awaited_on
from napari_sambas.case.case import Case
from napari_sambas.case.record import Record
from napari_sambas.core.axis import Axis
from napari_sambas.core.contour import Contour
from napari_sambas.core.grid import Box, Grid
from napari_sambas.core.mask import Mask

CROSSING_SHARE = 1 / 3
STROKE_REACH_MM = 15.0
SHORTEST_SHORT_AXIS_MM = 0.5


class Choice(StrEnum):
    """What the reader wants of the next gesture."""

    AUTO = "auto"
    REFINE = "refine"
    NEW = "new"


@dataclass(frozen=True, eq=False)
class Aim:
    """The lesion that a line belongs to, and that lesion's axes once the line is released."""

    record: Record
    """The lesion as it is before the line: a blank one if the line starts a new lesion."""
    axes: tuple[Axis, ...]
    """All of its axes afterwards."""
    drawn: int
    """The line's place among them."""

    @property
    def line(self) -> Axis:
        return self.axes[self.drawn]

    @property
    def longest_mm(self) -> float:
        return max(axis.length_mm for axis in self.axes)

    @property
    def on_slice(self) -> tuple[Axis, ...]:
        return tuple(self.axes[at] for at in _on_slice(self.axes, self.line, self.record.mask.grid))

    @property
    def role(self) -> str:
        if self.on_slice[0] is not self.line:
            return "short axis"
        return "long axis" if self.drawn == 0 else f"{self.line.plane} axis"


def aim_line(case: Case, line: Axis, choice: Choice = Choice.AUTO) -> Aim:
    """A line across a lesion refines it, and a line elsewhere starts a new one.

    A slice holds two axes of a lesion. A line more along than across the first replaces it; otherwise it is
    the short axis, and runs at right angles from where it was started.
    """
    if choice is Choice.AUTO and case.current and not case.current.type.is_lesion:
        case = replace(case, current_id=None)  # A line within a selected organ is a lesion's.
    box = case.grid.box_around(line.ends)
    crossed = [record for record in _by_precedence(case) if _crosses(line, box, record)]
    record = _chosen(case, crossed or awaited_on(case, line), choice)
    axes = list(record.axes)
    beside = _on_slice(record.axes, line, case.grid)
    if not beside:
        return Aim(record, (*axes, line), len(axes))
    first = axes[beside[0]]
    if abs(line.direction @ first.direction) > math.cos(math.pi / 4):
        return _with_first(record, beside, line)
    return _with_short(record, beside[1] if beside[1:] else len(axes), first, *line.ends)


def aim_end(record: Record, at: int, end: int, point: np.ndarray) -> Aim:
    """One end of an axis moved to a point on its slice. The slice's two axes stay at right angles."""
    grid, axis = record.mask.grid, record.axes[at]
    other = axis.ends[1 - end]
    beside = _on_slice(record.axes, axis, grid)
    if at == beside[0]:
        return _with_first(record, beside, Axis.between(np.array([other, point]), axis.plane))
    return _with_short(record, at, record.axes[beside[0]], point, other)


def aim_stroke(case: Case, voxels: Mask, inside: bool, choice: Choice = Choice.AUTO) -> Record:
    """The draft that the stroke touches, else one near it, else the confirmed lesion that it touches.

    Far from all of these, an adding stroke starts a new lesion and an erasing one is the current lesion's.
    """
    touched = _touched(case, voxels)
    near = [each for each in _by_precedence(case) if each.is_draft and _meets(voxels, each, STROKE_REACH_MM)]
    # An erasing stroke means the lesion under it; an adding one often overlaps a confirmed neighbour.
    likely = [record for record in touched if record.is_draft or not inside] + near + touched
    if inside:
        return _chosen(case, likely or _awaited_at(case, voxels), choice)
    return _chosen(case, likely, Choice.AUTO if likely else Choice.REFINE)


def aim_contour(case: Case, line: Contour, near_mm: float, choice: Choice = Choice.AUTO) -> Record:
    """The lesion that a freehand line touches or encloses, else a draft beside it, else a new one.

    A line above or below the selected draft is that draft's at any distance, so slices can be skipped.
    """
    voxels, across = line.voxels(case.grid) | Mask.at(case.grid, line.loops[0]), line.slice_on(case.grid)[0]
    beside = [
        record
        for record in _by_precedence(case)
        if record.is_draft and _meets(voxels, record, near_mm, across if record is case.current else None)
    ]
    return _chosen(case, _touched(case, voxels) + beside or _awaited_at(case, voxels), choice)


def lesion_at(case: Case, point: np.ndarray) -> Record | None:
    """The smallest lesion there, so that one within another can be clicked."""
    voxel = Mask.at(case.grid, point)
    there = (each for each in case.lesions if each.is_shown and each.has_contour and voxel & each.mask)
    return min(there, key=lambda each: each.measures.volume_ml, default=None)


def _chosen(case: Case, likely: list[Record], choice: Choice) -> Record:
    """The likeliest lesion. Where that overlaps the selected one, the selected one is meant."""
    current = case.current
    if choice is Choice.REFINE and current:
        return current
    if choice is Choice.NEW or not likely:
        return case.blank()
    if current and current.is_shown and current.has_contour and current.mask & likely[0].mask:
        return current
    return likely[0]


def _by_precedence(case: Case) -> list[Record]:
    """The lesions that a gesture may mean. An organ is among them only while it is selected."""
    current = case.current
    shown = (each for each in case.lesions if each.is_shown and (each.type.is_lesion or each is current))
    return sorted(shown, key=lambda record: (not record.is_draft, record is not current))


def _touched(case: Case, voxels: Mask) -> list[Record]:
    return [record for record in _by_precedence(case) if record.has_contour and voxels & record.mask]


def _awaited_at(case: Case, voxels: Mask) -> list[Record]:
    return awaited_on(case, Axis.between(voxels.corners[[0, -1]], "axial"))


def _crosses(line: Axis, box: Box, record: Record) -> bool:
    """It is asked of every lesion on every move, so those far from the line's ``box`` are ruled out first."""
    mask = record.mask
    if record.has_contour and mask.within(box).any():
        indices = np.rint(mask.grid.crop(mask.box).to_index(_middle(line)))
        if scipy.ndimage.map_coordinates(mask.voxels, indices.T, order=0).mean() >= CROSSING_SHARE:
            return True
    return record.is_draft and any(
        math.dist(line.start, axis.start) <= line.length_mm + axis.length_mm
        and scipy.spatial.distance.cdist(_middle(line), _middle(axis)).min()
        <= max(axis.length_mm, line.length_mm) / 50
        for axis in record.axes
    )


def _middle(axis: Axis) -> np.ndarray:
    """Points along an axis without its ends, which often overshoot into a neighbour."""
    return np.linspace(axis.start, axis.end, 51)[10:41]


def _meets(voxels: Mask, record: Record, margin_mm: float, along: int | None = None) -> bool:
    """Whether voxels lie in the box round a lesion, which has no end ``along`` that array axis."""
    if not (own := record.mask | record.seeds.inside):
        return False
    box = own.grid.box_around(own.corners, margin_mm)
    return bool(voxels.within(tuple(voxels.box[at] if at == along else box[at] for at in range(3))).any())


def _on_slice(axes: tuple[Axis, ...], line: Axis, grid: Grid) -> list[int]:
    return [at for at, axis in enumerate(axes) if axis.shares_slice_with(line, grid)]


def _with_first(record: Record, beside: list[int], line: Axis) -> Aim:
    """The slice's first axis replaced, and its short axis turned about its own middle to follow."""
    axes = list(record.axes)
    axes[beside[0]] = line
    for at in beside[1:]:
        half = _across(line, record.mask.grid) * axes[at].length_mm / 2
        axes[at] = Axis.between(axes[at].midpoint + np.array([-half, half]), line.plane)
    return Aim(record, tuple(axes), beside[0])


def _with_short(record: Record, at: int, long: Axis, anchor: np.ndarray, towards: np.ndarray) -> Aim:
    """A short axis in place ``at``, from the anchor at right angles to the long one."""
    across = _across(long, record.mask.grid)
    reach = float((towards - anchor) @ across)
    reach = math.copysign(max(abs(reach), SHORTEST_SHORT_AXIS_MM), reach)
    short = Axis.between(np.array([anchor, anchor + reach * across]), long.plane)
    return Aim(record, (*record.axes[:at], short, *record.axes[at + 1 :]), at)


def _across(axis: Axis, grid: Grid) -> np.ndarray:
    across = np.cross(axis.direction, grid.normal(axis.plane))
    return across / np.linalg.norm(across)
