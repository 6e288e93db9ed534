"""Classifying in a frame that is large enough for the result."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from napari_sambas.segmentation.classifier import Posterior, classify, method_of
from napari_sambas.segmentation.evidence import Evidence
from napari_sambas.segmentation.pieces import drawn_piece

GROWTH = 1.6
GROWS_FROM = 0.41
"""How far from the centre, in sides, a lesion may reach before its frame starts to grow."""
MOST_GROWTHS = 3
_ALONG = np.linspace((1, 0), (0, 1), 100)


def settle(evidence: Evidence) -> Posterior:
    """The log-odds of the piece that was drawn on, in the frame that held it."""
    posterior = _of_drawn_piece(evidence)
    for _ in range(MOST_GROWTHS):
        crowding = _crowding(posterior)
        if crowding <= 0:
            break
        evidence = replace(evidence, frame=evidence.frame.grown(GROWTH**crowding))
        posterior = _of_drawn_piece(evidence)
    return posterior


def _crowding(posterior: Posterior) -> float:
    """From 0 to 1: how near the lesion comes to the frame's edge, and how surely.

    It has no step, so a slightly longer or surer lesion gets a nearly equal frame.
    """
    evidence, log_odds = posterior.evidence, posterior.log_odds.numpy()
    cells, plane = evidence.frame.cells, log_odds.max(axis=0)
    shadows = [plane.max(axis=0), plane.max(axis=1)]
    if not evidence.frame.flat:
        shadows.append(log_odds.max(axis=(1, 2)))
    nearness = np.interp(np.abs((np.arange(cells) + 0.5) / cells - 0.5), (GROWS_FROM, 0.49), (0, 1))
    return float((np.interp(shadows, method_of(evidence).sure, (0, 1)) * nearness).max())


def _of_drawn_piece(evidence: Evidence) -> Posterior:
    posterior = classify(evidence)
    log_odds = evidence.within_scan(posterior.log_odds)
    seeded = [evidence.marked.points(per_side=32)] if evidence.marked else []
    lines = [_ALONG @ axis.ends for axis in evidence.axes]
    # An over-drawn end may lie in a neighbouring lesion, so an axis' middle claims what it crosses. Its ends
    # count only where the middle crosses nothing, as across the mouth of a C.
    claims = [
        np.concatenate([line[part] for line in lines] + seeded) for part in (slice(20, 80), slice(None))
    ]
    return replace(posterior, log_odds=drawn_piece(log_odds, evidence.frame.grid, claims))
