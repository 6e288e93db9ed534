"""Arguments and options that the commands which open a study share."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_sambas.core.site import Site
from napari_sambas.models.choice import VARIABLE, Device

if TYPE_CHECKING:
    from napari_sambas.core.study import Study

StudyArgument = Annotated[
    Path,
    typer.Argument(
        metavar="STUDY", help="A NIfTI file or folder, or DICOM as a folder, one file, a DICOMDIR or a zip."
    ),
]
SeriesOption = Annotated[
    list[str] | None,
    typer.Option(help="Which series, files or volumes to open, such as 5 or 5,7. A wrong one lists them."),
]
ContrastsOption = Annotated[
    list[str] | None,
    typer.Option(help="Names for the opened images in order, such as T1c,FLAIR; or decathlon."),
]
ModalityOption = Annotated[
    str | None, typer.Option(metavar="CT|MR|PET", help="In place of the identified modality.")
]
SiteOption = Annotated[
    Site | None, typer.Option(case_sensitive=False, help="In place of the identified site.")
]
StructuresOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME,…",
        help="Which of a mask's structures, by name or number; or all, or tumours. A wrong one lists them.",
    ),
]
WeightsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        resolve_path=True,
        help="UI-Net weights from sambas train, in place of the shipped ones.",
    ),
]


def _choose_device(device: str) -> str:
    os.environ[VARIABLE] = device
    return device


DeviceOption = Annotated[
    Device,
    typer.Option(
        envvar=VARIABLE,
        case_sensitive=False,
        callback=_choose_device,
        help="Where the networks run. By default on a GPU, if one works and is quicker.",
    ),
]


def listed(values: list[str] | None) -> list[str]:
    """The items of an option that may be repeated, or given once with commas."""
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


def joined(values: list[str] | None) -> str | None:
    return ",".join(listed(values)) or None


def open_with_progress(
    path: Path, series: list[str] | None, contrasts: list[str] | None, modality: str | None = None
) -> Study:
    """Open a study, with a progress bar where stderr is a terminal."""
    from napari_sambas.cli.progress import progress_bar
    from napari_sambas.io.open import open_study

    with progress_bar("Opening") as progress:
        return open_study(
            path, series=joined(series), contrasts=joined(contrasts), modality=modality, progress=progress
        )
