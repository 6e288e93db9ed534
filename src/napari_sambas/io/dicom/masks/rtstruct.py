"""The closed contours of an RTSTRUCT, filled."""

from __future__ import annotations

import math

import numpy as np

from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import PLANES, Grid
from napari_sambas.core.mask import Mask
from napari_sambas.imaging.placement import NUDGE_MM
from napari_sambas.io.dicom.elements import DamagedError
from napari_sambas.io.dicom.frames import FARTHEST_MM, LPS_TO_RAS
from napari_sambas.io.dicom.masks.slabs import PARALLEL, SAME_PLANE_MM, Slabs, steps_between
from napari_sambas.io.dicom.polygons import filled
from napari_sambas.io.dicom.series.stack import Stack
from napari_sambas.io.dicom.tags import Tags
from napari_sambas.io.finding import Pieces

CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
SMALLEST_AREA_MM2 = 1e-4


def read_rtstruct(tags: Tags, grid: Grid, stack: Stack | None) -> list[Pieces]:
    """Points, lines and contours of no area enclose nothing, and are passed over."""
    names = {item.number("ROINumber"): item.text("ROIName") for item in tags.items("StructureSetROISequence")}
    regions = tags.items("ROIContourSequence")
    if "ROIContourSequence" not in tags:
        raise DamagedError
    found = []
    for region in regions:
        number = region.number("ReferencedROINumber")
        if contours := _contours(region):
            found.append((names.get(number) or f"ROI {number:g}", _pieces(contours, grid, stack)))
    return found


def _contours(region: Tags) -> list[np.ndarray]:
    contours = {}
    for item in region.items("ContourSequence"):
        values = item.numbers("ContourData")
        if item.code("ContourGeometricType") not in CLOSED or not item.code("ContourData"):
            continue
        if not values or len(values) % 3 or max(map(abs, values)) > FARTHEST_MM:
            raise DamagedError("The RTSTRUCT is damaged: a contour is not a list of points.")
        # The same contour twice would cancel itself.
        contours[values] = np.reshape(values, (-1, 3)) * LPS_TO_RAS
    return [points for points in contours.values() if np.linalg.norm(_area(points)) > SMALLEST_AREA_MM2]


def _area(points: np.ndarray) -> np.ndarray:
    """As a vector along the normal."""
    centred = points - points[0]
    return np.cross(centred[:-1], centred[1:]).sum(axis=0) / 2


def _pieces(contours: list[np.ndarray], grid: Grid, stack: Stack | None) -> list[Mask]:
    normal, steps = _lattice(contours, grid)
    if max(np.ptp(points @ normal) for points in contours) > max(0.5, grid.spacing.min()):
        raise InputError("The contours of one structure do not lie on parallel planes.")
    middles = np.array([points.mean(axis=0) for points in contours])
    between = steps_between(middles @ normal)
    across = float(np.abs(normal @ grid.affine[:3, :3]).max())
    # Two planes alone may be any number of slices apart.
    regular = len(between) > 1 or (len(between) == 1 and not _on_planes(middles, normal, grid))
    slabs = Slabs.of(middles, normal, float(between.min()) if regular else across, stack)
    heights = middles @ slabs.normal
    order = np.argsort(heights)
    planes = np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_PLANE_MM) + 1)
    return [_piece([contours[at] for at in plane], steps, slabs, grid) for plane in planes]


def _lattice(contours: list[np.ndarray], grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The contours' normal, and the steps to fill them with: the scan's own if it has such a plane."""
    area = max(map(_area, contours), key=lambda vector: vector @ vector)
    normal = area / np.linalg.norm(area)
    for axis, plane in enumerate(PLANES):
        if abs(grid.normal(plane) @ normal) > PARALLEL:
            return grid.normal(plane), np.delete(grid.affine[:3, :3], axis, axis=1).T
    return normal, np.linalg.svd(normal[None])[2][1:] * grid.spacing.min() / 2


def _on_planes(points: np.ndarray, normal: np.ndarray, grid: Grid) -> bool:
    along = np.abs([grid.normal(plane) @ normal for plane in PLANES])
    places = grid.to_index(points)[:, along.argmax()]
    return bool(along.max() > PARALLEL and np.allclose(places, places.round(), rtol=0, atol=0.1))


def _piece(contours: list[np.ndarray], steps: np.ndarray, slabs: Slabs, grid: Grid) -> Mask:
    # The lattice runs through a voxel's centre on the nearest plane, so that filling is the only sampling.
    anchor = grid.to_world(grid.to_index(contours[0].mean(axis=0)).round())
    anchor += ((contours[0].mean(axis=0) - anchor) @ slabs.normal) * slabs.normal
    to_lattice = np.linalg.pinv(steps)
    polygons = [(points - NUDGE_MM - anchor) @ to_lattice for points in contours]
    drawn, scan = np.concatenate(polygons), (grid.corners - anchor) @ to_lattice
    # One pixel past the scan is kept, to show that the structure goes on there.
    low, high = np.clip([drawn.min(axis=0), drawn.max(axis=0)], scan.min(axis=0) - 1, scan.max(axis=0) + 1)
    low = np.floor(low)
    shape = tuple(math.ceil(side) + 1 for side in high - low)
    pixels = filled([polygon - low for polygon in polygons], shape)
    return Mask.of(slabs.grid(shape, steps, anchor + low @ steps), pixels[None])
