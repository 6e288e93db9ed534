"""The live contour: the classifier on one drawn plane."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from skimage.measure import find_contours

from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Grid
from napari_sambas.core.lesion import Outline
from napari_sambas.core.stroke import Seeds
from napari_sambas.segmentation.classifier import classify
from napari_sambas.segmentation.correction import support_for
from napari_sambas.segmentation.evidence import CERTAIN
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.resample import sample_mask
from napari_sambas.segmentation.sections import Section
from napari_sambas.segmentation.settle import settle
from napari_sambas.segmentation.snap import snapped_finding, voxel_outlines
from napari_sambas.segmentation.task import Task


def outline_of(task: Task) -> Outline:
    axes, scan = task.request.axes, task.study.grid
    if not axes:
        raise InputError("An outline needs an axis.")
    if not all(axes[0].shares_slice_with(other, scan) for other in axes):
        raise InputError("The axes of an outline must lie on one slice of one plane.")
    if finding := snapped_finding(task.request):
        seeds = Seeds.none(scan).after(*task.request.strokes)
        return Outline(voxel_outlines((finding | seeds.inside) - seeds.outside, axes[0]), snapped=True)
    return Outline(_contours(_corrected(task), scan))


def section_of(task: Task, axes: tuple[Axis, ...]) -> Section:
    """The result for axes that share a slice, before any stroke."""
    posterior = settle(task.evidence(Frame.of_axes(axes, task.study.grid, flat=True), axes=axes))
    return Section(posterior.evidence.frame, posterior.log_odds)


def _corrected(task: Task) -> Section:
    request, scan = task.request, task.study.grid
    section, seeds = section_of(task, request.axes), Seeds.none(scan)
    for stroke in request.strokes:
        voxels, seeds = stroke.voxels(scan), seeds.after(stroke)
        if not voxels:
            continue
        heights = section.frame.local(voxels.corners)[:, 0]
        if heights.min() > 0 or heights.max() < 0:
            continue
        frame = section.frame.holding(voxels.corners) if stroke.inside else section.frame
        posterior = classify(task.evidence(frame, axes=request.axes, seeds=seeds, lesion=section))
        before, support = section.on(frame), support_for(voxels, stroke.inside, posterior)
        section = Section(frame, before.maximum(support) if stroke.inside else before.minimum(-support))
    if not request.strokes:
        return section
    inside, outside = (
        2 * CERTAIN * (sample_mask(mask, section.frame.grid, task.device) - 0.5)
        for mask in (seeds.inside, seeds.outside)
    )
    return replace(section, log_odds=section.log_odds.maximum(inside).minimum(-outside))


def _contours(section: Section, scan: Grid) -> list[np.ndarray]:
    """Zero crossings of the log-odds, closed at the edge of the frame and held within the scan."""
    field = np.pad(section.log_odds[0].cpu().numpy(), 1, constant_values=-CERTAIN)
    lines = [
        section.frame.grid.to_world(np.insert(line - 1, 0, 0, axis=1)) for line in find_contours(field, 0)
    ]
    return [scan.to_world(scan.to_index(line).clip(-0.5, np.array(scan.shape) - 0.5)) for line in lines]
