"""The paper's data: a cube around each lesion, cut into slices of all three orientations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from nibabel.affines import from_matvec
from torch import Tensor

from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Grid
from napari_sambas.segmentation.network_input import z_scores
from napari_sambas.segmentation.resample import sample, sample_mask
from napari_sambas.training.cases import Case

SIDE = 96
SIDE_PER_LESION = 1.35


class Slices(NamedTuple):
    """Both are (slices, 1, 1, 96, 96)."""

    images: Tensor
    truth: Tensor


def slices_of(cases: Sequence[Case], wanted: int, rng: np.random.Generator) -> Slices:
    """About ``wanted`` slices of the reference images. Slices without lesion are left out."""
    per_orientation = -(-wanted // (3 * len(cases)))
    images, truth = [], []
    for case in map(replace, cases):
        for lesion in case.lesions:
            side_mm = SIDE_PER_LESION * np.ptp(lesion.corners, axis=0).max()
            corner = lesion.corners.mean(axis=0) + side_mm * (rng.uniform(-0.1, 0.1, 3) - 0.5)
            cube = Grid((SIDE,) * 3, from_matvec(np.eye(3) * (side_mm / SIDE), corner))
            image = z_scores(sample([case.study.reference], cube))[0]
            inside = sample_mask(lesion, cube) > 0.5
            for across in range(3):
                filled = np.flatnonzero(inside.movedim(across, 0).flatten(1).any(dim=1))
                chosen = rng.permutation(filled)[:per_orientation]
                images.append(image.movedim(across, 0)[chosen])
                truth.append(inside.movedim(across, 0)[chosen])
    if not images:
        raise InputError("The labels hold no lesion to experiment on.")
    return Slices(torch.cat(images)[:, None, None], torch.cat(truth)[:, None, None])
