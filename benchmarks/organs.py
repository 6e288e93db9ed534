"""Whole CTs, not crops: is the site right, and does a nodule score as well in a chest as in its crop?

Usage: python benchmarks/organs.py DATA_FOLDER
"""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

import napari_sambas as sambas
from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.measures import measure
from napari_sambas.core.request import Request
from napari_sambas.core.study import Study
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.overlap import dice
from napari_sambas.io.masks import read_masks
from napari_sambas.io.tables import read_table
from napari_sambas.segmentation.api import solve
from napari_sambas.segmentation.sites.identify import site_at, site_of
from napari_sambas.training.cases import Case, find_cases
from napari_sambas.training.examples.places import places_in
from napari_sambas.training.examples.sources import LUNG_HU
from napari_sambas.training.simulated_axes import long_axis

AXIS_LENGTHS_MM = (10, 20)
BLEND_MM = 2.0


def across(point: np.ndarray, length_mm: float) -> sambas.Axis:
    return sambas.Axis.between(point + np.outer([-0.5, 0.5], [length_mm, 0, 0]), "axial")


def report_sites(data: Path) -> None:
    places = read_table(Path(__file__).with_name("organ_places.csv"), ["scan", "organ", "x", "y", "z"])
    print("Site, from the image alone")
    for name in ("chest", "abdomen"):
        study = sambas.open_study(data / f"ct/whole/{name}.nii.gz")
        start = time.perf_counter()
        whole = site_of(study)
        opening_ms = 1000 * (time.perf_counter() - start)
        tasks = [
            (row.text("organ"), across(np.array([row.value(each) for each in "xyz"]), length))
            for row in places
            for length in AXIS_LENGTHS_MM
            if row.text("scan") == name
        ]
        start = time.perf_counter()
        found = [(organ, site_at(study, axis)) for organ, axis in tasks]
        axis_ms = 1000 * (time.perf_counter() - start) / len(tasks)
        wrong = Counter(f"{a} as {b}" for a, b in found if b != (a if a in ("lung", "liver") else "other"))
        print(f"  {name}: {whole}, in {opening_ms:.0f} ms on opening, then {axis_ms:.2f} ms an axis")
        print(f"    right at {len(found) - wrong.total()} of {len(found)} axes; wrong: {dict(wrong)}")

    other = sambas.open_study(data / "formats/ct_seg/ct")
    points = read_masks(data / "formats/ct_seg/liver.dcm", other)[0].mask.points(per_side=16)
    right = sum(site_at(other, across(point, 20)) == "liver" for point in points)
    print(f"  a third patient's labelled liver: right at {right} of {len(points)} axes")
    for folder, site in (("ct/val", "lung"), ("brain/val", "brain")):
        found = [
            site_at(replace(case.study, images={"image": case.study.reference}), long_axis(lesion))
            for case in (Case(each.label_file) for each in find_cases(data / folder))
            for lesion in case.lesions
        ]
        print(f"  {folder}: right at {found.count(site)} of {len(found)} lesions")


def resampled(volume: Volume, target: Grid) -> np.ndarray:
    """The mean over each target voxel's thickness, as a scanner would take it."""
    layers = []
    for height in (-1 / 3, 0, 1 / 3):
        into = volume.grid.inverse @ target.affine
        into[:3, 3] += height * into[:3, 0]
        values = volume.array.astype(np.float32)
        layers.append(
            ndimage.affine_transform(values, into, output_shape=target.shape, order=1, mode="nearest")
        )
    return np.mean(layers, axis=0)


def pasted(case: Case, chest: Study, places: np.ndarray) -> list[tuple[Study, Mask]]:
    """The case's crop on the chest's grid, and the chest with it at the first place that has room."""
    lesion, scan = case.lesions[0], chest.reference
    for place in places:
        moved = case.study.grid.affine.copy()
        moved[:3, 3] += place - lesion.points().mean(axis=0)
        grid = Grid(case.study.grid.shape, moved)
        box = scan.grid.box_around(grid.corners)
        covered = Mask.of(
            scan.grid,
            grid.contains(
                scan.grid.crop(box).to_world(np.moveaxis(np.indices(scan.array[box].shape), 0, -1))
            ),
            box,
        )
        part = scan.grid.crop(covered.box)
        truth = resampled(Volume(lesion.full(), grid), part) >= 0.5
        if np.mean(scan.array[covered.box][ndimage.binary_dilation(truth)] < -500) > 0.9:
            break
    crop = resampled(Volume(case.study.reference.array, grid), part)
    depth = ndimage.distance_transform_edt(np.pad(np.ones(part.shape), 1), part.spacing)[1:-1, 1:-1, 1:-1]
    share = np.where(truth, 1, (depth / BLEND_MM).clip(max=1))
    whole = scan.array.copy()
    whole[covered.box] = share * crop + (1 - share) * whole[covered.box]
    return [
        (replace(chest, images={"CT": Volume(crop, part)}), Mask.of(part, truth)),
        (replace(chest, images={"CT": Volume(whole, scan.grid)}), Mask.of(scan.grid, truth, covered.box)),
    ]


def nodules(data: Path) -> Iterator[list[tuple[Study, Mask]]]:
    chest = sambas.open_study(data / "ct/whole/chest.nii.gz")
    lung, rng = places_in(chest.reference, None, LUNG_HU), np.random.default_rng(0)
    places = lung.points[lung.depth_mm > 6]
    for case in find_cases(data / "ct/val"):
        yield pasted(case, chest, rng.choice(places, 40))


def report_nodules(data: Path) -> None:
    methods = {
        "networks": Request(),
        "networks, site other": Request(site="other"),
        "paper's method": Request(learned=False),
        "paper's, site other": Request(learned=False, site="other"),
    }
    scores, in_lung = [], []
    for pair in nodules(data):
        tasks = [(study, truth, long_axis(truth)) for study, truth in pair]
        in_lung.append(site_at(tasks[1][0], tasks[1][2]) == "lung")
        row = []
        for request in methods.values():
            masks = [solve(study, replace(request, axes=(axis,))).mask for study, _, axis in tasks]
            truths = [truth for _, truth, _ in tasks]
            long_error = abs(measure(masks[1]).long_axis_mm - measure(truths[1]).long_axis_mm)
            row.append([*map(dice, masks, truths), long_error])
        scores.append(row)
    print(f"\n{len(scores)} val nodules in the chest; site lung at {sum(in_lung)}")
    print(f"  {'Mean Dice, one axis':<22}{'crop':>8}{'chest':>8}{'change':>8}{'long axis error, mm':>22}")
    for name, (crop, whole, error) in zip(methods, np.mean(scores, axis=0), strict=True):
        print(f"  {name:<22}{crop:8.3f}{whole:8.3f}{whole - crop:+8.3f}{error:22.1f}")


if __name__ == "__main__":
    report_sites(Path(sys.argv[1]))
    report_nodules(Path(sys.argv[1]))
