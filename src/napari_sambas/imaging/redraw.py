"""What a freehand line does to a lesion on one slice, and the `Contour` that results."""

from __future__ import annotations

import numpy as np
import scipy
from numpy.typing import ArrayLike
from skimage.measure import find_contours

from napari_sambas.core.axis import as_point
from napari_sambas.core.contour import Contour, winding
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import PLANES, on_slice
from napari_sambas.core.mask import Mask
from napari_sambas.imaging.outlines import slice_outlines

STEP_PIXELS = 0.25
WIDEST_GAP_SHARE = 1 / 3
"""Of a line's length. A loose end that comes this near to its start was meant to close the line."""
STEEP_SLOPE = 0.5
"""An end that runs at the contour at 30 degrees or more overshoots it, and is cut off."""
CROSSING_PIXELS = 2.0
COMPARED_POINTS = 32


def traced(mask: Mask, across: int, index: int) -> Contour:
    """The contour of exactly the mask's voxels on one slice, which may be none."""
    loops = [mask.grid.to_world(line) for line in slice_outlines(mask, across, index)]
    through = None if loops else as_point(mask.grid.to_world(index * np.eye(3)[across]))
    return Contour(loops, PLANES[across], through)


def contour_after(mask: Mask, line: Contour, near_mm: float, adds: bool = False) -> Contour:
    """The lesion on a line's slice, as `redrawn` gives it. The line's one loop may be open."""
    grid, points = mask.grid, line.loops[0]
    across, index = line.slice_on(grid)
    box = on_slice(grid.box_around(np.vstack([points, mask.corners]) if mask else points), across, index)
    flat = np.delete(grid.crop(box).to_index(points), across, axis=1)
    section = mask.within(box).squeeze(across)
    section = redrawn(section, flat, np.delete(grid.spacing, across), near_mm, adds)
    return traced(Mask.of(grid, np.expand_dims(section, across), box), across, index)


def redrawn(
    section: np.ndarray, line: ArrayLike, spacing: ArrayLike, near_mm: float, adds: bool = False
) -> np.ndarray:
    """A slice of a lesion after a line was drawn on it.

    A closed line replaces the lesion. An open one that begins and ends near the contour replaces the
    stretch of the contour between its ends. The direction of drawing makes no difference.

    Parameters
    ----------
    section
        A 2D boolean array that covers the lesion and the line.
    line
        (n, 2) indices of that array.
    spacing
        The pixels' two sides in millimetres.
    near_mm
        How near two ends, or an end and the contour, must be to count as meeting.
    adds
        Close the line and keep the rest: it adds a piece, or cuts a hole if it lies within the lesion.

    Raises
    ------
    InputError
        If the line is neither closed nor attached to the contour, or encloses no pixel.
    """
    spacing = np.asarray(spacing, float)
    step_mm = STEP_PIXELS * spacing.min()
    path = _resampled(np.asarray(line, float) * spacing, step_mm)
    length_mm, third = step_mm * len(path), len(path) // 3 + 1
    # The ends of a closed line may have passed one another.
    gap_mm = scipy.spatial.distance.cdist(path[:third], path[-third:]).min()
    is_closed = gap_mm <= min(near_mm, length_mm / 10)
    is_nearly_closed = np.linalg.norm(path[-1] - path[0]) <= WIDEST_GAP_SHARE * length_mm

    if not (adds or is_closed):
        # Each contour winds positively round the lesion, and so negatively round a hole.
        found = find_contours(np.pad(section, 1), 0.5, positive_orientation="high")
        detours = (_detour((each - 1) * spacing, path, near_mm, step_mm) for each in found)
        kept, detour = max(detours, key=lambda each: each[0], default=(0, path))
        # A nearly closed line that meets the contour only in passing is no detour from it.
        if kept > (len(path) / 2 if is_nearly_closed else 0):
            turns = winding([detour / spacing], section.shape)
            return np.where(turns, turns > 0, section)
        if not is_nearly_closed:
            raise InputError("Close the line, or begin and end it on the contour.")
    enclosed = winding([path / spacing], section.shape) != 0
    if not enclosed.any():
        raise InputError("The line encloses no voxel.")
    if not adds:
        return enclosed
    return section & ~enclosed if section[enclosed].all() else section | enclosed


def _detour(contour: np.ndarray, path: np.ndarray, near_mm: float, step_mm: float) -> tuple[int, np.ndarray]:
    """How many of the path's points lie between its meetings with the contour, and the loop of the two.

    The loop winds positively round what the path adds, and negatively round what it removes.
    """
    distances = scipy.spatial.distance.cdist(path, contour[:-1])
    away = scipy.ndimage.gaussian_filter1d(distances.min(axis=1), 1 / STEP_PIXELS, mode="nearest")
    first, last = _arrival(away, near_mm, step_mm), len(path) - 1 - _arrival(away[::-1], near_mm, step_mm)
    start, end = distances[[first, last]].argmin(axis=1)
    if first >= last or start == end:
        return 0, path
    path, ring = path[first : last + 1], np.roll(contour[:-1], -start, axis=0)
    end = (end - start) % len(ring)
    forwards, backwards = ring[: end + 1], np.vstack([ring[:1], ring[: end - 1 : -1]])
    # Of the two stretches between its ends, the path replaces the one that it runs beside.
    if _apart(path, forwards) <= _apart(path, backwards):
        return len(path), np.vstack([path, forwards[::-1]])
    return len(path), np.vstack([path[::-1], backwards])


def _arrival(away: np.ndarray, near_mm: float, step_mm: float) -> int:
    """The first point that is at the contour and not still running at it; the last if there is none.

    An end that is not near the contour must cross it, since only then is it an overshoot.
    """
    limit_mm = near_mm if away[0] <= near_mm else CROSSING_PIXELS * step_mm / STEP_PIXELS
    has_arrived = (away[:-1] <= limit_mm) & (np.diff(away) > -STEEP_SLOPE * step_mm)
    return int(np.append(has_arrived, True).argmax())


def _apart(one: np.ndarray, other: np.ndarray) -> float:
    """The mean distance between two lines, walked from start to end together."""
    a, b = (_at(line, np.linspace(0, _lengths(line)[-1], COMPARED_POINTS)) for line in (one, other))
    return float(np.linalg.norm(a - b, axis=1).mean())


def _resampled(line: np.ndarray, step: float) -> np.ndarray:
    length = _lengths(line)[-1]
    return _at(line, np.linspace(0, length, int(length / step) + 2))


def _at(line: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.transpose([np.interp(lengths, _lengths(line), column) for column in line.T])


def _lengths(line: np.ndarray) -> np.ndarray:
    return np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
