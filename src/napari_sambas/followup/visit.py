"""What a case holds for follow-up. All of it is plain data, saved as JSON; see docs/case-format.md."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from napari_sambas.case.record import Record, Versions
from napari_sambas.core.axis import Axis, Point
from napari_sambas.core.grid import Plane
from napari_sambas.core.measures import Measures
from napari_sambas.response.sizes import Size

Line = tuple[tuple[float, float], ...]
OTHER_MODEL = "Another model made its earlier contour, so its size may differ without any change."


class Basis(StrEnum):
    """What a size is the size of."""

    CONTOUR = "contour"
    DRAWN = "drawn axes"
    ENHANCING = "enhancing part"
    GONE = "gone"
    TOO_SMALL = "too small to measure"
    OPEN = "not assessed"

    @property
    def is_measured(self) -> bool:
        return self in (Basis.CONTOUR, Basis.DRAWN, Basis.ENHANCING)


@dataclass(frozen=True)
class Measured:
    """Solid disease as the reader accepted it for RANO or Macdonald."""

    basis: Basis
    size: Size
    axes: tuple[Axis, ...]
    outlines: tuple[tuple[Point, ...], ...]
    """Of what was measured, on the axes' slice."""
    of: Measures
    """The lesion's measures then. Once they differ, the acceptance has lapsed."""


@dataclass(frozen=True)
class Note:
    """What was said of one lesion at one visit."""

    organ: str = ""
    """Its name, where the lesion's site is "other"."""
    target: bool | None = None
    verdict: Basis = Basis.OPEN
    """Gone or too small, for an earlier lesion that has no record here."""
    progressed: bool = False
    fragment_of: str | None = None
    measured: Measured | None = None
    place: Point | None = None
    """Where the registration expects an earlier lesion."""
    proposed: tuple[Axis, ...] = ()
    doubt: str = ""
    """Of the proposal, or why there is none."""
    enhancing: bool = True


@dataclass(frozen=True)
class Picture:
    """A key image. Positions are millimetres rightwards and downwards from the lesion's middle."""

    png: str
    """Grey values alone, in base64."""
    box: tuple[float, float, float, float]
    """Left, top, width and height."""
    outlines: tuple[Line, ...]
    axes: tuple[Line, ...]
    plane: Plane
    slice: int


@dataclass(frozen=True)
class Entry:
    """One lesion at one visit, as the rules and the report need it."""

    id: str
    number: int
    name: str
    organ: str = ""
    target: bool | None = None
    fragment_of: str | None = None
    basis: Basis = Basis.OPEN
    size: Size | None = None
    place: Point | None = None
    flags: tuple[str, ...] = ()
    versions: Versions = field(default_factory=Versions)
    picture: Picture | None = None
    enhancing: bool = True
    plane: Plane = "axial"
    """Where its diameters lie. That of its first visit holds for the later ones."""


@dataclass(frozen=True)
class Summary:
    """A visit without its scan, so that a later case can carry it."""

    date: datetime.date | None
    slice_mm: float
    entries: tuple[Entry, ...]
    doubts: tuple[str, ...] = ()
    scan_key: str = ""
    gap_mm: float = 0.0
    """Between two slices."""
    image: str = ""
    """What was measured on: CT, a contrast such as T1c, or MR if that is unknown."""


@dataclass(frozen=True)
class Visit:
    criteria: str | None = None
    date: datetime.date | None = None
    """As the reader gave it, in place of the scan's own."""
    radiotherapy_end: datetime.date | None = None
    earlier: tuple[Summary, ...] = ()
    """From the baseline on. A baseline has none."""
    notes: Mapping[str, Note] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()

    @cached_property
    def followed(self) -> dict[str, Entry]:
        """The earlier lesions, by id."""
        return {entry.id: entry for entry in self.earlier[-1].entries} if self.earlier else {}

    def note(self, lesion_id: str) -> Note:
        return self.notes.get(lesion_id, Note())

    def noting(self, lesion_id: str, note: Note) -> Visit:
        return replace(self, notes={**self.notes, lesion_id: note})

    def is_as_proposed(self, record: Record) -> bool:
        proposed = self.note(record.id).proposed
        return bool(proposed) and record.axes == proposed and not record.strokes

    def is_untouched_proposal(self, record: Record) -> bool:
        return record.is_draft and self.is_as_proposed(record)

    def doubt(self, lesion_id: str, record: Record | None) -> str:
        """It stands until the reader corrects the proposal, or says what became of the lesion."""
        note = self.note(lesion_id)
        stands = self.is_as_proposed(record) if record else not note.proposed and note.verdict is Basis.OPEN
        return note.doubt if stands else ""

    def accepted(self, record: Record) -> Measured | None:
        measured = self.note(record.id).measured
        if measured is None or measured.of != record.measures:
            return None
        if (first := self._origin(record)) and any(axis.plane != first.plane for axis in measured.axes):
            return None
        return measured if self.enhances(record.id) or measured.basis is Basis.CONTOUR else None

    def plane_of(self, record: Record) -> Plane:
        """Diameters are comparable only in one plane, so a lesion keeps that of its first visit."""
        return first.plane if (first := self._origin(record)) else record.mask.grid.plane

    def _origin(self, record: Record) -> Entry | None:
        """The earlier lesion that it is, or is a fragment of."""
        return self.followed.get(self.note(record.id).fragment_of or record.id)

    def enhances(self, lesion_id: str) -> bool:
        """As the reader said where the lesion was first seen."""
        return (self.followed.get(lesion_id) or self.note(lesion_id)).enhancing

    def joined_with(self, saved: Visit) -> Visit:
        """With a saved visit of the same scan, whose notes win. Earlier visits just read are the fresher."""
        same_link = [each.scan_key for each in self.earlier] == [each.scan_key for each in saved.earlier]
        lead, other = (saved, self) if saved.earlier and not same_link else (self, saved)
        return replace(
            lead,
            criteria=lead.criteria or other.criteria,
            date=self.date or saved.date,
            radiotherapy_end=self.radiotherapy_end or saved.radiotherapy_end,
            notes={**self.notes, **saved.notes},
        )
