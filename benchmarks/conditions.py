"""Mean Dice on the validation lesions under each condition that a reader or a scan may bring.

Usage: python benchmarks/conditions.py DATA
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import napari_sambas as sambas
from napari_sambas.core.maps import ENHANCING, NECROSIS
from napari_sambas.core.mask import Mask
from napari_sambas.core.pieces import pieces_with
from napari_sambas.sample.clinical import with_skull
from napari_sambas.training.cases import find_cases
from napari_sambas.training.evaluation import evaluate
from napari_sambas.training.trials import Conditions, LabelledCase, trials

ANY_SITE = {
    "Ends off by 5% of the length": (Conditions(axis_error=0.05), {}),
    "Six axes, no networks": (Conditions(axes=6), {"learned": False}),
}
BRAIN_ONLY = {
    "T1c alone": (Conditions(contrasts=("T1c",)), {}),
    "T1c alone at 5 mm, ends off by 5%": (Conditions(axis_error=0.05, contrasts=("T1c",), slice_mm=5), {}),
    "T2 and FLAIR alone": (Conditions(contrasts=("T2", "FLAIR")), {}),
    "With the maps, snap-to off": (Conditions(), {"analyze": True, "snap": False}),
    "With the maps": (Conditions(), {"analyze": True}),
}


def row(title: str, cases: list[LabelledCase], conditions: Conditions, **options: int) -> None:
    scores = list(evaluate(cases, conditions, **options))

    def mean(name: str) -> np.ndarray:
        return np.mean([getattr(score, name) for score in scores], axis=0).round(3)

    remarks = [f"three planes {mean('three_planes_dice')}"] if conditions.axes == 6 else []
    remarks += [f"snapped {mean('snapped'):.0%}"] if options.get("analyze") else []
    figures = " | ".join(f"{mean(name):.3f}" for name in ("dice", "outline_dice", "outline_agreement"))
    print(f"| {title} | {figures} | {', '.join(remarks)} |", flush=True)


def changed(cases: list[LabelledCase], change: Callable[[sambas.Study], dict]) -> list[LabelledCase]:
    return [
        SimpleNamespace(
            name=case.name, study=replace(case.study, images=change(case.study)), lesions=case.lesions
        )
        for case in cases
    ]


def brain_net_alone(cases: list[LabelledCase]) -> float:
    """Each lesion against the pieces of the network's core that overlap it."""
    scores = []
    for trial in trials(cases, Conditions()):
        core = np.isin(sambas.analyze(trial.study).labels.array, (NECROSIS, ENHANCING))
        scores.append(trial.dice(Mask.of(trial.study.grid, pieces_with(core, trial.truth.full()))))
    return float(np.mean(scores))


def main(data: Path) -> None:
    for site, folder in (("Brain", "brain/val"), ("Lung", "ct/val")):
        cases = changed(find_cases(data / folder), lambda study: study.images)
        print(f"\n| {site} | 3D | Live contour | Agreement | |\n|---|---|---|---|---|")
        row("One axis", cases, Conditions())
        for title, (conditions, options) in (ANY_SITE | (BRAIN_ONLY if site == "Brain" else {})).items():
            row(title, cases, conditions, **options)
        if site == "Brain":
            row("T1c as an unnamed contrast", changed(cases, lambda s: {"image": s.reference}), Conditions())
            row(
                "A simulated skull",
                changed(cases, lambda study: with_skull(study, margin=0).images),
                Conditions(),
            )
            print(f"| The brain U-Net alone, no axis | {brain_net_alone(cases):.3f} | | | |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
