from pathlib import Path
from typing import Annotated

import typer

from napari_sambas.cli import options
from napari_sambas.cli.lesions import FormatOption, TimePointOption, write
from napari_sambas.core.errors import InputError


def convert(
    study: options.StudyArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    masks: Annotated[
        Path | None, typer.Option(metavar="MASK", help="A mask file to convert, in place of the image.")
    ] = None,
    format: FormatOption = None,
    structures: options.StructuresOption = None,
    time_point: TimePointOption = None,
    series: options.SeriesOption = None,
    contrasts: options.ContrastsOption = None,
    modality: options.ModalityOption = None,
) -> None:
    """Write the study's reference image as it is read and rescaled, or its masks in another format.

    Masks keep all their structures, unless --structures chooses. A measurement report has only the tumours.
    """
    from napari_sambas.io.export import VOLUME_FORMATS, check_output
    from napari_sambas.io.masks import read_masks, read_structures
    from napari_sambas.io.volumes.images import save_image

    format = check_output(output, format)
    if masks is None and (structures or format not in VOLUME_FORMATS):
        raise InputError("An image is written as NIfTI, NRRD or MHA. To convert masks, give --masks.")
    opened = options.open_with_progress(study, series, contrasts, modality)
    check_output(output, format, opened)
    if masks is None:
        save_image(opened, output)
        return
    read, default = (read_masks, None) if format == "sr" else (read_structures, "all")
    found = read(masks, opened, structures or default)
    write(opened, found, output, format, time_point=time_point, inputs=[masks])
    typer.echo("\n".join(f"{each.number}: {each.name}" for each in found))
