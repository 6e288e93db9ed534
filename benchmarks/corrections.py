"""Simulated corrections on each kind of `val` lesion, beside ITK's morphological contour interpolation.

Usage: python benchmarks/corrections.py DATA [WEIGHTS]
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

# Loaded after SimpleITK, which has an ITK of its own, the filter aborts the process at exit.
from itk import MorphologicalContourInterpolator, array_from_image, image_from_array
from peers.peer import KINDS, validation_trials
from tables import print_table

import napari_sambas as sambas
from napari_sambas.core.mask import Mask
from napari_sambas.imaging.editing import with_edits
from napari_sambas.training.evaluation import HARM, Tool, corrections
from napari_sambas.training.trials import Trial

RUNS: dict[Tool, int] = {"contour": 10, "scribble": 5, "ball": 5}
SHOWN = (3, 5, 10)


def filled_between(contours: Sequence[sambas.Contour], trial: Trial) -> Mask:
    """Slicer's "Fill between slices". It is told which slices are drawn, and they stay as drawn."""
    grid = trial.study.grid
    drawn = with_edits(Mask.empty(grid), contours)
    if not drawn:
        return drawn
    box = grid.box_around(drawn.corners, 2)
    image = image_from_array(drawn.within(box).astype(np.int16))
    filler = MorphologicalContourInterpolator.New(image, UseCustomSlicePositions=True)
    slices = {each.slice_on(grid) for each in contours if each.voxels(grid)}
    for across in range(3):
        indices = (at for along, at in slices if along == across)
        filler.SetLabeledSliceIndices(2 - across, 1, sorted(at - box[across].start for at in indices))
    filler.Update()
    return with_edits(Mask.of(grid, array_from_image(filler.GetOutput()) > 0, box), contours)


def figures(trial: Trial, weights: Path | None) -> dict[str, list[float]]:
    segment = partial(sambas.segment, trial.study, trial.axes, weights=weights)
    first, results = trial.dice(segment().mask), {}
    for tool, count in RUNS.items():
        steps = list(corrections(trial, segment, [tool] * count))
        results[tool] = [first, *(trial.dice(lesion.mask) for lesion, _ in steps)]
        results[f"{tool} ms"] = [took_ms for _, took_ms in steps]
        if tool == "contour":
            drawn = steps[-1][0].request.strokes
            results["ITK"] = [trial.dice(filled_between(drawn[:count], trial)) for count in SHOWN]
    return results | {"mL": [trial.truth.volume_ml]}


def main(data: Path, weights: Path | None = None) -> None:
    kinds = {kind: [figures(trial, weights) for trial in validation_trials(data, kind)] for kind in KINDS}
    means = {
        kind: np.mean(
            [
                [
                    *(each["contour"][n] for n in (0, *SHOWN)),
                    each["ITK"][-1],
                    each["scribble"][-1],
                    each["ball"][-1],
                ]
                for each in lesions
            ],
            axis=0,
        )
        for kind, lesions in kinds.items()
    }
    means["All kinds"] = np.mean(list(means.values()), axis=0)
    titles = ["One axis", *(f"{n} contours" for n in SHOWN), "ITK, the same 10", "5 scribbles", "5 balls"]
    print_table(["Mean Dice", *titles], [[kind, *(f"{x:.3f}" for x in row)] for kind, row in means.items()])
    for name in ("contour", "ITK"):
        curve = np.mean([np.mean([each[name] for each in kind], axis=0) for kind in kinds.values()], axis=0)
        print(f"{name}, all kinds: {curve.round(3)}")
    lesions = [each for kind in kinds.values() for each in kind]
    print(
        f"Worst over 1 mL after the contours: {min(x['contour'][-1] for x in lesions if x['mL'][0] > 1):.3f}"
    )
    for tool in RUNS:
        harm = np.mean(np.diff([each[tool] for each in lesions]) < -HARM)
        median, slow = np.percentile([each[f"{tool} ms"] for each in lesions], [50, 95])
        print(f"{tool}: {harm:.1%} do harm; median {median:.0f} ms, 95th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
