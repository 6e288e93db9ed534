"""How far a scan has been read. It is noted by path, so that a worklist need not open the scans to know."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from napari_sambas.case.case import Case
from napari_sambas.case.notes import Basis
from napari_sambas.case.saves.memos import read_memo, write_memo
from napari_sambas.io.images.choices import Series


@dataclass(frozen=True)
class Status:
    lesions: int = 0
    drafts: int = 0
    """How many of the lesions are not confirmed."""
    is_clear: bool = False
    """The reader has said that there is no lesion to measure."""
    waiting: int = 0
    """How many lesions the patient's record still needs assessed or accepted on this scan."""

    @classmethod
    def of(cls, case: Case, waiting: int = 0) -> Status:
        """Calling a lesion gone or present is reading it too, though it leaves no contour."""
        is_judged = any(note.verdict is not Basis.OPEN for note in case.notes.lesions.values())
        drafts = sum(record.is_draft for record in case.lesions)
        return cls(len(case.lesions), drafts, is_judged and not case.lesions, waiting)

    @property
    def is_read(self) -> bool:
        return (self.is_clear or self.lesions > 0) and not (self.drafts or self.waiting)

    def __str__(self) -> str:
        if self.waiting > self.drafts:
            return f"{self.waiting} to assess"
        count, what = (self.drafts, "draft") if self.drafts else (self.lesions, "lesion")
        if not count:
            return "no lesion" if self.is_clear else "not read"
        return f"{count} {what}{'s' if count > 1 else ''}"


_STATUS = TypeAdapter(Status)


def write_status(path: Path, series: Series, status: Status) -> None:
    write_memo("status", _key(path, series), asdict(status))


def read_status(path: Path, series: Series) -> Status:
    try:
        return _STATUS.validate_python(read_memo("status", _key(path, series)))
    except ValidationError:
        return Status()


def _key(path: Path, series: Series) -> object:
    """A file that is replaced by one of another size is a new scan. A folder grows with every export."""
    return str(path.resolve()), series or None, path.stat().st_size if path.is_file() else None
