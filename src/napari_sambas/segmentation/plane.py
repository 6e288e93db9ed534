"""The live contour: the classifier on one drawn plane."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from skimage.measure import find_contours

from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Grid
from napari_sambas.core.lesion import Outline
from napari_sambas.core.maps import Maps
from napari_sambas.core.mask import Mask
from napari_sambas.core.request import Request
from napari_sambas.core.site import Site
from napari_sambas.core.stroke import Edit
from napari_sambas.core.study import Study
from napari_sambas.models.device import on_best_device
from napari_sambas.segmentation.correction import CERTAIN, support_for
from napari_sambas.segmentation.evidence import Evidence, Section, Seeds
from napari_sambas.segmentation.frame import Frame
from napari_sambas.segmentation.resample import resample, sample_mask
from napari_sambas.segmentation.settle import settle
from napari_sambas.segmentation.snap import snapped_finding, voxel_outlines


def outline(
    study: Study,
    axis: Axis | Sequence[Axis],
    maps: Maps | None = None,
    learned: bool = True,
    strokes: Sequence[Edit] = (),
    snap: bool = True,
    weights: Path | None = None,
    site: Site | None = None,
) -> Outline:
    """The contour of the lesion under one axis, or under several on one slice, on that slice."""
    axes = (axis,) if isinstance(axis, Axis) else tuple(axis)
    request = Request(axes, tuple(strokes), maps=maps, snap=snap, learned=learned, weights=weights, site=site)
    request = request.placed_on(study.grid)
    if not axes:
        raise InputError("An outline needs an axis.")
    if not all(axes[0].shares_slice_with(other, study.grid) for other in axes):
        raise InputError("The axes of an outline must lie on one slice of one plane.")
    if finding := snapped_finding(request):
        for stroke in request.strokes:
            voxels = stroke.voxels(study.grid)
            finding = finding | voxels if stroke.inside else finding - voxels
        return Outline(voxel_outlines(finding, request.axes[0]), snapped=True)
    section = on_best_device(lambda device: _corrected(study, request, device))
    return Outline(_contours(section, study.grid))


def section_of(study: Study, axes: tuple[Axis, ...], request: Request, device: torch.device) -> Section:
    """The result for axes that share a slice, before any stroke."""
    evidence = Evidence(study, Frame.of_axes(axes, study.grid, flat=True), device, axes, request=request)
    evidence, log_odds = settle(evidence, request.learned)
    return Section(evidence.frame, log_odds)


def _corrected(study: Study, request: Request, device: torch.device) -> Section:
    section = section_of(study, request.axes, request, device)
    seeds = Seeds(Mask.empty(study.grid), Mask.empty(study.grid))
    for stroke in request.strokes:
        voxels = stroke.voxels(study.grid)
        seeds = seeds.with_stroke(voxels, stroke.inside)
        if not voxels:
            continue
        heights = section.frame.local(voxels.corners)[:, 0]
        if heights.min() > 0 or heights.max() < 0:
            continue
        frame = section.frame.holding(voxels.corners) if stroke.inside else section.frame
        before = resample(section.log_odds[None], section.frame.grid, frame.grid)[0]
        evidence = Evidence(study, frame, device, request.axes, (), seeds, (before > 0).float(), request)
        support = support_for(voxels, stroke.inside, evidence, request.learned)
        section = Section(frame, before.maximum(support) if stroke.inside else before.minimum(-support))
    if not request.strokes:
        return section
    inside, outside = (
        2 * CERTAIN * (sample_mask(mask, section.frame.grid, device) - 0.5)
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
