"""The brain analysis: the network's Dice, the tissues beside the registered atlas alone, time and memory.

Usage: python benchmarks/brain_analysis.py DATA [SPLIT]

SPLIT is a folder under DATA/brain, by default val. Every third case is also scored with T1c alone, and with a
simulated skull and 5 mm slices. Memory is that of a fresh process which opens one case and analyses it.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

import napari_sambas as sambas
from napari_sambas.anatomy.brain import prepare_brain
from napari_sambas.anatomy.parts import split_parts
from napari_sambas.anatomy.tissues import atlas_tissues
from napari_sambas.core.maps import Maps, Tissue
from napari_sambas.core.study import Study
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.regrid import regrid
from napari_sambas.io.nifti import NiftiSource
from napari_sambas.sample.clinical import with_skull, with_thick_slices
from napari_sambas.sample.generator import generate
from napari_sambas.training.cases import Case, find_cases

REGIONS = {"whole": (1, 2, 3, 4), "core": (1, 3, 4), "enhancing": (3, 4)}

Figures = dict[str, list[float]]


def dice(a: np.ndarray, b: np.ndarray) -> float:
    total = np.count_nonzero(a) + np.count_nonzero(b)
    return 2 * np.count_nonzero(a & b) / total if total else 1.0


def score(figures: Figures, condition: str, maps: Maps, labels: Volume) -> None:
    truth = regrid(labels, maps.labels.grid, nearest=True).array
    for region, values in REGIONS.items():
        figures[f"Dice {region}, {condition}"].append(
            dice(np.isin(maps.labels.array, values), np.isin(truth, values))
        )


def timed_analysis(figures: Figures, case: Case) -> Maps:
    study = case.study
    marks = [("Cache key", time.perf_counter())]
    maps = sambas.analyze(study, lambda _, __, what: marks.append((what, time.perf_counter())))
    marks.append(("", time.perf_counter()))
    stages: dict[str, float] = defaultdict(float)
    for (what, start), (_, stop) in pairwise(marks):
        stages[what] += stop - start
    stages["Whole analysis"] = sum(stages.values())
    stages["Longest step between reports"] = np.diff([at for _, at in marks]).max()

    lesions, start = case.lesions, time.perf_counter()
    sambas.analyze(study)
    stages["From the cache"] = (cached := time.perf_counter()) - start
    split_parts(study, maps, lesions)
    stages["Parts"] = time.perf_counter() - cached
    for what, seconds in stages.items():
        figures[f"{what}, s"].append(seconds)
    return maps


def real_cases(cases: Sequence[Case]) -> Figures:
    figures: Figures = defaultdict(list)
    for number, case in enumerate(map(replace, cases)):  # copies, which let go of their images
        maps = timed_analysis(figures, case)
        score(figures, "all cases", maps, case.labels)
        in_core = maps.tissues.array[np.isin(case.labels.array, REGIONS["core"])]
        for tissue in (Tissue.VESSEL, Tissue.VENTRICLE):
            figures[f"True core called {tissue.name.lower()}, %"].append(100 * np.mean(in_core == tissue))
        if number % 3 == 0:
            score(figures, "every third", maps, case.labels)
            for condition, study in {
                "those with T1c alone": replace(case.study, images={"T1c": case.study.reference}),
                "those with skull at 5 mm": with_thick_slices(with_skull(case.study, margin=8)),
            }.items():
                score(figures, condition, sambas.analyze(study, cache=False), case.labels)
    return figures


def sample_tissues() -> None:
    sample = generate()
    truth = sample.tissues.array
    study = Study(sample.images, "MR", NiftiSource(sample.tissues.grid))
    found = sambas.analyze(study, cache=False).tissues.array
    # The atlas is given the brain's outline and the disease, which it cannot know.
    atlas = atlas_tissues(prepare_brain(study).fit, study.grid) * (truth > 0) * (truth != Tissue.DISEASE)
    print(f"\n{'Dice on the sample':<20}{'ours':>8}{'atlas alone':>14}")
    for tissue in list(Tissue)[1:]:
        alone = (
            f"{dice(atlas == tissue, truth == tissue):.3f}" if tissue in (Tissue.GREY, Tissue.WHITE) else ""
        )
        print(f"{tissue.name.lower():<20}{dice(found == tissue, truth == tissue):>8.3f}{alone:>14}")


def peak_gb(case: Case) -> float:
    sambas.analyze(case.study, cache=False)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main() -> None:
    cases = find_cases(Path(sys.argv[1]) / "brain" / (sys.argv[2] if len(sys.argv) > 2 else "val"))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(f"Peak memory: {pool.apply(peak_gb, (cases[0],)):.2f} GB")
    sample_tissues()
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        figures = real_cases(cases)
    print(f"\n{'':<44}{'cases':>6}{'mean':>8}{'median':>8}{'least':>8}{'most':>8}")
    for name, values in figures.items():
        summary = "".join(f"{of(values):>8.3f}" for of in (np.mean, np.median, np.min, np.max))
        print(f"{name:<44}{len(values):>6}{summary}")


if __name__ == "__main__":
    main()
