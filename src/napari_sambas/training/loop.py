"""The training loop: seeded, resumable, and bounded by steps and optionally by time."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from napari_sambas.core.errors import InputError
from napari_sambas.io.atomic import atomic_path
from napari_sambas.models.device import network_dtype
from napari_sambas.models.unet import UNet, Unit
from napari_sambas.training.optimiser import Optimiser

WARM_UP = 0.02
CHECKPOINT_SECONDS = 120

Predict = Callable[[Tensor], Tensor]


class Lesson(Protocol):
    """What a network learns from."""

    def plan(self, rng: np.random.Generator) -> Any:
        """The cheap part of making one batch. It may run in another process."""

    def learn(self, predict: Predict, plan: Any, seed: int) -> tuple[Tensor, Tensor]:
        """The loss and the mean Dice on the planned batch."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    minutes: float | None = None
    """The rate falls to zero by whichever of the steps and the minutes runs out first."""
    learning_rate: float = 3e-3
    seed: int = 0
    workers: int = 0
    compiled: bool = False
    norms_frozen_from: float = 0.8
    """From this share of the run on, the batch norms keep their statistics, as they will in use."""


@dataclass(frozen=True)
class Status:
    step: int
    share_done: float
    dice: float


def training_dtype(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if device.type == "cuda" else network_dtype(device)


def fit(
    network: UNet,
    lesson: Lesson,
    schedule: Schedule,
    device: torch.device,
    checkpoint: Path | None = None,
    report: Callable[[Status], None] = lambda status: None,
) -> int:
    """Train in place, going on from ``checkpoint`` if it exists. Returns the number of steps taken in all."""
    on_gpu = device.type == "cuda"
    torch.backends.cudnn.benchmark = on_gpu
    network.placed(device).train()
    optimiser = Optimiser(network)
    norms = [unit.norm for unit in network.modules() if isinstance(unit, Unit)]
    step, seconds = _resume(checkpoint, network, optimiser, schedule)
    model = torch.compile(network) if schedule.compiled else network
    dtype = training_dtype(device)

    def predict(inputs: Tensor) -> Tensor:
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return model(inputs)

    def share_done() -> float:
        return max(step / schedule.steps, seconds / 60 / schedule.minutes if schedule.minutes else 0)

    plans = DataLoader(
        _Plans(lesson.plan, schedule.seed),
        batch_size=None,
        sampler=range(step, schedule.steps),
        num_workers=schedule.workers,
        collate_fn=_unchanged,
    )
    recent: list[Tensor] = []
    last_time, last_report, last_save = 0.0, time.monotonic(), time.monotonic()
    for plan in plans:
        if share_done() >= 1:
            break
        seed = int(np.random.SeedSequence([schedule.seed, step]).generate_state(1)[0])
        torch.manual_seed(seed)
        for norm in norms:
            norm.train(share_done() < schedule.norms_frozen_from)
        loss, dice = lesson.learn(predict, plan, seed)
        optimiser.step(loss, schedule.learning_rate * min(0.05 + share_done() / WARM_UP, 1 - share_done()))
        recent.append(dice)

        now = time.monotonic()
        # The clock starts after the first step, which includes compiling.
        step, seconds, last_time = step + 1, seconds + now - (last_time or now), now
        if now - last_report > 1 or share_done() >= 1:
            report(Status(step, min(share_done(), 1), float(torch.stack(recent).mean())))
            recent, last_report = [], now
        if checkpoint and now - last_save > CHECKPOINT_SECONDS:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            with atomic_path(checkpoint) as draft, draft.open("wb") as file:
                torch.save(state | {"step": step, "seconds": seconds, "run": _run(schedule)}, file)
            last_save = now
    network.eval()
    return step


def _run(schedule: Schedule) -> str:
    return f"{schedule.steps} steps at rate {schedule.learning_rate} with seed {schedule.seed}"


def _resume(
    checkpoint: Path | None, network: UNet, optimiser: Optimiser, schedule: Schedule
) -> tuple[int, float]:
    if not (checkpoint and checkpoint.exists()):
        return 0, 0.0
    try:
        state = torch.load(checkpoint, map_location="cpu")
    except (OSError, RuntimeError, EOFError, UnpicklingError) as error:
        raise InputError(f"{checkpoint} is damaged. Delete it to start the run again.") from error
    if state["run"] != _run(schedule):
        raise InputError(f"{checkpoint} is an unfinished run of {state['run']}. Repeat those, or delete it.")
    network.load_state_dict(state["network"])
    optimiser.load_state_dict(state["optimiser"])
    return state["step"], state["seconds"]


@dataclass(frozen=True)
class _Plans(Dataset):
    plan: Callable[[np.random.Generator], Any]
    seed: int

    def __getitem__(self, step: int) -> Any:
        return self.plan(np.random.default_rng([self.seed, step]))


def _unchanged(plan: Any) -> Any:
    return plan
