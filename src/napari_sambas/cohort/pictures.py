"""A lesion in three planes, for the contact sheet."""

from __future__ import annotations

import io

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.measure import find_contours

from napari_sambas.case.record import Record
from napari_sambas.case.sites import site_of_lesion
from napari_sambas.case.windows import windows_for
from napari_sambas.core.grid import PLANES
from napari_sambas.core.study import Study

SIDE, GAP = 198, 3
FINER = 2
VIEW_PER_LENGTH = 1.9
SMALLEST_VIEW_MM = 35
CONTOUR, AXIS, BACKDROP = "#ffc83d", "#4cc9f0", "#22262c"


def picture_of(study: Study, record: Record) -> bytes:
    """A JPEG of the axial, coronal and sagittal slices through the long axis' middle."""
    centre = record.axes[0].midpoint if record.axes else record.mask.corners.mean(axis=0)
    lengths = [record.measures.diameter_3d_mm, *(axis.length_mm for axis in record.axes)]
    view_mm = max(SMALLEST_VIEW_MM, VIEW_PER_LENGTH * max(lengths))
    picture = Image.new("RGB", (3 * SIDE + 2 * GAP, SIDE), BACKDROP)
    for across in range(3):
        picture.paste(_tile(study, record, across, centre, view_mm), (across * (SIDE + GAP), 0))
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=88, subsampling=0)
    return content.getvalue()


def _tile(study: Study, record: Record, across: int, centre: np.ndarray, view_mm: float) -> Image.Image:
    grid, side = study.grid, SIDE * FINER
    middle = grid.to_index(centre)
    index = int(np.clip(round(middle[across]), 0, grid.shape[across] - 1))
    box = tuple(slice(index, index + 1) if n == across else slice(0, grid.shape[n]) for n in range(3))
    # Slices count towards the head, which is shown at the top.
    steps = view_mm / side / np.delete(grid.spacing, across) * [-1 if across else 1, 1]
    corner = np.delete(middle, across) - steps * (side - 1) / 2

    def shown(section: np.ndarray, order: int, beyond: float) -> np.ndarray:
        values = section.squeeze(across).astype(np.float32)
        return ndimage.affine_transform(
            values, np.diag(steps), corner, (side, side), order=order, mode="grid-constant", cval=beyond
        )

    presets = windows_for(study.reference.array, study.modality, site_of_lesion(study, record))
    low, high = next(iter(presets.values()))
    grey = (shown(study.reference.array[box], 1, low) - low) / (high - low)
    tile = Image.fromarray((255 * grey.clip(0, 1)).astype(np.uint8)).convert("RGB")
    pen = ImageDraw.Draw(tile)
    for axis in record.drawn_axes:
        if axis.plane == PLANES[across]:
            ends = (np.delete(grid.to_index(axis.ends), across, axis=1) - corner) / steps
            pen.line(ends[:, ::-1].ravel().tolist(), AXIS, FINER + 1)
    if record.has_contour:
        for line in find_contours(shown(record.mask.within(box), 1, 0), 0.5):
            pen.line(line[:, ::-1].ravel().tolist(), CONTOUR, FINER + 1, joint="curve")
    return tile.reduce(FINER)
