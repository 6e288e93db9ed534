"""``sambas train``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer

from napari_sambas.core.errors import InputError


class Network(StrEnum):
    UI_NET_2D = "ui-net-2d"
    UI_NET_3D = "ui-net-3d"
    BRAIN = "brain"


def train(
    folders: Annotated[
        list[Path], typer.Argument(help="Folders of labelled cases, or data sets.", exists=True)
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for weights and checkpoints.")],
    network: Annotated[
        Network | None, typer.Option(help="By default ui-net-3d, and in fine-tuning both UI-Nets.")
    ] = None,
    fine_tune: Annotated[
        bool | None,
        typer.Option(
            "--fine-tune/--from-scratch", help="By default, a data set fine-tunes the shipped weights."
        ),
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Fine-tune these weights, not the shipped ones.")
    ] = None,
    set_aside: Annotated[
        float, typer.Option(min=0, max=1, help="In fine-tuning, the share of patients kept for the test.")
    ] = 0.2,
    background: Annotated[
        list[Path] | None, typer.Option(help="A whole CT to put synthetic lesions in. Repeatable.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Batches to learn from: 5000, or 300 in fine-tuning.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Finish within this time.")] = None,
    batch_size: Annotated[int, typer.Option(min=2)] = 12,
    learning_rate: Annotated[float | None, typer.Option(min=0, help="3e-3, or 2e-4 in fine-tuning.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    workers: Annotated[int, typer.Option(min=0, help="Processes that plan examples for a GPU.")] = 0,
    compiled: Annotated[
        bool, typer.Option("--compile", help="Compile the network: faster on a GPU.")
    ] = False,
) -> None:
    """Train a network on labelled cases, or fine-tune UI-Net. Repeat it to go on after an interruption."""
    from napari_sambas.cli.progress import progress_bar
    from napari_sambas.models.files import UI_NETS, Name
    from napari_sambas.training.cases import find_cases
    from napari_sambas.training.fine_tune import Tuning
    from napari_sambas.training.loop import Schedule, Status
    from napari_sambas.training.train import train_network

    cases = [case for folder in folders for case in find_cases(folder)]
    if fine_tune is None:
        fine_tune = weights is not None or (
            network != Network.BRAIN and any(case.in_dataset for case in cases)
        )
    if fine_tune and network == Network.BRAIN:
        raise InputError("Only UI-Net is fine-tuned. The brain network is trained from scratch.")
    if weights and not fine_tune:
        raise InputError("--weights are a start for fine-tuning, so they do not go with --from-scratch.")
    usual_steps, usual_rate = (300, 2e-4) if fine_tune else (5000, 3e-3)
    rate = usual_rate if learning_rate is None else learning_rate
    schedule = Schedule(steps or usual_steps, minutes, rate, seed, workers, compiled)
    name = cast(Name, (network or Network.UI_NET_3D).value)
    with progress_bar(f"Reading {len(cases)} cases", logged=True) as show:

        def report(status: Status) -> None:
            words = f"Step {status.step}, Dice on training examples {status.dice:.3f}"
            show(int(100 * status.share_done), 100, words)

        if fine_tune:
            names = (name,) if network else UI_NETS
            tuning = Tuning(names, schedule, batch_size, set_aside, weights, background or [])
            words = tuning.run(cases, output, report).in_words(output)
        else:
            taken = train_network(name, cases, background or [], output, schedule, batch_size, None, report)
            words = f"Wrote {name} to {output} after {taken} steps of {batch_size} examples."
    typer.echo(words)
