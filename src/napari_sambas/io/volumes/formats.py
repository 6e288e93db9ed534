"""Reading a volume file in the format that its name ends in."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import cast, get_args

from napari_sambas.core.errors import InputError
from napari_sambas.core.study import Mark
from napari_sambas.core.volume import Volume
from napari_sambas.io.dicom.files import is_dicom
from napari_sambas.io.nifti import header as nifti
from napari_sambas.io.volumes import itk

ENDING = re.compile(f"{nifti.ENDING.pattern}|{itk.ENDING.pattern}", re.IGNORECASE)

Header = nifti.NiftiHeader | itk.ItkHeader


def read_header(path: Path) -> Header:
    return itk.read_header(path) if itk.ENDING.search(path.name) else nifti.read_header(path)


def read_volume(path: str | Path) -> Volume:
    """The file's first volume, rescaled, in the file's own voxel order."""
    return read_header(Path(path)).read([0])[0]


def mark_of(path: Path) -> Mark | None:
    """What this product wrote the file as; None for an image, or a file from elsewhere."""
    return cast(Mark, text) if (text := mark_in(path)) in get_args(Mark) else None


def mark_in(path: Path) -> str:
    """Any mark in the header, also an image's."""
    with suppress(InputError):
        return itk.mark_in(path) if itk.ENDING.search(path.name) else nifti.mark_in(path)
    return ""


def files_of(path: Path) -> tuple[Path, ...]:
    """The file itself, or a header and the file with its voxels."""
    return itk.files_of(path) if itk.ENDING.search(path.name) else nifti.files_of(path)


def stem_of(path: Path) -> str:
    return ENDING.sub("", path.name)


def is_volume_file(path: Path) -> bool:
    """Some scanners end DICOM files in ``.img``, as the voxels of a NIfTI pair do."""
    if not (ENDING.search(path.name) and path.is_file()):
        return False
    paired = any(path.with_suffix(ending).exists() for ending in (".hdr", ".HDR"))
    return path.suffix.lower() != ".img" or paired or not is_dicom(path)


def volume_files(folder: Path) -> list[Path]:
    """Those directly in the folder, without hidden ones such as macOS leaves beside each file."""
    return sorted(file for file in folder.iterdir() if file.name[0] != "." and is_volume_file(file))
