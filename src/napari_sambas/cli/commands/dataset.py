"""``sambas dataset``."""

from pathlib import Path
from typing import Annotated

import typer

from napari_sambas.cli.options import listed


def dataset(
    batch: Annotated[Path, typer.Argument(help="A folder that sambas batch wrote.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new data set, or one to add to.")],
    drafts: Annotated[
        bool, typer.Option("--drafts", help="Also export studies in which nothing is confirmed.")
    ] = False,
    channel: Annotated[
        list[str] | None, typer.Option(help="A contrast to export; repeatable. By default, the usual ones.")
    ] = None,
    decathlon: Annotated[
        bool, typer.Option("--decathlon", help="Write the Decathlon's layout, not nnU-Net's.")
    ] = False,
    reader: Annotated[str, typer.Option(help="Whose masks, where a study has several readers.")] = "",
) -> None:
    """Export a batch's confirmed lesions as an nnU-Net data set that says who labelled each mask."""
    from napari_sambas.cli.progress import progress_bar
    from napari_sambas.cohort.dataset import export_batch
    from napari_sambas.cohort.folder import BatchFolder
    from napari_sambas.io.images.contrasts import standard_name

    channels = [standard_name(name) for name in listed(channel)]
    with progress_bar("Studies", logged=True) as progress:
        index, failures = export_batch(
            BatchFolder.open(batch), output, drafts, channels, decathlon, reader, progress
        )
    lesions = ", ".join(f"{count} {kind}" for kind, count in index["lesions"].items())
    typer.echo(f"Cases in {output}: {index['numTraining']}. Lesions: {lesions}.")
    for failure in failures:
        typer.echo(f"Left out {failure.study}: {failure.reason}", err=True)
    if failures:
        raise typer.Exit(1)
