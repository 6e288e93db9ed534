"""Volume and diameters of a mask.

A diameter lies within one connected piece. It is the distance between the farthest voxel centres, plus what
the lattice missed at the two ends. That part is extrapolated, as in Richardson's method, from how fast the
distance falls on lattices of every second and third voxel. Measuring between the voxels' outer faces instead
would add about 0.7 voxels to every round lesion.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product
from statistics import fmean

import numpy as np
import scipy
from skimage.measure import find_contours

from napari_sambas.core.grid import PLANES, Plane
from napari_sambas.core.mask import Mask
from napari_sambas.core.pieces import TOUCHING

CALIPER_DIRECTIONS = 24
POINTS_AT_ONCE = 256
STEEPEST_LOSS = 1.2


@dataclass(frozen=True)
class Measures:
    """The size of a lesion; all zero for an empty mask.

    Attributes
    ----------
    volume_ml
        The voxels' count times their volume, in millilitres.
    long_axis_mm
        The longest chord within one connected piece of a slice, in the plane of acquisition.
    short_axis_mm
        The longest chord at right angles to it, in that piece.
    diameter_3d_mm
        The longest chord of one connected piece, in any direction. This is not the RECIST diameter.

    Examples
    --------
    >>> from dataclasses import asdict
    >>> list(asdict(sambas.segment(study, [axis]).measures))
    ['volume_ml', 'long_axis_mm', 'short_axis_mm', 'diameter_3d_mm']
    """

    volume_ml: float
    long_axis_mm: float
    short_axis_mm: float
    diameter_3d_mm: float


def measure(mask: Mask, plane: Plane | None = None) -> Measures:
    """Measure a mask on a study's grid. The axes lie in ``plane``, by default that of acquisition."""
    return measures_along(mask, chords(mask, plane) if mask else ())


def measures_along(mask: Mask, axes: tuple[np.ndarray, ...]) -> Measures:
    """As `measure`, for a caller that already has the `chords`."""
    if not mask:
        return Measures(0.0, 0.0, 0.0, 0.0)
    long, short = map(_length, axes)
    return Measures(mask.volume_ml, long, short, diameter_3d(mask, long))


def diameter_3d(mask: Mask, long_axis_mm: float) -> float:
    """The 3D diameter that `measure` gives, for a caller that already has the long axis."""
    steps, diameter = mask.grid.affine[:3, :3].T, long_axis_mm
    for piece in mask.pieces():
        if piece.voxels.shape @ mask.grid.spacing > diameter:
            diameter = max(diameter, _length(_longest_chord(piece.voxels, steps, strides=(2,))))
    return diameter


def chords(mask: Mask, plane: Plane | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the long and of the short axis that `measure` gives, each (2, 3) in RAS millimetres.

    The mask must not be empty.
    """
    grid = mask.grid.crop(mask.box)
    across = PLANES.index(plane or mask.grid.plane)
    # Maps a slice's indices to right-angled millimetres, also where rows and columns are skewed.
    to_flat = np.linalg.qr(np.delete(grid.affine[:3, :3], across, axis=1)).R.T
    index, piece = _widest_piece(np.moveaxis(mask.voxels, across, 0), to_flat)
    long = _longest_chord(piece, to_flat, strides=(2, 3))
    short = _longest_chord_across(piece, to_flat, long)
    if _length(short) > _length(long):
        # Then they are two estimates of a round piece's one diameter.
        long, short = (_with_length(ends, (_length(long) + _length(short)) / 2) for ends in (long, short))
    ends = grid.to_world(np.insert(np.array([long, short]) @ np.linalg.inv(to_flat), across, index, axis=2))
    return ends[0], ends[1]


def _length(ends: np.ndarray) -> float:
    return math.dist(*ends.tolist())


def _with_length(ends: np.ndarray, length: float) -> np.ndarray:
    return (ends[0] + ends[1]) / 2 + np.outer([-0.5, 0.5], (ends[1] - ends[0]) * length / _length(ends))


def _widest_piece(slices: np.ndarray, to_flat: np.ndarray) -> tuple[int, np.ndarray]:
    """The slice's index and its piece whose voxel centres lie farthest apart.

    Of those that tie, as several do on a round lesion, the largest is the one that a reader would measure.
    """
    angles = np.pi * np.arange(CALIPER_DIRECTIONS) / CALIPER_DIRECTIONS
    corners = _corner_voxels(slices, by_slice=True)
    indices, starts = np.unique(corners[:, 0].astype(int), return_index=True)
    along = corners[:, 1:] @ to_flat @ [np.cos(angles), np.sin(angles)]
    widths = (np.maximum.reduceat(along, starts) - np.minimum.reduceat(along, starts)).max(axis=1)
    # No chord is more than half a step from one of the calipers' angles.
    bounds = widths / np.cos(angles[1] / 2) + 1e-3
    pixel = np.linalg.norm(to_flat, axis=1)
    least, found = -1.0, []
    for at in np.argsort(-bounds, kind="stable"):
        if bounds[at] < least:
            break
        numbered, count = scipy.ndimage.label(slices[indices[at]], TOUCHING[0])
        for number, box in enumerate(scipy.ndimage.find_objects(numbered), start=1):
            if numbered[box].shape @ pixel < least:
                continue
            piece = numbered == number
            points = corners[corners[:, 0] == indices[at], 1:] if count == 1 else _corner_voxels(piece)
            width = _length(_farthest_pair(points @ to_flat))
            least = max(least, width - 1e-4)
            found.append((np.count_nonzero(piece), round(width, 4), -int(indices[at]), piece))
    *_, index, piece = max((each for each in found if each[1] >= least), key=lambda each: each[:3])
    return -index, piece


def _longest_chord(piece: np.ndarray, steps: np.ndarray, strides: tuple[int, ...]) -> np.ndarray:
    """Its ends in millimetres, where the rows of ``steps`` lead from a voxel to its neighbours."""
    ends = _farthest_pair(_corner_voxels(piece) @ steps)
    length = _length(ends)
    if not length:
        return ends + np.outer([-0.5, 0.5], max(steps, key=np.linalg.norm))
    loss = 0.0
    for stride in strides:
        # Every offset of a slice's coarse lattice, and in 3D a Latin square of them.
        starts = ((i, j, (i + j) % stride)[: piece.ndim] for i, j in product(range(stride), repeat=2))
        lattices = (piece[tuple(slice(at, None, stride) for at in start)] for start in starts)
        corners = [points @ steps for points in map(_corner_voxels, lattices) if len(points)]
        loss += length - stride * fmean([_length(_farthest_pair(points)) for points in corners] or [0])
    direction = (ends[1] - ends[0]) / length
    voxel = math.hypot(*(steps @ direction))
    # A coarse lattice may miss a thin spike altogether, which says nothing of the fine one.
    rate = min(max(loss, 0) / sum(stride - 1 for stride in strides) / voxel, STEEPEST_LOSS)
    # Fitted on ellipsoids 5 to 40 voxels long. The power leads from round ends, which many rows come near,
    # to pointed ones; and coarse lattices lose more than their share of a piece that is a few voxels long.
    missed = 0.9 * voxel * rate**1.5 * length / (length + 3 * voxel)
    return _with_length(ends, length + missed)


def _corner_voxels(voxels: np.ndarray, by_slice: bool = False) -> np.ndarray:
    """Sorted indices that include the corners of the convex hull, or of each slice's.

    Such a voxel ends its row, and stands out from the mean of the rows on either side.
    """
    if not voxels.size:
        return np.zeros((0, voxels.ndim))
    # How far each row's first and last voxel lie from the array's two sides.
    gaps = np.empty((*voxels.shape[:-1], 2))
    gaps[..., 0], gaps[..., 1] = voxels.argmax(axis=-1), voxels[..., ::-1].argmax(axis=-1)
    gaps[~voxels.any(axis=-1)] = np.inf
    kept = gaps < np.inf
    for along in range(by_slice, voxels.ndim - 1):
        lines = gaps.swapaxes(along, 0)
        kept.swapaxes(along, 0)[1:-1] &= 2 * lines[1:-1] < lines[:-2] + lines[2:]
    *rows, is_last = kept.nonzero()
    return np.array([*rows, np.abs(is_last * (voxels.shape[-1] - 1) - gaps[kept])]).T


def _farthest_pair(points: np.ndarray) -> np.ndarray:
    """A large round lesion has millions of pairs of corners, so they are taken a block at a time."""
    if len(points) > POINTS_AT_ONCE:
        # No point is farther from another than the two are from the middle, added up.
        radii = np.linalg.norm(points - (points.min(axis=0) + points.max(axis=0)) / 2, axis=1)
        reached = np.linalg.norm(points - points[radii.argmax()], axis=1).max()
        points = points[radii + radii.max() >= reached - 1e-3]
    best, pair = -1.0, [0, 0]
    for at in range(0, len(points), POINTS_AT_ONCE):
        block = scipy.spatial.distance.cdist(points[at : at + POINTS_AT_ONCE], points[at:], "sqeuclidean")
        if (top := block.max()) > best + 1e-4:
            # The first of equals, whatever the rounding.
            best, pair = top, [at + each for each in divmod((block > top - 1e-4).argmax(), block.shape[1])]
    return points[pair]


def _longest_chord_across(piece: np.ndarray, to_flat: np.ndarray, long: np.ndarray) -> np.ndarray:
    along = (long[1] - long[0]) / _length(long)
    basis = np.array([along, [-along[1], along[0]]])
    outlines = [(line - 1) @ to_flat @ basis.T for line in find_contours(np.pad(piece, 1), 0.5, "high")]
    starts = np.concatenate([line[:-1] for line in outlines])
    steps = np.concatenate([np.diff(line, axis=0) for line in outlines])
    first, last = starts[:, 0].min(), starts[:, 0].max()
    pixel = float(np.linalg.norm(to_flat, axis=1).max())
    count = int(np.ceil(2 * (last - first) / pixel - 1e-6))
    apart = (last - first) / count
    # Chords lie at most half a pixel apart, so each step of the outline meets only a few of them.
    nearest = ((starts[:, :1] + steps[:, :1] / 2 - first) // apart).astype(int)
    met = (nearest + np.arange(-2, 3)).clip(0, count - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (first + (met + 0.5) * apart - starts[:, :1]) / steps[:, :1]
        crosses, heights = np.abs(share - 0.5) <= 0.5 + 1e-9, starts[:, 1:] + share * steps[:, 1:]
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(low, met[crosses], heights[crosses])
    np.maximum.at(high, met[crosses], heights[crosses])
    # Each chord is free of bias, but the longest of them would be the one that the voxels' steps lengthen.
    sigma = math.sqrt(count) / 2
    smooth = scipy.ndimage.gaussian_filter1d(high - low, sigma, mode="nearest")
    smooth += scipy.ndimage.gaussian_filter1d(high - low - smooth, sigma, mode="nearest")
    at = smooth.round(6).argmax()
    longest = (high - low).max()
    width = max(np.clip(smooth[at], longest - pixel, longest), math.hypot(*(to_flat @ basis[1])))
    middle = (low[at] + high[at]) / 2
    return np.array([[first + (at + 0.5) * apart, middle + side * width] for side in (-0.5, 0.5)]) @ basis
