"""What the model expects of its own result."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from napari_sambas.core.mask import Mask, bounding_box
from napari_sambas.core.stroke import Seeds
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.resample import resample

UNLIKELY = 0.02


@dataclass(frozen=True, eq=False)
class Belief:
    """The probability that each cell of a frame is part of the lesion that the reader meant."""

    frame: Frame
    probability: Tensor

    def expected_dice(self, mask: Mask, seeds: Seeds) -> float:
        """From 0 to 1: the mask's Dice with a lesion that holds each voxel with its probability.

        It counts whole voxels, about a cell apart. What the reader has settled is right.
        """
        scan, cells = mask.grid, self.frame.grid
        least = self.probability.max().clamp(max=UNLIKELY)
        likely = cells.crop(bounding_box((self.probability >= least).numpy()))
        around = scan.box_around(np.concatenate([likely.corners, mask.corners]))
        box = tuple(
            slice(part.start, part.stop, max(1, round(self.frame.cell_mm / step)))
            for part, step in zip(around, scan.spacing, strict=True)
        )
        probability = resample(self.probability[None], cells, scan.crop(box), "zeros")[0].numpy()
        held = mask.within(box)
        probability = np.where(seeds.settled(box), held, probability)
        return float(2 * probability[held].sum() / max(held.sum() + probability.sum(), 1e-6))
