"""Every feature through Python and as a command, on small, large and many lesions, in two sizes of scan.

The scans are generated (see generated.py) and read from the system's cache. DATA supplies one BraTS case.
All of it takes minutes; --only, --parts, --sizes and --lesions choose among it.
"""

from __future__ import annotations

import argparse
import resource
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from generated import BRAIN_ZOOMS, CTS, LESIONS, brain
from timing import commands, in_python
from timing.stopwatch import Clock, Stopwatch, processor_seconds

from napari_sambas.training.cases import find_cases
from napari_sambas.training.simulated_axes import long_axis

WAYS = {"commands": ("Whole process, s", 1), "python": ("Python, ms", 1000)}
"""With their tables' titles, and their units in a second."""
PARTS = ("start", "scans", "lesions")


def time_starting(data: Path, clock: Clock, scratch: Path) -> None:
    case, watch = find_cases(data / "original")[0], Stopwatch(clock)
    commands.starting(watch.on("Milliseconds"), case.label_file.parent, long_axis(case.lesions[0]), scratch)
    watch.print("Whole process", per_second=1000)
    peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"`sambas segment` on that case peaks at {peak_gb:.2f} GB.\n")


def time_scans(way: str, sizes: list[str], inputs: Path, clock: Clock, scratch: Path) -> None:
    watch, run = Stopwatch(clock), commands.scans if way == "commands" else in_python.scans
    for number, size in enumerate(sizes):
        folders = CTS[size].dicom(inputs), brain(BRAIN_ZOOMS[size], inputs)
        if way == "python" and number == 0:  # Imports and weights load outside the timing.
            run(Stopwatch().on(""), *folders, _new(scratch))
        run(watch.on(size.capitalize()), *folders, _new(scratch))
    watch.print(*WAYS[way])


def time_lesions(
    way: str, sizes: list[str], kinds: list[str], inputs: Path, clock: Clock, scratch: Path
) -> None:
    watch, run = Stopwatch(clock), commands.lesions if way == "commands" else in_python.lesions
    if way == "python":
        run(Stopwatch().on(""), CTS["usual"], LESIONS["5 mm"], inputs, _new(scratch))
    for size, kind in product(sizes, kinds):
        run(watch.on(f"{CTS[size]}, {kind}"), CTS[size], LESIONS[kind], inputs, _new(scratch))
    watch.print(*WAYS[way])


def _new(scratch: Path) -> Path:
    return Path(mkdtemp(dir=scratch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=WAYS, nargs="+", default=list(WAYS))
    parser.add_argument("--parts", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--sizes", choices=CTS, nargs="+", default=list(CTS))
    parser.add_argument("--lesions", choices=LESIONS, nargs="+", default=list(LESIONS))
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the generated scans between runs")
    parser.add_argument("--processor", action="store_true", help="count processor time, on a busy machine")
    options = parser.parse_args()
    clock = processor_seconds if options.processor else time.perf_counter
    with TemporaryDirectory() as name:
        scratch = Path(name)
        inputs = (options.inputs or scratch).absolute()
        if "commands" in options.only and "start" in options.parts:
            # A process inherits its parent's peak memory, so this comes while the parent is still small.
            time_starting(options.data, clock, scratch)
        for way in options.only:
            if "scans" in options.parts:
                time_scans(way, options.sizes, inputs, clock, scratch)
            if "lesions" in options.parts:
                time_lesions(way, options.sizes, options.lesions, inputs, clock, scratch)


if __name__ == "__main__":
    main()
