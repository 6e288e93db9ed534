"""The times of `segment` and `outline` beside those of an earlier commit, lesion by lesion in one run.

Each version runs in a process of its own, and they take turns, so that a busy spell slows both.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from tables import figure, print_table

ROOT = Path(__file__).parents[1]
RUNS = 5
REST_SECONDS = 0.02
"""torch's threads spin for a while after their work, which must not slow the other version."""


def answer_requests(float32: bool) -> None:
    """For each line with a study and an axis, print the median milliseconds. It uses only public names."""
    if float32:
        mock.patch("torch.cpu.get_capabilities", dict).start()
    import napari_sambas as sambas

    for folder, start, end in map(json.loads, sys.stdin):
        study, axis, medians = sambas.open_study(folder), sambas.Axis(start, end), []
        for work in (sambas.segment, sambas.outline):
            seconds = []
            for _ in range(RUNS):
                # Nothing is remembered about a new `Study`.
                fresh, began = replace(study), time.perf_counter()
                work(fresh, axis)
                seconds.append(time.perf_counter() - began)
            medians.append(1000 * statistics.median(seconds))
        time.sleep(REST_SECONDS)
        print(json.dumps(medians), flush=True)


def compare(data: Path, sources: list[Path], kinds: list[str], float32: bool) -> None:
    import numpy as np
    from peers.peer import KINDS

    from napari_sambas.training.examples.sources import cases_of
    from napari_sambas.training.simulated_axes import long_axis

    command = [sys.executable, __file__, "--answer", str(data), *["--float32"] * float32]
    environment, pipe = os.environ | {"CUDA_VISIBLE_DEVICES": ""}, subprocess.PIPE
    versions = [
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, env=environment | {"PYTHONPATH": str(each)}
        )
        for each in sources
    ]

    def ask(version: subprocess.Popen[str], request: list[object]) -> list[float]:
        print(json.dumps(request), file=version.stdin, flush=True)
        return json.loads(version.stdout.readline())

    times = {}
    for kind in kinds or KINDS:
        cases = cases_of(KINDS[kind].validation, data)
        axes = [(case.label_file.parent, long_axis(lesion)) for case in cases for lesion in case.lesions]
        requests = [[str(folder), axis.start, axis.end] for folder, axis in axes]
        times[kind] = [[ask(version, request) for version in versions] for request in requests]
    for version in versions:
        version.communicate()
    times["All lesions"] = [lesion for kind in times.values() for lesion in kind]
    rows = []
    for kind, lesions in times.items():
        (then, outline_then), (now, outline_now) = np.median(lesions, axis=0)
        rows.append(
            [kind, figure(then), figure(now), f"{now / then:.2f}", figure(outline_then), figure(outline_now)]
        )
    print_table(["Median, ms", "`segment` then", "Now", "Ratio", "`outline` then", "Now"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("kinds", nargs="*", help="as the recipe names them; by default all")
    parser.add_argument("--commit", default="ff6e790", help="by default that of release 0.1.0")
    parser.add_argument("--float32", action="store_true", help="as on a processor without bfloat16")
    parser.add_argument("--answer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.answer:
        answer_requests(options.float32)
        return
    archive = subprocess.check_output(["git", "archive", options.commit, "src"], cwd=ROOT)
    with TemporaryDirectory() as earlier, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(earlier, filter="data")
        compare(options.data, [Path(earlier, "src"), ROOT / "src"], options.kinds, options.float32)


if __name__ == "__main__":
    main()
