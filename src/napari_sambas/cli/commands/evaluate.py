"""``sambas evaluate``: the simulated reader over labelled cases."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_sambas.cli.options import DeviceOption, SiteOption, WeightsOption, listed

FIGURE_TITLES = {
    "dice": "Dice in 3D",
    "hd95_mm": "HD95 (mm)",
    "expected_dice_error": "Error of the expected Dice",
    "outline_dice": "Live contour: Dice on the drawn slice",
    "outline_agreement": "Live contour: agreement with the 3D lesion",
    "three_planes_dice": "Live contours: Dice on the three planes",
    "segment_ms": "Time to segment (ms)",
    "outline_ms": "Time to outline (ms)",
    "stroke_ms": "Time for a correction (ms)",
}


def evaluate(
    folder: Annotated[Path, typer.Argument(help="Cases, each in a folder with a *_seg.nii.gz file.")],
    learned: Annotated[
        bool, typer.Option(help="Use the networks, or the SAMBAS paper's method alone.")
    ] = True,
    axes: Annotated[
        int, typer.Option(help="1: the long axis. 2: also the short. 6: both on three planes.")
    ] = 1,
    strokes: Annotated[int, typer.Option(min=0, help="Corrections, each a ball in the largest error.")] = 0,
    scribbles: Annotated[int, typer.Option(min=0, help="Corrections, each a stroke along an error.")] = 0,
    contours: Annotated[int, typer.Option(min=0, help="Corrections, each the worst slice redrawn.")] = 0,
    axis_error: Annotated[float, typer.Option(help="Move each end by this share of the length.")] = 0.0,
    contrast: Annotated[list[str] | None, typer.Option(help="Keep only this contrast; repeatable.")] = None,
    slice_mm: Annotated[float | None, typer.Option(help="Simulate axial slices this thick.")] = None,
    analyze: Annotated[bool, typer.Option("--analyze", help="Run the brain analysis first.")] = False,
    snap: Annotated[bool, typer.Option(help="With --analyze: let an axis snap to a lesion found.")] = True,
    weights: WeightsOption = None,
    site: SiteOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every lesion's score.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Let a simulated reader draw on labelled cases, and report Dice, HD95 and time."""
    from napari_sambas.cli.progress import counted
    from napari_sambas.training import evaluation
    from napari_sambas.training.cases import find_cases
    from napari_sambas.training.trials import Conditions

    conditions = Conditions(
        axes,
        axis_error,
        tuple(listed(contrast)),
        slice_mm,
    )
    found = find_cases(folder)
    cases = counted(found, "Cases", len(found))
    edits: dict[str, Any] = {"strokes": strokes, "scribbles": scribbles, "contours": contours}
    options: dict[str, Any] = {"learned": learned, "snap": snap, "weights": weights, "site": site}
    scores = list(evaluation.evaluate(cases, conditions, analyze=analyze, **edits, **options))
    summary = evaluation.summarise(scores)
    if as_json:
        typer.echo(json.dumps(summary | {"scores": list(map(asdict, scores))}, indent=2))
    else:
        _print_summary(summary, analyze)


def _print_summary(summary: dict[str, Any], analyzed: bool) -> None:
    from rich.console import Console
    from rich.table import Table

    figures = Table(f"{summary['lesions']} lesions", "Mean", "Median", "Worst")
    for name, title in FIGURE_TITLES.items():
        if name in summary["figures"]:
            digits = 1 if name.endswith(("_mm", "_ms")) else 3
            figures.add_row(title, *(f"{value:.{digits}f}" for value in summary["figures"][name].values()))
    worst = Table("Worst cases", "Lesion", "True volume (mL)", "Dice", "HD95 (mm)")
    for score in summary["worst_cases"]:
        cells = "{lesion} {true_volume_ml:.1f} {dice:.3f} {hd95_mm:.1f}".format(**score)
        worst.add_row(score["case"], *cells.split())
    console = Console(markup=False, highlight=False)
    console.print(figures, worst)
    if dices := summary["dice_after_strokes"]:
        console.print("Mean Dice after each correction:", *(f"{dice:.3f}" for dice in dices))
        console.print(f"Corrections that did harm: {summary['harmful_share']:.1%}")
    if analyzed:
        console.print(f"Snapped: {summary['snapped_share']:.0%} of lesions")
