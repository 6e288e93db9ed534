"""The brain U-Net's lesson: patches of whole brains, with the three parts of each tumour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from monai.losses import DiceCELoss
from monai.metrics import compute_dice
from scipy.spatial.transform import Rotation
from torch import Tensor

from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Grid
from napari_sambas.models.brain import show_contrast
from napari_sambas.training.examples.corpus import Corpus
from napari_sambas.training.examples.mr_variation import contrasts_at_hand, vary
from napari_sambas.training.examples.scenes import Look, Looks, pick
from napari_sambas.training.examples.studio import Studio
from napari_sambas.training.loop import Predict, training_dtype

# On a CPU, more steps are worth more than more context.
PATCH_SIDE = {"cuda": 96, "cpu": 80}


@dataclass(frozen=True)
class Patch:
    images: Look
    parts: Look
    spreads: np.ndarray
    slice_mm: np.ndarray


class BrainLesson:
    def __init__(self, corpus: Corpus, batch_size: int, device: torch.device) -> None:
        if not corpus.brains:
            raise InputError("The brain U-Net needs labelled brain MR cases, and there are none.")
        self.brains, self.looks, self.batch_size = corpus.brains, Looks(corpus), batch_size
        self.studio = Studio(corpus, (PATCH_SIDE[device.type],) * 3, device)
        # The paper's multiclass Jaccard loss; cross-entropy makes the probabilities fit to serve as a prior.
        self.loss = DiceCELoss(softmax=True, jaccard=True, batch=True)

    def plan(self, rng: np.random.Generator) -> list[Patch]:
        return [self._patch(rng) for _ in range(self.batch_size)]

    def learn(self, predict: Predict, plan: list[Patch], seed: int) -> tuple[Tensor, Tensor]:
        studio, count = self.studio, len(plan)
        images = studio.sample([patch.images for patch in plan])
        parts = studio.sample([patch.parts for patch in plan], padding="zeros")
        present = images.amax(dim=(2, 3, 4), keepdim=True) > 0
        brain = images.amax(dim=1, keepdim=True) > 0.05
        images = vary(studio, images, torch.ones_like(present[:, :1], dtype=torch.float32), seed)
        if any(patch.slice_mm.any() for patch in plan):
            images = studio.in_slices(images, studio.tensor([patch.slice_mm for patch in plan]))
        spreads = studio.tensor([patch.spreads for patch in plan]).view(count, 4, 1, 1, 1)
        z_scores = (images - 1) / spreads * studio.uniform(0.85, 1.15, count, 4) + studio.uniform(
            -0.15, 0.15, count, 4
        )
        known = brain * contrasts_at_hand(studio, present, all_four=0.72, t1c_alone=0.08)

        inputs = known.new_empty(count, 8, *studio.shape, dtype=training_dtype(studio.device))
        for slot in range(4):
            show_contrast(inputs, slot, z_scores[:, slot], known[:, slot])
        logits = predict(inputs)
        truth = torch.cat([1 - parts.sum(dim=1, keepdim=True), parts], dim=1)
        coarse = (..., *(slice(None, None, 2),) * 3)
        tumour = logits.detach()[coarse].argmax(dim=1, keepdim=True) > 0
        return self.loss(logits, truth), compute_dice(
            tumour, truth[:, :1][coarse] < 0.5, ignore_empty=False
        ).mean()

    def _patch(self, rng: np.random.Generator) -> Patch:
        brain = pick(self.brains, rng)
        on_tumour = rng.random() < 0.7
        centre = rng.choice(
            pick(brain.cores, rng).mask.points(per_side=8) if on_tumour else brain.healthy_points
        )
        reading_order = np.array([[0, 0, -1], [0, -1, 0], [1, 0, 0]])
        turn = Rotation.from_rotvec(rng.normal(0, rng.choice([0.1, 0.5]), 3)).as_matrix()
        steps = np.exp(rng.normal(0, 0.06, 3) + rng.normal(0.03, 0.14))
        steps *= np.where(rng.random(3) < [0.2, 0.2, 0.5], -1, 1)
        affine = np.eye(4)
        affine[:3, :3] = turn @ reading_order * steps
        affine[:3, 3] = centre + rng.normal(0, 12, 3) - affine[:3, :3] @ self.studio.shape / 2
        lattice = Grid(self.studio.shape, affine)
        slice_mm = np.zeros(3)
        if rng.random() < 0.15:
            slice_mm[rng.choice(3, p=[0.7, 0.15, 0.15])] = rng.uniform(2, 6)
        return Patch(
            self.looks.at(brain.images, lattice), self.looks.at(brain.parts, lattice), brain.spreads, slice_mm
        )
