"""One lesion of a case: what the reader drew, and what came of it."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import accumulate
from typing import Any

import numpy as np

from napari_sambas.case.packing import packable
from napari_sambas.core.axis import Axis, long_and_short
from napari_sambas.core.contour import Contour
from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.measures import Measures
from napari_sambas.core.request import Request
from napari_sambas.core.stroke import Edit, Paint, Seeds, Stroke
from napari_sambas.io.finding import StructureType

# Light enough to read on any grey, and far apart for the common kinds of colour blindness.
PALETTE = ("#ffc83d", "#4cc9f0", "#ff7eb6", "#5fe0a0", "#ff8a4c", "#b79cff", "#d4e157", "#7da7ff")


def colour_of(number: int) -> str:
    return PALETTE[(number - 1) % len(PALETTE)]


class State(StrEnum):
    DRAFT = "draft"
    CONTOUR = "contour confirmed"
    AXIS = "axis only"


class Look(StrEnum):
    """How the views show a lesion."""

    FILLED = "filled"
    OUTLINE = "outline"
    HIDDEN = "hidden"


@dataclass(frozen=True)
class Versions:
    """What computed a mask."""

    product: str = ""
    models: str = ""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A mask that its request might not give again, such as a saved one. Further strokes go on from it."""

    mask: Mask
    strokes: int
    """How many of the lesion's strokes it holds."""
    had_maps: bool


@dataclass(frozen=True, eq=False)
class Record:
    """A request, and the mask that it gave. `asking` changes the request, and `solving.solved` the mask."""

    number: int
    """From 1. It decides the colour, and is the lesion's value in the viewer's Labels layer."""
    name: str
    mask: Mask
    seeds: Seeds
    """Of all the request's strokes."""
    request: Request = field(default_factory=Request)
    """Its ``taken`` are the lesions that it reached or touches. Its maps are not saved."""
    measures: Measures = field(default_factory=lambda: Measures(0.0, 0.0, 0.0, 0.0))
    """Of the mask, never of the drawn axes."""
    chords: tuple[np.ndarray, ...] = ()
    """The ends of the long and the short axis that were measured, in RAS."""
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    state: State = State.DRAFT
    snapped: bool = False
    expected_dice: float | None = None
    """The model's own estimate for the mask that it gave, from 0 to 1. None for an imported mask."""
    versions: Versions = Versions()
    checkpoint: Checkpoint | None = None
    is_node: bool = False
    """A lymph node, whose short axis counts."""
    listed_as: str = ""
    """Its name in the table of the batch that it came from."""
    proposed: tuple[Axis, ...] = ()
    """The axes that a follow-up proposed for it."""
    line_counts: bool = False
    """The drawn lengths are its diameters, and the contour gives only the volume."""
    look: Look = Look.FILLED
    type: StructureType = field(default_factory=StructureType)
    """An imported organ or body outline is no lesion."""
    own_colour: str | None = None
    """As imported, in place of its number's."""
    doubts: tuple[str, ...] = ()
    """What its file left uncertain. They are among its flags."""

    @classmethod
    def blank(cls, number: int, grid: Grid) -> Record:
        return cls(number, f"Lesion {number}", Mask.empty(grid), Seeds.none(grid))

    def asking(self, **changes: Any) -> Record:
        """The record with these fields of its request changed. Its mask stays."""
        request = replace(self.request, **changes)
        seeds, done = self.seeds, len(self.strokes)
        if request.strokes[:done] != self.strokes:
            seeds, done = Seeds.none(self.mask.grid), 0
        seeds = seeds.after(*request.strokes[done:])
        seeds = replace(seeds, inside=packable(seeds.inside), outside=packable(seeds.outside))
        return replace(self, request=request, seeds=seeds)

    def with_edit(self, edit: Edit) -> Record:
        """The record with one more edit. Contours that follow one another on a slice count as one.

        Otherwise a slice that takes two lines would first spread its unfinished state.
        """
        earlier, grid = self.strokes, self.mask.grid
        last = earlier[-1] if len(earlier) > self.effective_request.strokes_in_start else None
        last_slice = last.slice_on(grid) if isinstance(last, Contour) else None
        if isinstance(edit, Contour) and edit.slice_on(grid) == last_slice:
            return self.asking(strokes=(*earlier[:-1], edit))
        # Its request gives more than the reader sees, if other lesions took some of that.
        return (self.holding_mask() if self.request.taken else self).asking(strokes=(*earlier, edit))

    def holding_mask(self) -> Record:
        """The record with its mask as the checkpoint, so that further edits go on from that mask."""
        saved = Checkpoint(self.mask, len(self.strokes), self.had_maps) if self.mask else None
        return replace(self, checkpoint=saved)

    @property
    def effective_request(self) -> Request:
        """The request that gives its mask: it starts from the checkpoint, if there is one."""
        request, saved = self.request, self.checkpoint
        return replace(request, start=saved.mask, strokes_in_start=saved.strokes) if saved else request

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.request.axes

    @property
    def strokes(self) -> tuple[Edit, ...]:
        return self.request.strokes

    @property
    def painted_strokes(self) -> list[Edit]:
        """Its edits, with each ball as the voxels that it settled."""
        befores = accumulate(self.strokes, Seeds.after, initial=Seeds.none(self.mask.grid))
        return [
            Paint(seeds.stroked(edit), edit.inside, edit.exact) if isinstance(edit, Stroke) else edit
            for edit, seeds in zip(self.strokes, befores, strict=False)
        ]

    @property
    def had_maps(self) -> bool:
        """Whether the brain analysis informed its mask."""
        return self.request.maps is not None or bool(self.checkpoint and self.checkpoint.had_maps)

    @property
    def colour(self) -> str:
        return self.own_colour or colour_of(self.number)

    @property
    def is_draft(self) -> bool:
        return self.state is State.DRAFT

    @property
    def has_contour(self) -> bool:
        """An axis-only lesion keeps its mask for reopening, but neither shows, reports nor owns it."""
        return self.state is not State.AXIS and bool(self.mask)

    @property
    def drawn_axes(self) -> tuple[Axis, ...]:
        """The long axis and, if one was drawn on the same slice, the short axis."""
        return long_and_short(self.axes, self.mask.grid)

    @property
    def middle(self) -> np.ndarray:
        """In RAS: that of its first axis, or else its most central voxel. It must have one or the other."""
        if self.axes:
            return self.axes[0].midpoint
        points = self.mask.points(per_side=16)
        return points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]

    @property
    def follows_axes(self) -> bool:
        """Whether a line shapes its mask. Once that is given, redrawn or kept apart, lines only measure."""
        return not (self.mask and (self.request.start is not None or self.seeds.slices or self.line_counts))

    @property
    def is_marked(self) -> bool:
        """Whether anything says where it is. A contour no longer does once its slice is cleared."""
        contours = {each.slice_on(self.mask.grid): each for each in self.strokes if isinstance(each, Contour)}
        return bool(
            self.axes
            or self.request.start
            or any(contour.loops for contour in contours.values())
            or any(isinstance(each, Stroke | Paint) and each.inside for each in self.strokes)
        )

    @property
    def is_proposed(self) -> bool:
        """Whether its axes are still those that nobody drew."""
        return bool(self.axes) and self.axes == self.proposed

    @property
    def axes_origin(self) -> str:
        return "proposed" if self.is_proposed else "drawn"

    @property
    def is_shown(self) -> bool:
        return self.look is not Look.HIDDEN

    @property
    def uses_line(self) -> bool:
        """Whether its diameters are the drawn lengths."""
        return bool(self.axes) and (self.line_counts or self.state is State.AXIS)

    @property
    def diameters(self) -> tuple[float | None, float | None]:
        """The long and the short axis that count, in millimetres. A node's only line is its short axis."""
        if not self.uses_line:
            return self.measures.long_axis_mm, self.measures.short_axis_mm
        long, *short = (axis.length_mm for axis in self.drawn_axes)
        return (long, short[0]) if short else (None, long) if self.is_node else (long, None)
