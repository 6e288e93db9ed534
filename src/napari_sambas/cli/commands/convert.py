from pathlib import Path
from typing import Annotated

import typer

from napari_sambas.cli.options import (
    ContrastsOption,
    ModalityOption,
    SeriesOption,
    StudyArgument,
    open_with_progress,
)


def convert(
    study: StudyArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The NIfTI file to write.")],
    series: SeriesOption = None,
    contrasts: ContrastsOption = None,
    modality: ModalityOption = None,
) -> None:
    """Write the study's reference image as NIfTI, as it is read and rescaled."""
    from napari_sambas.io.export import check_output

    check_output(output, "nifti")
    opened = open_with_progress(study, series, contrasts, modality)
    opened.source.save_nifti(opened.reference, output)
