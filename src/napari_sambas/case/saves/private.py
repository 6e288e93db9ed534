"""Files that only their owner may read. On Windows that follows from the user's data folder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_sambas.io.atomic import atomic_path

OWNER_ONLY = 0o600


@contextmanager
def private_path(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """As `atomic_path`. The file is the owner's alone from before its first byte."""
    with atomic_path(path, inputs) as draft:
        draft.touch(OWNER_ONLY)
        yield draft


def make_private(paths: Iterable[Path]) -> None:
    """For files that version 0.1 or a copy left readable. Another's file, or a read-only disk, stays so."""
    for path in paths:
        with suppress(OSError):
            if path.stat().st_mode & 0o077:
                path.chmod(OWNER_ONLY)
