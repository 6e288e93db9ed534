"""Choose each peer's settings on a sample of `train`, by kind and task, and keep them in peers/tuned.json.

The search turns one knob at a time until none helps. It has no random or timed step, so it repeats.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from peers import available, sam
from peers.peer import KINDS, TUNED_FILE, Knob, Peer, Settings, Task, read_tuned

from napari_sambas.training.examples.sources import cases_of
from napari_sambas.training.trials import Conditions, Trial, trials

CASES = 20
LEAST_GAIN = 0.0005
DICE_PER_DOUBLING = 0.002
"""What twice as many cells must gain, so that no peer is slower than it has to be."""


def sample_of(data: Path, kind: str) -> list[Trial]:
    cases = cases_of(KINDS[kind].cases, data)
    return list(trials(cases[:: max(1, len(cases) // CASES)], Conditions()))


def climb(
    worth: Callable[[Settings], float], knobs: Mapping[str, Knob], best: Settings, step: int
) -> Settings:
    """Each knob in turn moves by up to ``step`` values, until none helps."""
    before = None
    while best != before:
        before = best
        for name, knob in knobs.items():
            at = knob.values.index(best[name])
            near = (
                knob.values if isinstance(knob.start, str) else knob.values[max(at - step, 0) : at + step + 1]
            )
            turned = max(({**best, name: value} for value in near), key=worth)
            if worth(turned) > worth(best) + LEAST_GAIN:
                best = turned
    return best


def tune(peer: Peer, task: Task, sample: list[Trial]) -> dict[str, object]:
    sample = sample[:: -(-len(sample) // (peer.most_lesions or len(sample)))]

    @cache
    def mean_dice(*settings: tuple[str, object]) -> float:
        masks = (peer.run(trial.study, trial.axes[0], task, dict(settings)) for trial in sample)
        return float(np.mean([task.dice(trial, mask) for trial, mask in zip(sample, masks, strict=True)]))

    def worth(settings: Settings) -> float:
        side = settings.get("cells") or settings.get("pixels", 1)
        return mean_dice(*settings.items()) - DICE_PER_DOUBLING * (2 if task.flat else 3) * np.log2(side)

    knobs = peer.knobs(task)
    start = dict(peer.starts_from.tuned(task) if peer.starts_from else {})
    start |= {name: knob.start for name, knob in knobs.items() if start.get(name) not in knob.values}
    with sam.embeddings_kept():
        best = start
        for step in range(1, peer.longest_step + 1):
            best = climb(worth, knobs, best, step)
    before, after = (round(mean_dice(*each.items()), 3) for each in (start, best))
    tried = mean_dice.cache_info().currsize
    return {"settings": best, "lesions": len(sample), "tried": tried, "first_dice": before, "dice": after}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peers", nargs="*", default=[""], help="parts of their titles; by default, all")
    parser.add_argument("--kind", action="append", choices=KINDS, help="by default, all")
    options = parser.parse_args()
    peers = sorted(available(options.peers), key=lambda peer: peer.starts_from is not None)
    for kind in options.kind or KINDS:
        sample = sample_of(options.data, kind)
        for peer in peers:
            for task in filter(peer.knobs, peer.tasks(kind)):
                result, tuned = tune(peer, task, sample), read_tuned()
                print(f"{peer.title}; {task}: {result}", flush=True)
                tuned.setdefault(peer.title, {})[str(task)] = result
                TUNED_FILE.write_text(json.dumps(tuned, indent=1) + "\n")


if __name__ == "__main__":
    main()
