"""The comparison as Markdown tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from tables import figure, print_table

from comparison.methods import OURS
from comparison.scoring import KindScores, Scores

WORST = 10
POOR_DICE, SMALL_ML = 0.6, 1.0


def print_scores(kind: KindScores) -> None:
    header = [
        str(kind),
        *("3D Dice, mean (SD)", "Median", "Worst", f"Over {SMALL_ML:.0f} mL and below {POOR_DICE}"),
        *("HD95, mean (median), mm", "`segment`, median (worst), ms"),
        *("Slice Dice, mean (SD)", "`outline`, median, ms"),
    ]
    rows = [
        [title, *_in_3d(each, kind), _spread(each.slice_dice), figure(np.median(each.outline_ms))]
        for title, each in kind.by_method.items()
    ]
    print_table(header, rows)


def print_means(kinds: Sequence[KindScores]) -> None:
    """Each kind's mean Dice in 3D and their mean, for the methods that ran on all."""
    rows = []
    for title in kinds[0].by_method:
        if all(title in kind.by_method for kind in kinds):
            scores = [kind.by_method[title] for kind in kinds]
            means, on_slice = np.transpose([(each.dice.mean(), each.slice_dice.mean()) for each in scores])
            times = (
                np.median(np.concatenate([getattr(each, name) for each in scores]))
                for name in ("segment_ms", "outline_ms")
            )
            rows.append(
                [
                    title,
                    *(f"{mean:.3f}" for mean in (*means, means.mean(), on_slice.mean())),
                    *map(figure, times),
                ]
            )
    print_table(
        ["Mean Dice", *map(str, kinds), "All kinds", "On the slice", "`segment`, ms", "`outline`, ms"], rows
    )


def print_ratios(kinds: Sequence[KindScores]) -> None:
    header = [
        *("Kind", "Peer", "Dice gained (standard error)", "Lesions won"),
        *("Our 3D error over theirs", "Our slice error over theirs"),
        *("Our `segment` time over theirs", "Their `outline` time over ours"),
    ]
    rows = [
        [kind.kind.capitalize(), title, *_against(peer, kind)]
        for kind in kinds
        for title, peer in kind.by_method.items()
        if not title.startswith(OURS)
    ]
    if not rows:
        return
    print(
        "Error is 1 minus the mean Dice, and times are medians. Where there are two times, the second is in "
        "float32.\nThe gain is in 3D, or on the slice for a peer that has no 3D.\n"
    )
    print_table(header, rows)


def print_worst(kinds: Sequence[KindScores]) -> None:
    lesions = [(kind, at) for kind in kinds for at in range(len(kind.trials))]
    rows = []
    for kind, at in sorted(lesions, key=lambda each: each[0].ours.dice[each[1]])[:WORST]:
        trial, ours = kind.trials[at], kind.ours
        peers = [
            (each.dice[at], title)
            for title, each in kind.by_method.items()
            if not (title.startswith(OURS) or each.is_flat)
        ]
        sizes = f"{trial.truth.volume_ml:.2f}", f"{trial.axes[0].length_mm:.0f}"
        scores = f"{ours.dice[at]:.3f}", f"{ours.slice_dice[at]:.3f}", f"{ours.hd95_mm[at]:.1f}"
        best = "{:.3f} ({})".format(*max(peers)) if peers else ""
        rows.append([f"{trial.case}, lesion {trial.lesion}", *sizes, *scores, best])
    print_table(
        ["Our worst", "True mL", "Axis, mm", "3D Dice", "Slice Dice", "HD95, mm", "Best peer in 3D"], rows
    )


def _in_3d(scores: Scores, kind: KindScores) -> list[object]:
    if scores.is_flat:
        return [""] * 6
    return [
        _spread(scores.dice),
        f"{np.median(scores.dice):.3f}",
        f"{scores.dice.min():.3f}",
        np.count_nonzero((scores.dice < POOR_DICE) & (kind.volumes_ml > SMALL_ML)),
        f"{scores.hd95_mm.mean():.1f} ({np.median(scores.hd95_mm):.1f})",
        f"{figure(np.median(scores.segment_ms))} ({figure(scores.segment_ms.max())})",
    ]


def _against(peer: Scores, kind: KindScores) -> list[str]:
    ours = kind.ours
    precisions = [
        each for title, each in kind.by_method.items() if title.startswith(OURS) and "float" in title
    ]
    gains = ours.slice_dice - peer.slice_dice if peer.is_flat else ours.dice - peer.dice
    segment = (np.median(each.segment_ms) / np.median(peer.segment_ms) for each in precisions)
    outline = (np.median(peer.outline_ms) / np.median(each.outline_ms) for each in precisions)
    return [
        f"{gains.mean():+.3f} ({gains.std(ddof=1) / np.sqrt(len(gains)):.3f})",
        f"{np.count_nonzero(gains > 0)} of {len(gains)}",
        "" if peer.is_flat else _ratio((1 - ours.dice.mean()) / (1 - peer.dice.mean())),
        _ratio((1 - ours.slice_dice.mean()) / (1 - peer.slice_dice.mean())),
        "" if peer.is_flat else "; ".join(map(_ratio, segment)),
        "; ".join(map(_ratio, outline)),
    ]


def _spread(dice: np.ndarray) -> str:
    return f"{dice.mean():.3f} ({dice.std(ddof=1):.3f})"


def _ratio(value: float) -> str:
    return f"{value:.2f}" if value < 1 else figure(value)
