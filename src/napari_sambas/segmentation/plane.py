"""The live contour: the classifier on one drawn plane."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from skimage.measure import find_contours

from napari_sambas.core.axis import Axis
from napari_sambas.core.contour import Contour, on_slices
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Grid, Slice
from napari_sambas.core.lesion import Outline
from napari_sambas.core.mask import Mask
from napari_sambas.core.request import Request
from napari_sambas.core.reshape import Reshape
from napari_sambas.core.stroke import Edit, Paint, Seeds, Stroke
from napari_sambas.imaging.editing import with_edits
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
    edits = [edit for edit in task.request.strokes if not isinstance(edit, Reshape)]
    if finding := snapped_finding(task.request):
        return Outline(voxel_outlines(with_edits(finding, edits), axes[0]), snapped=True)
    own = axes[0].slice_on(scan)
    if any(isinstance(edit, Contour) and edit.slice_on(scan) == own for edit in edits):
        return Outline(voxel_outlines(with_edits(Mask.empty(scan), edits), axes[0]))
    return Outline(_contours(_corrected(task, edits, own), scan))


def section_of(task: Task, axes: tuple[Axis, ...]) -> Section:
    """The result for axes that share a slice, before any edit."""
    key = Request(axes, maps=task.request.maps, site=task.request.site)
    if section := task.sections.get(key):
        return section
    posterior = settle(task.evidence(Frame.of_axes(axes, task.study.grid, flat=True), axes=axes))
    return task.sections.keep(key, Section(posterior.evidence.frame, posterior.log_odds))


def _corrected(task: Task, edits: Sequence[Edit], own: Slice) -> Section:
    """The section after the strokes that touch its slice, and the contours that cross it."""
    request, scan = task.request, task.study.grid
    section, seeds = section_of(task, request.axes), Seeds.none(scan)
    for edit in edits:
        seeds = seeds.after(edit)
        if not (isinstance(edit, Stroke | Paint) and (voxels := on_slices(seeds.stroked(edit), [own]))):
            continue
        frame = section.frame.holding(voxels.corners) if edit.inside else section.frame
        section = Section(frame, before := section.on(frame))
        if not edit.exact:
            posterior = classify(task.evidence(frame, axes=request.axes, seeds=seeds, lesion=section))
            support = support_for(voxels, edit.inside, posterior)
            section = Section(frame, before.maximum(support) if edit.inside else before.minimum(-support))
    if not edits:
        return section
    square = section.frame.grid
    box = scan.box_around(square.corners)
    whole = Mask.of(scan, np.ones(scan.crop(box).shape, bool), box)
    settled = with_edits(Mask.empty(scan), edits), whole - with_edits(whole, edits)
    inside, outside = (2 * CERTAIN * (sample_mask(mask, square) - 0.5) for mask in settled)
    return Section(section.frame, section.log_odds.maximum(inside).minimum(-outside))


def _contours(section: Section, scan: Grid) -> list[np.ndarray]:
    """Zero crossings of the log-odds, closed at the edge of the frame and held within the scan."""
    field = np.pad(section.log_odds[0].numpy(), 1, constant_values=-CERTAIN)
    lines = [
        section.frame.grid.to_world(np.insert(line - 1, 0, 0, axis=1)) for line in find_contours(field, 0)
    ]
    return [scan.to_world(scan.to_index(line).clip(-0.5, np.array(scan.shape) - 0.5)) for line in lines]
