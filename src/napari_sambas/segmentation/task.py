"""One request on one study, with the means to answer it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import torch

from napari_sambas.core.request import Request
from napari_sambas.core.study import Study
from napari_sambas.models.model import Model
from napari_sambas.segmentation.evidence import Evidence
from napari_sambas.segmentation.frame import Frame

PAPER_CUBE_CELLS = 64
"""A network places an edge between cells. The paper's method decides cell by cell, and needs finer ones."""


@dataclass(frozen=True, eq=False)
class Task:
    study: Study
    request: Request
    """With its axes laid on the scan's planes."""
    model: Model | None
    """None for the paper's method."""
    device: torch.device

    def evidence(self, frame: Frame, **drawn: Any) -> Evidence:
        """The evidence in a frame, with those of its fields that say what was ``drawn``."""
        frame = frame if self.model else replace(frame, cube_cells=PAPER_CUBE_CELLS)
        return Evidence(self.study, frame, self.device, request=self.request, model=self.model, **drawn)
