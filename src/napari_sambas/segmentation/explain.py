"""Why this contour? The regions, likelihoods and probabilities behind a lesion, on the scan's own grid."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from napari_sambas.core.axis import Point
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Box
from napari_sambas.core.mask import Mask
from napari_sambas.core.request import Request
from napari_sambas.core.study import Study
from napari_sambas.core.volume import Volume
from napari_sambas.models.device import on_best_device
from napari_sambas.segmentation.classifier import classify
from napari_sambas.segmentation.evidence import Evidence, Seeds
from napari_sambas.segmentation.resample import resample, sample_mask
from napari_sambas.segmentation.settle import settle
from napari_sambas.segmentation.solid import Stage, evidence_of_axes, evidence_of_mask, solve
from napari_sambas.segmentation.terms.paper.regions import Regions, place_regions
from napari_sambas.segmentation.uncertainty import least_certain_point

INCLUSION, CONTAINMENT, BACKGROUND, AVOIDANCE = 1, 2, 3, 4
REGION_NAMES = {
    INCLUSION: "Inclusion",
    CONTAINMENT: "Containment",
    BACKGROUND: "Background",
    AVOIDANCE: "Avoidance",
}
PLOT_POINTS = 128
PLOT_WINDOW_POINTS = 3.0


@dataclass(frozen=True, eq=False)
class Explanation:
    box: Box
    """The part of the scan that the two volumes cover."""
    regions: Volume
    """uint8: 0, or a key of `REGION_NAMES`."""
    probability: Volume
    """float32: above one half exactly on the lesion's voxels."""
    contrast: str
    """The contrast in which the two likelihoods differ most."""
    intensities: np.ndarray
    lesion_density: np.ndarray
    background_density: np.ndarray
    least_certain_point: Point
    """In RAS millimetres: the place on the surface where a stroke helps most."""


def explain(study: Study, request: Request) -> Explanation:
    mask = solve(study, request).mask
    if not mask:
        raise InputError("The lesion has no voxels left, so there is no contour to explain.")
    placed = request.placed_on(study.grid)
    return on_best_device(lambda device: _explain(study, placed, mask, device))


def _explain(study: Study, request: Request, mask: Mask, device: torch.device) -> Explanation:
    evidence, log_odds = _classified(study, request, mask, device)
    cells = evidence.frame.grid
    around_lesion = replace(evidence, previous=sample_mask(mask, cells, device))
    # A network or a snap places the surface itself, and the regions then lie around what it found.
    regions = place_regions(around_lesion if request.learned or request.maps else evidence)

    box = study.grid.box_around(np.concatenate([cells.corners, mask.corners]))
    part = study.grid.crop(box)

    def on_scan(field: Tensor) -> np.ndarray:
        return resample(field[None], cells, part, padding="zeros")[0].cpu().numpy()

    labels = np.zeros(part.shape, np.uint8)
    labels[on_scan(regions.background) > 0.5] = BACKGROUND
    labels[on_scan(regions.containment) > 0.5] = CONTAINMENT
    labels[on_scan(regions.avoidance) > 0.5] = AVOIDANCE
    labels[on_scan(regions.inclusion) > 0.5] = INCLUSION
    # Strokes, other lesions and the choice of the drawn piece overrule the classifier.
    classified = on_scan(torch.sigmoid(log_odds))
    probability = np.where(mask.within(box), classified.clip(min=0.51), classified.clip(max=0.49))
    return Explanation(
        box,
        Volume(labels, part),
        Volume(probability.astype(np.float32), part),
        *_most_telling_likelihoods(evidence, regions),
        least_certain_point(mask, log_odds, evidence),
    )


def _classified(study: Study, request: Request, mask: Mask, device: torch.device) -> tuple[Evidence, Tensor]:
    if request.axes and not request.strokes and request.start is None:
        return settle(evidence_of_axes(study, request, device), request.learned)
    seeds = Seeds(Mask.empty(study.grid), Mask.empty(study.grid))
    for stroke in request.strokes:
        seeds = seeds.with_stroke(stroke.voxels(study.grid), stroke.inside)
    evidence = evidence_of_mask(study, request, Stage(mask, seeds), device)
    return evidence, classify(evidence, request.learned)


def _most_telling_likelihoods(
    evidence: Evidence, regions: Regions
) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    weights = torch.stack([regions.inclusion, regions.background]).flatten(1).cpu().numpy()
    sampled = weights.any(axis=0)
    images = evidence.images.flatten(1).cpu().numpy()
    plots = {
        name: _densities(values[sampled].astype(float), weights[:, sampled])
        for name, values in zip(evidence.study.images, images, strict=True)
    }
    name = min(plots, key=lambda each: np.trapezoid(np.minimum(*plots[each][1:]), plots[each][0]))
    return name, *plots[name]


def _densities(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The intensities, and each class' Parzen density over them."""
    low, high = np.percentile(values, [0.05, 99.95]) if values.size else (0.0, 0.0)
    margin = 0.1 * max(high - low, 1e-3 * abs(high)) or 1.0
    edges = np.linspace(low - margin, high + margin, PLOT_POINTS + 1)
    counts = np.array([np.histogram(values, edges, weights=each.astype(float))[0] for each in weights])
    areas = counts.sum(axis=1, keepdims=True).clip(min=1e-12) * (edges[1] - edges[0])
    lesion, background = ndimage.gaussian_filter1d(counts / areas, PLOT_WINDOW_POINTS)
    return (edges[:-1] + edges[1:]) / 2, lesion, background
