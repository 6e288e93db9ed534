"""Every feature through the reading room, under real mouse events, in a window of 1366 x 768.

    xvfb-run -a -s '-screen 0 1600x1000x24' python benchmarks/viewer.py

The scans are generated (see generated.py). Times and stalls include drawing, which without a graphics card
is done by the software renderer on the same two cores. One part of --only on one of the --sizes takes about
a minute at most.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from generated import BRAIN_ZOOMS, CTS, LESIONS, brain
from in_viewer import dragging, starting
from in_viewer.bench import Bench
from in_viewer.features import Features
from tables import figure, print_table
from timing.stopwatch import Stopwatch

from napari_sambas import open_study
from napari_sambas.sample.brain import LARGE_LESION_AXIS

PARTS = ("start", "mouse", "dragging", "scans", "lesions")
DISCOVERY = """
import time, npe2
npe2.PluginManifest.from_distribution("napari")
start = time.perf_counter()
npe2.PluginManager.instance().register("napari-sambas")
print(time.perf_counter() - start)
"""


def time_starts(inputs: Path, sizes: list[str], starts: int, counts_processor: bool) -> None:
    scans: dict[str, Path | str] = {"The sample": ""} if "usual" in sizes else {}
    for size in sizes:
        scans[f"Four brain contrasts, {size}"] = brain(BRAIN_ZOOMS[size], inputs)
        scans[f"A CT from DICOM, {size}"] = CTS[size].dicom(inputs)
    starting.time_starts(scans, starts, counts_processor)


def time_dragging(bench: Bench, inputs: Path, scratch: Path, edits: int) -> None:
    added = subprocess.run([sys.executable, "-c", DISCOVERY], capture_output=True, check=True, text=True)
    print(f"The plugin adds {1000 * float(added.stdout):.0f} ms to napari's start.\n")
    watch, ct = Stopwatch(bench.clock), CTS["usual"].dicom(inputs)
    dragging.first_and_tenth(bench, brain(1.0, inputs), LARGE_LESION_AXIS, watch, "Brain")
    dragging.first_and_tenth(bench, ct, dragging.BALL.axis(), watch, "CT")
    watch.print("After opening, ms", per_second=1000)
    dragging.many_edits(bench, open_study(ct), _new(scratch), edits)


def time_scans(bench: Bench, inputs: Path, scratch: Path, sizes: list[str]) -> None:
    watch, columns = Stopwatch(bench.clock), {}
    for size in sizes:
        ct, out, name = CTS[size], _new(scratch), size.capitalize()
        features = columns[name] = Features(bench, watch.on(name), out)
        features.opening("Open a CT from DICOM", ct.dicom(inputs))
        study = bench.room.scan.study
        study.source.save_nifti(study.reference, out / "ct.nii.gz")
        features.opening("Open it from .nii.gz", out / "ct.nii.gz")
        os.environ["XDG_CACHE_HOME"] = str(out)
        features.opening("Open four brain contrasts", brain(BRAIN_ZOOMS[size], inputs))
        features.analysis()
        features.worklist([ct.dicom(inputs), ct.later().dicom(inputs)])
        features.review([ct.dicom(inputs), ct.later().dicom(inputs)])
    _print(watch, columns)


def time_lesions(bench: Bench, inputs: Path, scratch: Path, sizes: list[str], kinds: list[str]) -> None:
    watch, columns = Stopwatch(bench.clock), {}
    for ct in map(CTS.get, sizes):
        studies = [open_study(visit.dicom(inputs)) for visit in (ct, ct.later())]
        for kind in kinds:
            name = f"{ct}, {kind}"
            columns[name] = Features(bench, watch.on(name), _new(scratch))
            columns[name].lesions(*studies, LESIONS[kind])
    _print(watch, columns)


def _print(watch: Stopwatch, columns: dict[str, Features]) -> None:
    watch.print("Viewer, ms", per_second=1000)
    names = next(iter(columns.values())).stalls
    rows = ([name, *(figure(1000 * each.stalls[name]) for each in columns.values())] for name in names)
    print_table(["Longest stall, ms", *columns], rows)


def _new(scratch: Path) -> Path:
    return Path(mkdtemp(dir=scratch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--sizes", choices=CTS, nargs="+", default=list(CTS))
    parser.add_argument("--lesions", choices=LESIONS, nargs="+", default=list(LESIONS))
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--edits", type=int, default=200)
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the generated scans between runs")
    parser.add_argument("--processor", action="store_true", help="count processor time, on a busy machine")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        scratch = Path(name)
        inputs = (options.inputs or scratch).absolute()
        os.environ["SAMBAS_CASES"] = name
        if "start" in options.only:
            time_starts(inputs, options.sizes, options.starts, options.processor)
        if options.only == ["start"]:
            return
        bench = Bench(options.processor)
        os.environ["XDG_CACHE_HOME"] = name  # Not before napari has found its icons there.
        if "mouse" in options.only:
            dragging.following_the_mouse(bench, open_study(CTS["usual"].dicom(inputs)), _new(scratch))
        if "dragging" in options.only:
            time_dragging(bench, inputs, scratch, options.edits)
        if "scans" in options.only:
            time_scans(bench, inputs, scratch, options.sizes)
        if "lesions" in options.only:
            time_lesions(bench, inputs, scratch, options.sizes, options.lesions)
        bench.viewer.close()


if __name__ == "__main__":
    main()
