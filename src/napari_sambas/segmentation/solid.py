"""The 3D lesion: a first result from the axes, then one local correction for each stroke."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from napari_sambas.core.errors import InputError
from napari_sambas.core.mask import Mask
from napari_sambas.core.pieces import pieces_with
from napari_sambas.core.stroke import Edit, Seeds
from napari_sambas.segmentation.classifier import Posterior, classify
from napari_sambas.segmentation.correction import support_for
from napari_sambas.segmentation.estimate import Belief
from napari_sambas.segmentation.evidence import Evidence
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.plane import section_of
from napari_sambas.segmentation.resample import positive_voxels
from napari_sambas.segmentation.sections import Section
from napari_sambas.segmentation.settle import settle
from napari_sambas.segmentation.snap import snapped_finding
from napari_sambas.segmentation.task import Task

FIRST_SIDE_WITHOUT_AXIS_MM = {"CT": 56.0, "MR": 100.0, "PET": 100.0}
FITTED_SIDE_PER_EXTENT = 2.0
SMALLEST_SIDE_FOR_MASK_MM = 20.0


@dataclass(frozen=True)
class Stage:
    """The lesion after some of a request's strokes."""

    mask: Mask
    seeds: Seeds
    belief: Belief | None = None
    """From the latest pass. None where the mask was given, and no pass has been made."""
    sections: tuple[Section, ...] = ()
    snapped: bool = False


def first_stage(task: Task) -> Stage:
    """The lesion before any stroke."""
    request, scan = task.request, task.study.grid
    seeds = Seeds.none(scan)
    if request.start is not None or not request.axes:
        return Stage(request.start or Mask.empty(scan), seeds)
    if finding := snapped_finding(request):
        return Stage(finding, seeds, snapped=True)
    posterior = from_axes(task)
    # An axis shorter than a voxel may cover no voxel's centre, yet it marks a lesion.
    mask = _voxels(posterior) or Mask.at(scan, np.linspace(request.axes[0].start, request.axes[0].end, 64))
    return Stage(mask, seeds, posterior.belief, posterior.evidence.sections)


def after_stroke(task: Task, stage: Stage, stroke: Edit) -> Stage:
    voxels = stroke.voxels(task.study.grid)
    if not voxels:
        raise InputError("A stroke lies outside the scan.")
    stage = replace(stage, seeds=stage.seeds.after(stroke))
    if stage.mask:
        posterior = classify(evidence_of(task, stage, voxels if stroke.inside else None))
        change = _change_near(voxels, stroke.inside, stage.mask, posterior)
        mask = stage.mask | change if stroke.inside else stage.mask - change
    elif stroke.inside:
        mask = _voxels(posterior := from_seeds(task, stage.seeds))
    else:
        return stage
    return replace(stage, mask=(mask | stage.seeds.inside) - stage.seeds.outside, belief=posterior.belief)


def belief_in(task: Task, stage: Stage) -> Belief:
    """What the model believes of a stage that has voxels."""
    return stage.belief or classify(evidence_of(task, stage)).belief


def from_axes(task: Task) -> Posterior:
    """The answer in the cube around the axes, which has seen the result on each of their planes."""
    axes, scan = task.request.axes, task.study.grid
    sections, waiting = [], axes
    while waiting:
        together = tuple(axis for axis in waiting if axis.shares_slice_with(waiting[0], scan))
        waiting = tuple(axis for axis in waiting if axis not in together)
        sections.append(section_of(task, together))
    frame = Frame.of_axes(axes, scan)
    frame = replace(frame, side_mm=max(frame.side_mm, sections[0].frame.side_mm))
    return settle(task.evidence(frame, axes=axes, sections=tuple(sections)))


def from_seeds(task: Task, seeds: Seeds) -> Posterior:
    """With no axis to give the lesion's size, a first look finds it, and a second has a frame that fits."""

    def look(around: Mask, side_mm: float) -> Posterior:
        return settle(task.evidence(Frame.about(around.corners, around.grid, side_mm), seeds=seeds))

    found = _voxels(look(seeds.inside, FIRST_SIDE_WITHOUT_AXIS_MM[task.study.modality])) | seeds.inside
    return look(found, FITTED_SIDE_PER_EXTENT * float(np.ptp(found.corners, axis=0).max()))


def evidence_of(task: Task, stage: Stage, added: Mask | None = None) -> Evidence:
    """The cube in which a lesion is corrected. It holds the lesion and the voxels being ``added``."""
    axes, scan = task.request.axes, task.study.grid
    frame = (
        Frame.of_axes(axes, scan)
        if axes
        else Frame.about(stage.mask.corners, scan, SMALLEST_SIDE_FOR_MASK_MM)
    )
    for mask in filter(None, (stage.mask, added)):
        frame = frame.holding(mask.points(per_side=16))
    return task.evidence(frame, axes=axes, sections=stage.sections, seeds=stage.seeds, lesion=stage.mask)


def _voxels(posterior: Posterior) -> Mask:
    return positive_voxels(posterior.log_odds, posterior.evidence.frame.grid, posterior.evidence.study.grid)


def _change_near(stroke: Mask, inside: bool, lesion: Mask, posterior: Posterior) -> Mask:
    """The voxels that follow the stroke: supported by the classifier, and joined to the stroke."""
    supported = _voxels(replace(posterior, log_odds=support_for(stroke, inside, posterior)))
    reached = (supported - lesion if inside else supported & lesion) | stroke
    return Mask.of(
        lesion.grid, pieces_with(reached.voxels, stroke.within(reached.box), structure=None), reached.box
    )
