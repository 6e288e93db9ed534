"""How long `sambas view` takes to show a scan, beside a bare napari. Each start is a process of its own."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

BARE = "bare"
BEAT_MS = 5
COLUMNS = ("First image", "Dock", "Networks", "Longest stall")


def time_starts(scans: dict[str, Path | str], starts: int, counts_processor: bool) -> None:
    """An empty path stands for the sample."""
    from tables import figure, print_table

    runs: dict[str, list[dict[str, float]]] = {}
    for _ in range(1 + starts):
        for name, target in {"Bare napari": BARE, **scans}.items():
            command = [sys.executable, __file__, str(target), "" if counts_processor else str(time.time())]
            runs.setdefault(name, []).append(json.loads(subprocess.check_output(command)))
    # The first start fills the caches of the disk and of the shaders.
    medians = {
        name: {key: median(run[key] for run in each[1:]) for key in each[0]} for name, each in runs.items()
    }
    rows = (
        [name, *(figure(1000 * times[key]) if key in times else "" for key in COLUMNS)]
        for name, times in medians.items()
    )
    print_table(["From the start, ms", *COLUMNS], rows)


def _start(target: str, began: str) -> None:
    """Without the time at which it ``began``, this counts the UI thread's processor time."""
    import napari
    from vispy.scene import SceneCanvas

    times: dict[str, float] = {}
    beats: list[float] = []
    draw = SceneCanvas.on_draw

    def now() -> float:
        return time.time() - float(began) if began else time.thread_time()

    def end() -> None:
        print(json.dumps(times), flush=True)
        os._exit(0)

    def on_draw(canvas: SceneCanvas, event: object) -> None:
        """Qt also draws frames that it never shows, as when it resizes the canvas."""
        draw(canvas, event)
        if target == BARE or ((viewer := napari.current_viewer()) and viewer.layers):
            SceneCanvas.on_draw = draw
            canvas.native.frameSwapped.connect(on_screen)

    def on_screen() -> None:
        from qtpy.QtCore import Qt, QTimer

        if not times:
            times["First image"] = now()
            if target == BARE:
                end()
            heart = QTimer(napari.qt.get_qapp(), interval=BEAT_MS, timerType=Qt.TimerType.PreciseTimer)
            heart.timeout.connect(beat)
            heart.start()
            beat()

    def beat() -> None:
        beats.append(now())
        docks = napari.current_viewer().window.dock_widgets.values()
        if room := next(filter(None, (getattr(each, "room", None) for each in docks)), None):
            times.setdefault("Dock", now())
            if room.session.is_warm:
                times["Networks"] = now()
                times["Longest stall"] = max(later - earlier for earlier, later in pairwise(beats))
                end()

    SceneCanvas.on_draw = on_draw
    if target == BARE:
        viewer = napari.Viewer()  # noqa: F841
        napari.run()
    from napari_sambas.cli.app import main

    sys.argv = ["sambas", "view", *filter(None, [target])]
    main()


if __name__ == "__main__":
    _start(*sys.argv[1:])
