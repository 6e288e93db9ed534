"""The 3D lesion: a first result from the axes, then one local correction for each stroke."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch

from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.lesion import Lesion
from napari_sambas.core.maps import Maps
from napari_sambas.core.mask import Mask
from napari_sambas.core.pieces import pieces_with
from napari_sambas.core.request import Request
from napari_sambas.core.site import Site
from napari_sambas.core.stroke import Edit
from napari_sambas.core.study import Study
from napari_sambas.models.device import on_best_device
from napari_sambas.segmentation.classifier import classify
from napari_sambas.segmentation.correction import support_for
from napari_sambas.segmentation.estimate import expected_dice
from napari_sambas.segmentation.evidence import Evidence, Section, Seeds
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.plane import section_of
from napari_sambas.segmentation.resample import positive_voxels, sample_mask
from napari_sambas.segmentation.settle import settle
from napari_sambas.segmentation.snap import snapped_finding

FIRST_SIDE_WITHOUT_AXIS_MM = {"CT": 56.0, "MR": 100.0, "PET": 100.0}
FITTED_SIDE_PER_EXTENT = 2.0
SMALLEST_SIDE_FOR_MASK_MM = 20.0
REMEMBERED_STAGES = 16


def segment(
    study: Study,
    axes: Axis | Sequence[Axis] = (),
    strokes: Sequence[Edit] = (),
    maps: Maps | None = None,
    learned: bool = True,
    snap: bool = True,
    start: Mask | None = None,
    weights: Path | None = None,
    site: Site | None = None,
) -> Lesion:
    """The lesion under the axes, of which the first is the long axis, corrected by the strokes.

    An inside stroke can stand in for the axes, and so can a mask to ``start`` from.
    """
    axes = (axes,) if isinstance(axes, Axis) else tuple(axes)
    return solve(study, Request(axes, tuple(strokes), start, maps, snap, learned, weights=weights, site=site))


def solve(study: Study, request: Request) -> Lesion:
    """The lesion as a pure function of the study and the request."""
    if not (request.axes or request.start is not None or any(stroke.inside for stroke in request.strokes)):
        raise InputError("A lesion needs an axis or an inside stroke.")
    placed = replace(request, taken=()).placed_on(study.grid)
    stage = on_best_device(lambda device: _last_stage(study, placed, device))
    mask = stage.mask
    for other in request.taken:
        mask -= other
    expected = on_best_device(lambda device: _expected_dice(study, placed, stage, device))
    return Lesion(study, request, mask, expected, stage.snapped)


def _expected_dice(study: Study, request: Request, stage: Stage, device: torch.device) -> float:
    if not stage.mask:
        return 0.0
    evidence = evidence_of_mask(study, request, stage, device)
    cover = sample_mask(stage.mask, evidence.frame.grid, device)
    return expected_dice(cover, classify(evidence, request.learned).sigmoid())


@dataclass(frozen=True)
class Stage:
    """The lesion after some of a request's strokes."""

    mask: Mask
    seeds: Seeds
    snapped: bool = False


# A request usually extends the last by one stroke. Going on from that stage keeps the tenth stroke as
# quick as the first, and changes no result.
_stages: WeakKeyDictionary[Study, dict[Request, Stage]] = WeakKeyDictionary()
_stages_lock = threading.Lock()


def _last_stage(study: Study, request: Request, device: torch.device) -> Stage:
    with _stages_lock:
        known = dict(_stages.get(study, {}))
    counts = range(len(request.strokes))
    done = max((n for n in counts if replace(request, strokes=request.strokes[:n]) in known), default=0)
    stage = known.get(replace(request, strokes=request.strokes[:done])) if request.strokes else None
    stage = stage or _first_stage(study, request, device)
    for stroke in request.strokes[done:]:
        stage = _after_stroke(study, request, stage, stroke, device)
    with _stages_lock:
        _stages[study] = dict([*_stages.get(study, {}).items(), (request, stage)][-REMEMBERED_STAGES:])
    return stage


def evidence_of_axes(study: Study, request: Request, device: torch.device) -> Evidence:
    """The cube around axes that are placed on the scan, with the result on each of their planes."""
    sections: list[Section] = []
    waiting = request.axes
    while waiting:
        together = tuple(axis for axis in waiting if axis.shares_slice_with(waiting[0], study.grid))
        waiting = tuple(axis for axis in waiting if axis not in together)
        sections.append(section_of(study, together, request, device))
    frame = Frame.of_axes(request.axes, study.grid)
    frame = replace(frame, side_mm=max(frame.side_mm, sections[0].frame.side_mm)).suiting(
        study.modality, request.learned
    )
    return Evidence(study, frame, device, request.axes, tuple(sections), request=request)


def evidence_of_mask(
    study: Study, request: Request, stage: Stage, device: torch.device, added: Mask | None = None
) -> Evidence:
    """The cube in which a lesion is corrected. It holds the lesion and the voxels being ``added``."""
    if request.axes:
        frame = Frame.of_axes(request.axes, study.grid)
    else:
        frame = Frame.about(stage.mask.corners, study.grid, SMALLEST_SIDE_FOR_MASK_MM)
    for mask in filter(None, (stage.mask, added)):
        frame = frame.holding(mask.points(per_side=16))
    frame = frame.suiting(study.modality, request.learned)
    previous = sample_mask(stage.mask, frame.grid, device)
    return Evidence(study, frame, device, request.axes, (), stage.seeds, previous, request)


def _first_stage(study: Study, request: Request, device: torch.device) -> Stage:
    nothing = Mask.empty(study.grid)
    seeds = Seeds(nothing, nothing)
    if request.start is not None or not request.axes:
        return Stage(request.start or nothing, seeds)
    if finding := snapped_finding(request):
        return Stage(finding, seeds, snapped=True)
    evidence, log_odds = settle(evidence_of_axes(study, request, device), request.learned)
    mask = positive_voxels(log_odds, evidence.frame.grid, study.grid)
    # An axis shorter than a voxel may cover no voxel's centre, yet it marks a lesion.
    return Stage(
        mask or Mask.at(study.grid, np.linspace(request.axes[0].start, request.axes[0].end, 64)), seeds
    )


def _after_stroke(study: Study, request: Request, stage: Stage, stroke: Edit, device: torch.device) -> Stage:
    voxels = stroke.voxels(study.grid)
    if not voxels:
        raise InputError("A stroke lies outside the scan.")
    seeds = stage.seeds.with_stroke(voxels, stroke.inside)
    if stage.mask:
        change = _change_near(voxels, stroke.inside, study, request, replace(stage, seeds=seeds), device)
        mask = stage.mask | change if stroke.inside else stage.mask - change
    elif stroke.inside:
        mask = _from_seeds(study, request, seeds, device)
    else:
        mask = stage.mask
    return Stage((mask | seeds.inside) - seeds.outside, seeds, stage.snapped)


def _from_seeds(study: Study, request: Request, seeds: Seeds, device: torch.device) -> Mask:
    """With no axis to give the lesion's size, a first look finds it, and a second has a frame that fits."""
    mask, side_mm = seeds.inside, FIRST_SIDE_WITHOUT_AXIS_MM[study.modality]
    for _ in range(2):
        frame = Frame.about(mask.corners, study.grid, side_mm).suiting(study.modality, request.learned)
        evidence = Evidence(study, frame, device, seeds=seeds, request=request)
        evidence, log_odds = settle(evidence, request.learned)
        mask = positive_voxels(log_odds, evidence.frame.grid, study.grid) | seeds.inside
        side_mm = FITTED_SIDE_PER_EXTENT * float(np.ptp(mask.corners, axis=0).max())
    return mask


def _change_near(
    stroke: Mask, inside: bool, study: Study, request: Request, stage: Stage, device: torch.device
) -> Mask:
    """The voxels that follow the stroke: supported by the classifier, and joined to the stroke."""
    evidence = evidence_of_mask(study, request, stage, device, stroke if inside else None)
    support = support_for(stroke, inside, evidence, request.learned)
    supported = positive_voxels(support, evidence.frame.grid, study.grid)
    reached = (supported - stage.mask if inside else supported & stage.mask) | stroke
    return Mask.of(
        study.grid, pieces_with(reached.voxels, stroke.within(reached.box), structure=None), reached.box
    )
