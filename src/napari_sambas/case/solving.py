"""Computing a record's mask from its request. The segmenter, and torch with it, is imported on first use."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from importlib import metadata
from pathlib import Path

import numpy as np

from napari_sambas.case.aim import Aim, aim_line
from napari_sambas.case.case import Case
from napari_sambas.case.packing import packable
from napari_sambas.case.record import Record, Versions
from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.lesion import Outline
from napari_sambas.core.maps import Maps
from napari_sambas.core.mask import Mask
from napari_sambas.core.measures import Measures, chords, measures_along
from napari_sambas.core.stroke import Stroke
from napari_sambas.core.study import Study
from napari_sambas.models.files import SHIPPED, UI_NETS, Name, weights_digest, weights_file

WARM_UP_AXIS_MM = 20.0
PRODUCT_VERSION = metadata.version("napari-sambas")


def versions(weights: Path | None = None) -> Versions:
    """The product's version, and a digest of each shipped network, or of each UI-Net in ``weights``.

    It follows the files' content, so weights that are trained again into one folder are another model.
    """
    if weights and not all(weights_file(name, weights).is_file() for name in UI_NETS):
        wanted = " and ".join(weights_file(name).name for name in UI_NETS)
        raise InputError(f"{weights.name} is not a folder with {wanted}.")
    names: tuple[Name, ...] = UI_NETS if weights else ("brain", *UI_NETS)
    models = (f"{name}:{weights_digest(name, weights or SHIPPED)}" for name in names)
    return Versions(PRODUCT_VERSION, " ".join(models))


def check_weights(folder: Path) -> None:
    """Refuse a folder that does not hold both UI-Nets."""
    from napari_sambas.models.catalogue import read_network

    for name in UI_NETS:
        read_network(name, folder)


def solved(study: Study, case: Case, record: Record) -> Record:
    """The record with the mask that its request gives beside the case's other lesions."""
    from napari_sambas.segmentation.api import solve

    request = replace(record.effective_request, taken=())
    made_by = versions(request.weights) if request.learned else Versions(PRODUCT_VERSION)
    lesion = solve(study, request)
    found = replace(
        with_mask(record.asking(taken=()), lesion.mask),
        snapped=lesion.snapped or (record.snapped and request.start is not None),
        expected_dice=lesion.expected_dice if record.type.is_lesion else None,
        versions=made_by,
    )
    return giving_way(case, found, own=record.mask)


def giving_way(case: Case, record: Record, own: Mask | None = None) -> Record:
    """The record without the voxels that other lesions had first. This is the one rule for overlap.

    Imported segments may overlap, as a tumour within an organ. A lesion does not give way to one that
    overlaps the voxels that were its ``own`` already.
    """
    for other in case.masks_beside(record):
        if own and own & other:
            continue
        # One neighbour that it only touches is noted too, for its flags.
        if record.mask & other or (not record.request.taken and record.mask.touches(other)):
            record = with_mask(record.asking(taken=(*record.request.taken, other)), record.mask - other)
    return record


def with_mask(record: Record, mask: Mask) -> Record:
    ends, measures = _measured(mask)
    return replace(record, mask=packable(mask), chords=ends, measures=measures)


@lru_cache(maxsize=1)  # A release usually has the mask of its preview.
def _measured(mask: Mask) -> tuple[tuple[np.ndarray, ...], Measures]:
    ends = chords(mask) if mask else ()
    return ends, measures_along(mask, ends)


def live_outline(study: Study, aim: Aim, maps: Maps | None, snap: bool) -> Outline:
    """The contour on the line's slice."""
    from napari_sambas.segmentation.segmenter import Segmenter

    request = replace(aim.record.request, axes=aim.on_slice, maps=maps, snap=snap)
    return Segmenter.of(study, request).outline(request)


def warm_up(study: Study) -> None:
    """Load the networks and solve a line and a stroke, so that the first drag is as quick as the tenth."""
    aim = practice_line(study)
    solved(study, Case(study.grid), aim.record.asking(axes=aim.axes, strokes=(Stroke([aim.line.end]),)))


def practice_line(study: Study) -> Aim:
    """A line through the middle of the scan, for warming up."""
    centre = study.grid.corners.mean(axis=0)
    half = study.grid.affine[:3, 2] / study.grid.spacing[2] * WARM_UP_AXIS_MM / 2
    return aim_line(Case(study.grid), Axis.between(centre + np.array([-half, half]), "axial"))
