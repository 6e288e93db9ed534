"""The networks' weight files. This module does not load torch."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Literal

from napari_sambas.core.errors import InputError

Name = Literal["ui-net-2d", "ui-net-3d", "brain"]

UI_NETS: tuple[Name, ...] = ("ui-net-2d", "ui-net-3d")
SHIPPED = Path(__file__).parent / "weights"


def weights_file(name: Name, folder: Path = SHIPPED) -> Path:
    return folder / f"{name}.safetensors"


def weights_digest(name: Name, folder: Path = SHIPPED) -> str:
    """A short hash of the file's content. It is read again only when the file has been written to."""
    file = weights_file(name, folder)
    try:
        status = file.stat()
        return _digest(file, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError as error:
        raise InputError(f"{file.name} in {folder} is missing or cannot be read.") from error


@lru_cache(maxsize=32)
def _digest(file: Path, *status: int) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:12]
