"""The comparison as the picture of docs/benchmarks.md."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from comparison.methods import OURS
from comparison.scoring import KindScores

PEER = "FastGrowCut, tuned"
# Okabe and Ito's colours, which also the colour-blind tell apart.
COLOURS = {OURS: "#0072B2", PEER: "#D55E00"}


def by_kind(kinds: Sequence[KindScores]) -> Figure:
    figure = Figure(figsize=(9, 5), layout="constrained")
    panel, rng = figure.subplots(), np.random.default_rng(0)
    for row, kind in enumerate(kinds):
        for title, scores, at in ((OURS, kind.ours, row - 0.2), (PEER, kind.by_method[PEER], row + 0.2)):
            heights = at + rng.uniform(-0.1, 0.1, len(scores.dice))
            look = {"s": 14, "color": COLOURS[title], "alpha": 0.6, "linewidths": 0}
            panel.scatter(scores.dice, heights, label=None if row else title, **look)
            panel.plot([scores.dice.mean()] * 2, [at - 0.17, at + 0.17], color="black")
    panel.set(yticks=range(len(kinds)), yticklabels=list(map(str, kinds)), ylim=(len(kinds) - 0.4, -0.6))
    panel.set_xlabel("3D Dice of each lesion from one axis, and the mean")
    panel.grid(axis="x", alpha=0.3)
    panel.legend(loc="upper left")
    return figure
