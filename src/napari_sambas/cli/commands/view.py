from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from napari_sambas.cli.options import (
    ContrastsOption,
    DeviceOption,
    ModalityOption,
    SeriesOption,
    WeightsOption,
    joined,
)
from napari_sambas.core.errors import InputError


def view(
    study: Annotated[
        Path | None,
        typer.Argument(
            metavar="[STUDY]", help="A scan, a folder of scans, or a batch's folder. Without one, the sample."
        ),
    ] = None,
    series: SeriesOption = None,
    contrasts: ContrastsOption = None,
    modality: ModalityOption = None,
    weights: WeightsOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Open napari as a reading room."""
    if not (find_spec("PyQt6") or find_spec("PySide6")):
        raise InputError('The viewer needs Qt: pip install "napari-sambas[qt]"')
    from napari_sambas.case.saves.picks import Address
    from napari_sambas.ui import launch

    launch.view(Address(study, joined(series), joined(contrasts), modality) if study else None, weights)
