"""Static seeds by erosion, static random seeds, and iterative seeds: each against a U-Net and GrowCut."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from monai.metrics import compute_dice
from torch import Tensor

from napari_sambas.training.cases import Case, split_by_patient
from napari_sambas.training.experiments.seeded_net import SeededNet, trained
from napari_sambas.training.experiments.slices import Slices, slices_of
from napari_sambas.training.growcut import grow_cut
from napari_sambas.training.loop import Schedule
from napari_sambas.training.user_model import initial_seeds, next_seeds, random_seeds

EROSIONS = (5, 7, 10, 12, 15)
RANDOM_SHARES = (0.05, 0.2, 0.5, 0.9)
ITERATIVE_EROSIONS = 10
ITERATIVE_SHARE = 0.05
ROUNDS = 5
POINTS = 3 * (len(EROSIONS) + len(RANDOM_SHARES) + ROUNDS + 1)
TEST_SHARE = 0.2


@dataclass(frozen=True)
class Point:
    experiment: str
    """``b``, ``n`` or ``round``: what is varied."""
    setting: float
    method: str
    dice: float
    """The mean over the slices of the patients set aside."""


def run_experiments(cases: Sequence[Case], slices: int, schedule: Schedule) -> Iterator[Point]:
    rng = np.random.default_rng(schedule.seed)
    to_train, set_aside = split_by_patient(cases, TEST_SHARE, schedule.seed)
    train, test = slices_of(to_train, slices, rng), slices_of(set_aside, max(1, slices // 8), rng)
    plain = _dice(trained(train, _no_seeds(train), schedule)(test.images, _no_seeds(test)), test)

    static = [("b", b, partial(initial_seeds, b=b)) for b in EROSIONS]
    static += [("n", n, partial(random_seeds, n=n)) for n in RANDOM_SHARES]  # type: ignore[misc]
    for experiment, setting, seeds_for in static:
        ui_net, seeds = trained(train, seeds_for(train.truth), schedule), seeds_for(test.truth)
        yield Point(experiment, setting, "UI-Net", _dice(ui_net(test.images, seeds), test))
        yield Point(experiment, setting, "GrowCut", _dice(_grow_cut(test.images, seeds), test))
        yield Point(experiment, setting, "U-Net", plain)

    ui_net = trained(train, initial_seeds(train.truth, ITERATIVE_EROSIONS), schedule, ITERATIVE_SHARE)
    yield from _rounds("UI-Net", ui_net, test)
    yield from _rounds("GrowCut", _grow_cut, test)
    yield from (Point("round", number, "U-Net", plain) for number in range(ROUNDS + 1))


def _rounds(method: str, segment: SeededNet, test: Slices) -> Iterator[Point]:
    seeds = initial_seeds(test.truth, ITERATIVE_EROSIONS)
    for number in range(ROUNDS + 1):
        result = segment(test.images, seeds)
        yield Point("round", number, method, _dice(result, test))
        seeds = next_seeds(seeds, result, test.truth, ITERATIVE_SHARE)


def _grow_cut(images: Tensor, seeds: Tensor) -> Tensor:
    masks = [
        grow_cut(image[0], inside, outside)
        for image, (inside, outside) in zip(images.numpy(), seeds.numpy(), strict=True)
    ]
    return torch.from_numpy(np.array(masks))[:, None]


def _no_seeds(slices: Slices) -> Tensor:
    return torch.zeros_like(slices.truth).expand(-1, 2, -1, -1, -1)


def _dice(result: Tensor, slices: Slices) -> float:
    return float(compute_dice(result, slices.truth).mean())
