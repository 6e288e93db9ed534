"""One lesion of a case: what the reader drew, and what came of it."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from napari_sambas.case.packing import packable
from napari_sambas.core.axis import Axis
from napari_sambas.core.maps import Maps
from napari_sambas.core.mask import Mask
from napari_sambas.core.measures import Measures
from napari_sambas.core.site import Site
from napari_sambas.core.stroke import Edit, Paint

# Light enough to read on any grey, and far apart for the common kinds of colour blindness.
PALETTE = ("#ffc83d", "#4cc9f0", "#ff7eb6", "#5fe0a0", "#ff8a4c", "#b79cff", "#d4e157", "#7da7ff")
MOST_REPLAYED_STROKES = 4


def colour_of(number: int) -> str:
    return PALETTE[(number - 1) % len(PALETTE)]


def new_id() -> str:
    return str(uuid.uuid4())


class State(StrEnum):
    DRAFT = "draft"
    CONTOUR = "contour confirmed"
    AXIS = "axis only"


@dataclass(frozen=True)
class Versions:
    """What computed a mask."""

    product: str = ""
    models: str = ""


@dataclass(frozen=True, eq=False)
class Seeds:
    """The voxels that a lesion's strokes add and erase. The later stroke wins, so none is in both."""

    added: Mask
    erased: Mask

    def after(self, *strokes: Edit) -> Seeds:
        added, erased = self.added, self.erased
        for stroke in strokes:
            voxels = stroke.voxels(added.grid)
            if stroke.inside:
                added, erased = added | voxels, _less(erased, voxels)
            else:
                added, erased = _less(added, voxels), erased | voxels
        return Seeds(packable(added), packable(erased))


def _less(mask: Mask, voxels: Mask) -> Mask:
    # A mask that does not change stays the same object, which the history then holds once.
    return mask - voxels if voxels & mask else mask


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """What stands in for a lesion's first ``strokes`` strokes. Further strokes go on from here."""

    strokes: int
    mask: Mask | None = None
    """The mask of a saved case, which today's networks might not give again."""
    replayed: tuple[Edit, ...] = ()
    """Or the edits that were applied after an axis changed."""


@dataclass(frozen=True, eq=False)
class Record:
    number: int
    """From 1. It decides the colour, and is the lesion's value in the viewer's Labels layer."""
    name: str
    mask: Mask
    seeds: Seeds
    measures: Measures = field(default_factory=lambda: Measures(0.0, 0.0, 0.0, 0.0))
    """Of the mask, never of the drawn axes."""
    id: str = field(default_factory=new_id)
    state: State = State.DRAFT
    axes: tuple[Axis, ...] = ()
    strokes: tuple[Edit, ...] = ()
    start: Mask | None = None
    """The imported mask that the strokes correct."""
    snap: bool = True
    snapped: bool = False
    expected_dice: float | None = None
    """The model's own estimate for the mask that it gave, from 0 to 1. None for an imported mask."""
    versions: Versions = Versions()
    maps: Maps | None = None
    """The maps that were there when its axes were last drawn. They are not saved."""
    checkpoint: Checkpoint | None = None
    site: Site | None = None
    """As the reader chose it. If None, it is identified from the scan."""
    is_node: bool = False
    """A lymph node, whose short axis counts."""
    learned: bool = True
    weights: Path | None = None
    """With ``learned``, how its mask is computed. Neither is saved: ``versions`` records them."""

    @property
    def colour(self) -> str:
        return colour_of(self.number)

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
        return tuple(axis for axis in self.axes if axis.shares_slice_with(self.axes[0], self.mask.grid))[:2]

    @property
    def edits_to_replay(self) -> tuple[Edit, ...]:
        """The strokes to apply again on new axes. Many count as two, so the time does not grow with them."""
        if len(self.strokes) <= MOST_REPLAYED_STROKES:
            return self.strokes
        merged = Paint(self.seeds.added), Paint(self.seeds.erased, inside=False)
        return tuple(edit for edit in merged if edit.mask)

    @property
    def cut_off(self) -> bool:
        """Whether the contour reaches the edge of the scan, so that the lesion may go on beyond it."""
        sides = zip(self.mask.box, self.mask.grid.shape, strict=True)
        return self.has_contour and any(part.start == 0 or part.stop == side for part, side in sides)
