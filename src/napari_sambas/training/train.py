"""Training one of the product's networks from labelled cases."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from monai.data import set_track_meta

from napari_sambas.io.atomic import atomic_path
from napari_sambas.models.catalogue import DESIGNS, read_network, weights_bytes
from napari_sambas.models.device import best_device
from napari_sambas.models.files import Name, weights_file
from napari_sambas.models.unet import UNet
from napari_sambas.training.brain_lesson import BrainLesson
from napari_sambas.training.cases import Case
from napari_sambas.training.examples.corpus import load_corpus
from napari_sambas.training.loop import Lesson, Schedule, Status, fit
from napari_sambas.training.ui_net_lesson import UiNetLesson


def train_network(
    name: Name,
    cases: Sequence[Case],
    backgrounds: Sequence[Path],
    output: Path,
    schedule: Schedule,
    batch_size: int,
    start: Path | None = None,
    report: Callable[[Status], None] = lambda status: None,
) -> int:
    """Write the network's weights into the folder ``output``, and return the number of steps taken.

    ``start`` is a folder of weights to fine-tune. An interrupted run goes on from its checkpoint.
    """
    set_track_meta(False)
    torch.set_float32_matmul_precision("high")
    torch.manual_seed(schedule.seed)
    network = read_network(name, start) if start else UNet(DESIGNS[name])
    corpus, device = load_corpus(cases, backgrounds, schedule.seed), best_device()
    lesson: Lesson
    if name == "brain":
        lesson = BrainLesson(corpus, batch_size, device)
    else:
        lesson = UiNetLesson(corpus, name == "ui-net-2d", batch_size, device)
    if start:
        # Small batches of one kind of scan would replace statistics that were learned from all kinds.
        schedule = replace(schedule, norms_frozen_from=0)
    checkpoint = output / f"{name}.checkpoint"
    steps = fit(network, lesson, schedule, device, checkpoint, report)
    with atomic_path(weights_file(name, output), [weights_file(name, start)] if start else []) as draft:
        draft.write_bytes(weights_bytes(network))
    checkpoint.unlink(missing_ok=True)
    return steps
