"""Earlier lesions that have no contour here yet. A line at the place of one is that lesion, not a new one."""

from __future__ import annotations

import math
from dataclasses import replace

from napari_sambas.case.case import Case
from napari_sambas.case.record import Record
from napari_sambas.core.axis import Axis
from napari_sambas.followup.visit import Entry
from napari_sambas.response.sizes import NODE

PLACE_ERROR_MM = 5.0


def awaited_on(case: Case, line: Axis) -> list[Record]:
    """Blank records of the earlier lesions that are expected where the line lies, the nearest first."""
    gaps = {}
    for key, entry in case.visit.followed.items():
        present, place = case.find(key), case.visit.note(key).place
        gap = math.dist(place, line.midpoint) if place else math.inf
        if gap <= reach_mm(entry, line.length_mm) and not (present and (present.axes or present.mask)):
            gaps[present or blank_for(case, entry)] = gap
    return sorted(gaps, key=gaps.__getitem__)


def length_mm(entry: Entry) -> float:
    return (entry.size and entry.size.long_mm) or 0.0


def reach_mm(entry: Entry, now_mm: float) -> float:
    """How far from its expected place the lesion's middle may lie, if it is now that long."""
    return max(now_mm, length_mm(entry)) / 2 + PLACE_ERROR_MM


def blank_for(case: Case, entry: Entry) -> Record:
    is_node = entry.organ == NODE
    blank = replace(case.blank(), id=entry.id, number=entry.number, name=entry.name)
    return replace(blank.asking(site="other" if is_node else None), is_node=is_node)
