"""The cells of a CSV file or a workbook, before anything is known of what they mean."""

from __future__ import annotations

import codecs
import csv
import io
import locale
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from napari_sambas.core.errors import InputError
from napari_sambas.io.dicom.files import ZIP_ERRORS

MOST_BYTES = 64 * 2**20
MOST_UNPACKED_BYTES = 512 * 2**20
MOST_CELLS = 20_000_000
SEPARATORS = ",;\t|"
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Sheet:
    """A worksheet, or a text file split at ``separator``. Its rows can be walked once."""

    rows: Iterable[Iterable[object]]
    name: str = ""
    separator: str = ""
    merged_down: Mapping[tuple[int, int], int] = field(default_factory=dict)
    """The last row of each merged cell, by its first row and column. All count from 0."""


def sheets_in(path: Path) -> Iterator[Sheet]:
    """Each visible worksheet, or the text split at each usual separator: the header tells which is meant."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path.name or path}: {error.strerror or error}.") from error
    if len(content) > MOST_BYTES:
        raise InputError(f"{path.name} is too large: the limit for a table is {MOST_BYTES // 2**20} MiB.")
    if not content.strip():
        raise InputError(f"{path.name} is empty.")
    return _worksheets(path, content) if content.startswith(WORKBOOK_STARTS) else _splits(path, content)


def _splits(path: Path, content: bytes) -> Iterator[Sheet]:
    text = _decoded(content)
    for separator in SEPARATORS:
        yield Sheet(_records(path, text, separator), separator=separator)


def _decoded(content: bytes) -> str:
    """A spreadsheet writes UTF-16 with a mark, UTF-8, or the code page of its own computer."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    for encoding in ("utf-8-sig", locale.getencoding()):
        with suppress(UnicodeDecodeError):
            return content.decode(encoding)
    return content.decode("cp1252", "replace")


def _records(path: Path, text: str, separator: str) -> Iterator[list[str]]:
    records = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        yield from records
    except csv.Error as error:
        raise InputError(f"Cannot read line {records.line_num} of {path.name}: {error}.") from error


def _worksheets(path: Path, content: bytes) -> Iterator[Sheet]:
    too_large = InputError(f"{path.name} is too large: keep only the table in it, or save it as CSV.")
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_BYTES:
                    raise too_large
                # calamine stops reading at a sheet's last cell, short of the checksum.
                if archive.testzip():
                    raise InputError(f"{path.name} is damaged: a part of it fails its checksum.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                try:
                    sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
                    merged = sheet.merged_cell_ranges or []
                except MergedCellsNotSupported:
                    sheet, merged = book.get_sheet_by_name(about.name, load_merged_cells=False), []
                if sheet.total_height * sheet.total_width > MOST_CELLS:
                    raise too_large
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                # An error such as #REF! must stay apart from a blank, which has a meaning of its own.
                cells = ([getattr(cell, "value", cell) for cell in row] for row in rows)
                yield Sheet(cells, about.name, merged_down={start: end[0] for start, end in merged})
    except InputError:
        raise
    except (CalamineError, OSError, ValueError, RuntimeError, *ZIP_ERRORS) as error:
        raise InputError(f"Cannot read {path.name} as a workbook: {error}.") from error
