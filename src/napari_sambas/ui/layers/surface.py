"""An empty Surface layer in the lesions' colours."""

from __future__ import annotations

from typing import Any

import numpy as np
from napari.layers import Surface
from napari.utils import Colormap

from napari_sambas.case.record import PALETTE

SurfaceData = tuple[np.ndarray, np.ndarray, np.ndarray]

NOTHING: SurfaceData = (np.zeros((0, 3), np.float32), np.zeros((0, 3), int), np.zeros(0, np.float32))


def surface_layer(**placement: Any) -> Surface:
    colours = Colormap(list(PALETTE), name="sambas lesions", interpolation="zero")
    limits = (-0.5, len(PALETTE) - 0.5)
    return Surface(
        NOTHING, name="Meshes", colormap=colours, contrast_limits=limits, shading="smooth", **placement
    )
