"""One method on every lesion of a kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from peers.peer import Task
from timing.stopwatch import Clock

from comparison.methods import Method
from napari_sambas.core.axis import Axis
from napari_sambas.core.lesion import Outline
from napari_sambas.core.study import Study
from napari_sambas.training.trials import Trial, enclosed_voxels

Result = TypeVar("Result")

RUNS, ENOUGH_SECONDS = 3, 0.15
ACRONYMS = ("CT", "FLAIR", "MR", "PET")


@dataclass(frozen=True, eq=False)
class Scores:
    """A value for each lesion. Those in 3D are NaN for a method that has none."""

    slice_dice: np.ndarray
    outline_ms: np.ndarray
    dice: np.ndarray
    hd95_mm: np.ndarray
    segment_ms: np.ndarray

    @property
    def is_flat(self) -> bool:
        return bool(np.isnan(self.dice).all())


@dataclass(frozen=True, eq=False)
class KindScores:
    kind: str
    trials: Sequence[Trial]
    by_method: dict[str, Scores]
    """The product comes first."""

    @property
    def ours(self) -> Scores:
        return next(iter(self.by_method.values()))

    @property
    def volumes_ml(self) -> np.ndarray:
        return np.array([trial.truth.volume_ml for trial in self.trials])

    def __str__(self) -> str:
        words = self.kind.capitalize().split("-")
        title = " ".join(word.upper() if word.upper() in ACRONYMS else word for word in words)
        return f"{title}, {len(self.trials)} lesions"


def score(method: Method, kind: str, trials: Sequence[Trial], clock: Clock) -> Scores:
    with method.in_force():
        _figures(method, kind, trials[0], clock)  # Imports and weights load outside the timing.
        return Scores(*np.transpose([_figures(method, kind, trial, clock) for trial in trials]))


def _figures(method: Method, kind: str, trial: Trial, clock: Clock) -> tuple[float, ...]:
    section, outline_ms = _timed(method.outline, trial, clock)
    if isinstance(section, Outline):
        section = enclosed_voxels(section, trial.axes[0], trial.study.grid)
    on_slice = Task(kind, flat=True).dice(trial, section), outline_ms
    if method.segment is None:
        return *on_slice, np.nan, np.nan, np.nan
    mask, segment_ms = _timed(method.segment, trial, clock)
    return *on_slice, trial.dice(mask), trial.hd95_mm(mask), segment_ms


def _timed(work: Callable[[Study, Axis], Result], trial: Trial, clock: Clock) -> tuple[Result, float]:
    """The median of a few runs, in milliseconds. Each has a new `Study`, of which nothing is remembered."""
    seconds: list[float] = []
    while len(seconds) < RUNS and sum(seconds) < ENOUGH_SECONDS:
        study, start = replace(trial.study), clock()
        result = work(study, trial.axes[0])
        seconds.append(clock() - start)
    return result, 1000 * float(np.median(seconds))
