"""CSV files that a spreadsheet opens without running or reinterpreting their text."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from napari_sambas.io.atomic import atomic_path

Cell = str | float | None

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(
    path: str | Path, columns: Sequence[str], rows: Iterable[Mapping[str, Cell]], inputs: Iterable[Path] = ()
) -> None:
    """UTF-8 with commas and decimal points. A missing value is an empty cell, never a zero."""
    with atomic_path(path, inputs) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(columns)
        table.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: Cell) -> Cell:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(FORMULA_STARTS) else value
    return round(value, 6) if isinstance(value, float) else value
