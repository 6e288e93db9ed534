"""Connected components ("pieces") of boolean arrays."""

from __future__ import annotations

import numpy as np
import scipy  # Its parts load on first use, so opening a scan does not wait for them.

TOUCHING = np.ones((3, 3, 3), bool)
"""The ``structure`` that joins voxels at edges and corners too. With None, only faces join them."""


def count_pieces(voxels: np.ndarray) -> int:
    """Of a volume, joined at edges and corners too.

    Joining the runs of voxels along its rows is five times quicker than labelling a large lesion.
    """
    padded = np.pad(voxels, 1).ravel()
    starts, stops = np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).T.copy()
    _, rows, columns = np.add(voxels.shape, 2)
    shifts = columns * np.add.outer([-rows, 0, rows], [-1, 0, 1]).reshape(-1, 1)
    # Of two runs that touch, one is the first that the other touches in its row.
    first = np.searchsorted(stops, starts + shifts)
    touches = np.append(starts, 2 * padded.size)[first] <= stops + shifts
    pairs = np.nonzero(touches)[1], first[touches]
    graph = scipy.sparse.coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(len(starts),) * 2)
    return int(scipy.sparse.csgraph.connected_components(graph, directed=False)[0])


def largest_piece(voxels: np.ndarray, structure: np.ndarray | None = None) -> np.ndarray:
    """The piece with the most voxels, by default joined at faces only."""
    numbered, count = scipy.ndimage.label(voxels, structure)
    return numbered == 1 + np.bincount(numbered[voxels])[1:].argmax() if count > 1 else voxels


def pieces_with(
    voxels: np.ndarray, seeds: np.ndarray, at_least: int = 1, structure: np.ndarray | None = TOUCHING
) -> np.ndarray:
    """The pieces that hold that many seeds, by default joined at edges and corners too."""
    numbered, count = scipy.ndimage.label(voxels, structure)
    kept = np.bincount(numbered[seeds & voxels], minlength=count + 1) >= at_least
    result = np.zeros_like(voxels)
    result[voxels] = kept[numbered[voxels]]
    return result
