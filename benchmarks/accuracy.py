"""One long axis on each `val` lesion: the product beside its peers, on the processor, in one run.

The peers need the extra `peers`, and SAM 2.1 downloads its weights once. tune_peers.py chose their settings;
a peer runs on the kinds that it was tuned for.
"""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from comparison import methods, report
from comparison.scoring import KindScores, score
from peers import available, sam
from peers.peer import KINDS, Peer, validation_trials
from timing.stopwatch import Clock


def compare(data: Path, kind: str, peers: Sequence[Peer], clock: Clock) -> KindScores:
    lesions = validation_trials(data, kind)
    every = [*methods.ours(), *(methods.of_peer(peer, kind) for peer in peers if peer.is_tuned_for(kind))]
    return KindScores(kind, lesions, {each.title: score(each, kind, lesions, clock) for each in every})


def print_sam_without_encoder(kind: KindScores, clock: Clock) -> None:
    outline, trial = methods.of_peer(sam.FULL_SIZE, kind.kind).outline, kind.trials[0]
    with sam.embeddings_kept():
        outline(trial.study, trial.axes[0])
        start = clock()
        outline(trial.study, trial.axes[0])
    print(
        f"On an image that it has already encoded, full-size SAM takes {1000 * (clock() - start):.0f} ms.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "peers", nargs="*", default=[""], help="parts of their titles; by default all, or 'none'"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="such as docs/images/dice-by-kind.png")
    parser.add_argument("--processor", action="store_true", help="count processor time, on a busy machine")
    options = parser.parse_args()
    if options.plot:
        from comparison.plot import by_kind  # Without matplotlib, this fails before the long run.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    clock = time.process_time if options.processor else time.perf_counter
    peers = list(available(options.peers))

    print(f"Threads: {torch.get_num_threads()}.\n")
    kinds = []
    for kind in KINDS:
        kinds.append(compare(options.data, kind, peers, clock))
        report.print_scores(kinds[-1])
    if sam.FULL_SIZE in peers:
        print_sam_without_encoder(kinds[0], clock)
    report.print_means(kinds)
    report.print_ratios(kinds)
    report.print_worst(kinds)
    if options.plot:
        by_kind(kinds).savefig(options.plot, dpi=100)


if __name__ == "__main__":
    main()
