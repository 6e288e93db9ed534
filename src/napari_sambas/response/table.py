"""A table of measurements as each patient's course."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import TypeVar

from napari_sambas.core.errors import InputError
from napari_sambas.io.tables import Row, read_table
from napari_sambas.response.course import Course
from napari_sambas.response.criteria import RANO_VOLUME, Criteria
from napari_sambas.response.dates import read_dates
from napari_sambas.response.sizes import (
    GONE,
    PRESENT,
    TOO_SMALL,
    Size,
    Timepoint,
    Tracked,
    folded,
    organ_of,
)

T = TypeVar("T")

COLUMNS = ("patient", "date", "lesion", "organ", "long_mm", "short_mm")
OPTIONAL = ("volume_ml", "slice_mm", "target", "enhancing", "radiotherapy_end")
SHARED = ("patient", "date", "lesion", "organ", "slice_mm", "target", "enhancing", "radiotherapy_end")
"""A workbook's cell that is merged over several rows holds for each. A merged size is one mass."""
UNITS = {"long_mm": "mm", "short_mm": "mm", "volume_ml": "ml"}
LARGEST = {"mm": 1000.0, "ml": 100_000.0}
WORDS = {
    **dict.fromkeys(("toosmall", "toosmalltomeasure", "tstm"), TOO_SMALL),
    **dict.fromkeys(("gone", "absent"), GONE),
    "present": PRESENT,
    "progressed": Size(progressed=True),
}
BLANKS = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "ne", "notimaged"}
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "target", "enhancing"), True),
    **dict.fromkeys(("no", "n", "false", "0", "nontarget", "nonenhancing"), False),
}


@dataclass(frozen=True)
class Patient:
    name: str
    course: Course
    radiotherapy_end: datetime.date | None


def read_patients(path: str | Path, criteria: Criteria, date_order: str | None = None) -> list[Patient]:
    """In the order of their first rows. A patient's earliest date is the baseline."""
    needed = (*COLUMNS, "volume_ml") if criteria is RANO_VOLUME else COLUMNS
    rows = read_table(path, needed, [name for name in OPTIONAL if name not in needed], merged=SHARED)
    dates = dict(zip((row.number for row in rows), read_dates(rows, "date", date_order), strict=True))
    treated = [row for row in rows if _word(row, "radiotherapy_end") not in BLANKS]
    ends = dict(
        zip((row.number for row in treated), read_dates(treated, "radiotherapy_end", date_order), strict=True)
    )
    patients = []
    for own in _grouped(rows, "patient").values():
        name = own[0].text("patient")
        lesions = {key: _lesion(its) for key, its in _grouped(own, "lesion").items()}
        visits: dict[datetime.date, list[Row]] = {}
        for row in own:
            visits.setdefault(dates[row.number], []).append(row)
        timepoints = [_timepoint(date, visits[date]) for date in sorted(visits)]
        end = _agreed(((row, ends.get(row.number)) for row in own), "radiotherapy_end")
        try:
            patients.append(Patient(name, Course(criteria, lesions, timepoints), end))
        except InputError as error:
            raise InputError(f"Patient {name}: {error}") from None
    return patients


def _grouped(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    """Whatever the case and spacing, since 'l 1' after 'L1' would otherwise be a new lesion."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if not row.text(column):
            raise row.error(column, f"must name the {column}")
        groups.setdefault("".join(folded(row.text(column)).split()), []).append(row)
    return groups


def _agreed(values: Iterable[tuple[Row, T | None]], column: str) -> T | None:
    """What the rows that are not blank all say."""
    given = [(row, value) for row, value in values if value is not None]
    for row, value in given:
        if value != given[0][1]:
            raise row.error(column, f"contradicts row {given[0][0].number}")
    return given[0][1] if given else None


def _lesion(rows: Sequence[Row]) -> Tracked:
    organs = ((row, None if _word(row, "organ") in BLANKS else organ_of(row.text("organ"))) for row in rows)
    organ, enhancing = _agreed(organs, "organ") or "", _answer(rows, "enhancing") is not False
    return Tracked(rows[0].text("lesion"), organ, _answer(rows, "target"), enhancing)


def _answer(rows: Sequence[Row], column: str) -> bool | None:
    for row in rows:
        if _word(row, column) not in BLANKS and _word(row, column) not in ANSWERS:
            raise row.error(column, "is not yes, no or blank")
    return _agreed(((row, ANSWERS.get(_word(row, column))) for row in rows), column)


def _timepoint(date: datetime.date, rows: Sequence[Row]) -> Timepoint:
    sizes = {}
    for key, (first, *again) in _grouped(rows, "lesion").items():
        if again:
            problem = (
                f"is already in row {first.number} for {date}. Write a split lesion in one row, as 18+12"
            )
            raise again[0].error("lesion", problem)
        sizes[key] = _size(first)
    thickness = [_number(row, "slice_mm", "mm") for row in rows if _word(row, "slice_mm") not in BLANKS]
    return Timepoint(date, sizes, max(thickness, default=0.0))


def _size(row: Row) -> Size | None:
    given = {column: word for column in UNITS if (word := _word(row, column)) not in BLANKS}
    if not given:
        return None
    said = {column: WORDS[word] for column, word in given.items() if word in WORDS}
    numbers = {column: _fragments(row, column) for column in given if column not in said}
    if len({len(each) for each in numbers.values()} - {1}) > 1:
        raise row.error(list(numbers)[-1], "has another number of fragments than the other columns")
    if numbers and len({len(each) for each in numbers.values()}) > 1:
        # Totals beside fragments give no product, so only the long axes and the volume are kept.
        numbers = {column: [sum(each)] for column, each in numbers.items() if column != "short_mm"}
    pieces = [
        Size(piece.get("long_mm"), piece.get("short_mm"), piece.get("volume_ml"))
        for piece in (
            dict(zip(numbers, values, strict=True)) for values in zip(*numbers.values(), strict=True)
        )
    ]
    for piece in pieces:
        if piece.long_mm is not None and (piece.short_mm or 0) > piece.long_mm:
            raise row.error("short_mm", "is longer than the long axis")
    if not pieces:
        return _agreed(((row, size) for size in said.values()), list(said)[-1])
    size = reduce(add, pieces)
    if size.is_gone and set(said.values()) <= {GONE}:
        return GONE
    if GONE in said.values() or size.long_mm == 0:
        raise row.error(next(iter(given)), "says that the lesion is gone, but the row has a size too")
    measures = {column: getattr(word, column) for column, word in said.items()}
    if size.short_mm == 0:
        # Beside a long axis, 0 fills a column that nobody measured.
        measures["short_mm"] = None
    return replace(size, **measures, progressed=any(word.progressed for word in said.values()))


def _fragments(row: Row, column: str) -> list[float]:
    parts = re.split(r"(?<=[\d\s])\+", row.text(column))
    if len(parts) == 1:
        return [_number(row, column, UNITS[column])]
    return [_number(replace(row, cells={column: part.strip()}), column, UNITS[column]) for part in parts]


def _number(row: Row, column: str, unit: str) -> float:
    value = row.value(column, unit)
    if value is None or not 0 <= value <= LARGEST[unit]:
        raise row.error(column, f"is not between 0 and {LARGEST[unit]:g} {unit}")
    return value


def _word(row: Row, column: str) -> str:
    return re.sub(r"[\s_]|(?<=[a-z])-", "", folded(row.text(column)))
