"""How the window answers the mouse: at first, and after many edits."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import groupby, product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from generated import LESIONS
from qtpy.QtCore import Qt, QTimer
from tables import figure, print_table
from timing.stopwatch import Stopwatch
from ui.hands import CONTROL, Hands, pause

from in_viewer.bench import Bench, run_until
from napari_sambas.case.aim import Aim
from napari_sambas.core.axis import Axis
from napari_sambas.core.lesion import Outline
from napari_sambas.core.study import Study
from napari_sambas.ui.views import drag_preview
from napari_sambas.ui.workers.timers import paint_now

MOVES, DRAGS, DRAG_MS = 200, 10, 400
MOUSE_MS, SWEEPS, SWEEP_SECONDS = 8, 8, 0.8
RESTS_MS = (0, 50, 100)
BALL = LESIONS["50 lesions"][-1]


def first_and_tenth(bench: Bench, path: Path, axis: Axis, watch: Stopwatch, scan: str) -> None:
    """The first drag comes as soon as the dock asks for one, so a brain's analysis is under way."""
    bench.clear()
    bench.viewer.open(path, plugin="napari-sambas")
    run_until(lambda: bench.room and bench.room.session.is_warm)
    hands, unreported = Hands(bench.dock, settle=False), Stopwatch()
    for number in range(1, DRAGS + 1):
        timer = (watch if number in (1, DRAGS) else unreported).on(f"{scan}, drag {number}")
        bench.hold(hands, axis, timer, "Mouse move to contour")
        pause(DRAG_MS)
        bench.edit(partial(hands.release, axis.end, modifiers=CONTROL), timer, "Release", settle=False)
        bench.room.session.undo()
        bench.settle()


def following_the_mouse(bench: Bench, study: Study, cases: Path) -> None:
    """Each kind of drag, with the 3D preview and without."""
    hands, rows = bench.read(study, cases), []
    hands.look_at(BALL.centre)
    drags = {
        "Steps, without drawing": partial(_steps, draws=False),
        "Steps": partial(_steps, draws=True),
        "Steady mouse": _sweeps,
    }
    for (name, drag), previews in product(drags.items(), (False, True)):
        unsolved = patch.object(hands.room.session, "try_out", lambda _, then: then(None))
        with nullcontext() if previews else unsolved, _previews(hands) as shown:
            began = time.perf_counter()
            spread = 1000 * np.percentile(drag(bench, hands), [50, 95, 100])
            rate = len(shown) / (time.perf_counter() - began)
        rows.append([name, "on" if previews else "off", *map(figure, (*spread, rate))])
    titles = ["Preview", "Median", "95th percentile", "Worst", "Previews a second"]
    print_table(["Mouse move to contour, ms", *titles], rows)
    _releases(bench, hands)


@contextmanager
def _previews(hands: Hands) -> Iterator[set[object]]:
    view, shown = hands.room.view, set()
    connection = view.solved.connect(lambda: view.previewed_lesion and shown.add(view.previewed_lesion))
    yield shown
    view.solved.disconnect(connection)


def _steps(bench: Bench, hands: Hands, draws: bool) -> list[float]:
    """Each move waits for its contour, and the next comes 10 ms later."""
    axis, rng, waits = BALL.axis(), np.random.default_rng(0), []
    hands.press(axis.start)
    bench.dock.window().setUpdatesEnabled(draws)
    points = (axis.ends[1] + [*rng.uniform(-3, 3, 2), 0] for _ in range(MOVES))
    for _, (point, *_) in groupby(points, lambda each: hands.pixel(each).toPoint()):
        start = bench.clock()
        bench.move(hands, point)
        waits.append(bench.clock() - start)
        pause(10)
    bench.dock.window().setUpdatesEnabled(True)
    _escape(hands)
    return waits


def _sweep(hands: Hands, axis: Axis) -> np.ndarray:
    """Drag the axis from a third of its length, with a mouse that reports at 125 Hz and waits for nothing.

    Returns the seconds from each report until the window shows a contour that is at least as new.
    """
    times = np.arange(0, SWEEP_SECONDS, MOUSE_MS / 1000)
    ends = np.linspace(axis.ends[0] + (axis.ends[1] - axis.ends[0]) / 3, axis.ends[1], len(times))
    pixels = [hands.pixel(end).toPoint() for end in ends]
    view, shown_at, reports = hands.room.view, np.full(len(times), np.inf), {}
    live_outline = drag_preview.live_outline

    def outlined(study: Study, aim: Aim, *settings: object) -> Outline:
        found = live_outline(study, aim, *settings)
        reports[found] = aim.line.end
        return found

    def report() -> None:
        # Qt keeps only the newest of the moves that came while the window was busy.
        newest = np.searchsorted(times, time.perf_counter() - began) - 1
        hands.move(ends[newest], rest=0, modifiers=CONTROL)
        if newest == len(ends) - 1:
            mouse.stop()

    def on_frame() -> None:
        if view.preview and view.preview.outline:
            pixel = hands.pixel(reports[view.preview.outline]).toPoint()
            served = shown_at[: len(pixels) - pixels[::-1].index(pixel)]
            np.minimum(served, time.perf_counter() - began, out=served)

    mouse = QTimer(interval=MOUSE_MS, timerType=Qt.TimerType.PreciseTimer, timeout=report)
    frames = hands.pane("axial").canvas.frameSwapped
    hands.press(axis.start)
    with patch.object(drag_preview, "live_outline", outlined):
        frames.connect(on_frame)
        began = time.perf_counter()
        mouse.start()
        run_until(lambda: np.isfinite(shown_at[-1]) and not mouse.isActive())
        frames.disconnect(on_frame)
    return shown_at - times


def _sweeps(bench: Bench, hands: Hands) -> list[float]:
    """Zoomed in, so that each report is on another pixel."""
    hands.pane("axial").centre_on(hands.room.scan.study.grid.to_index(BALL.centre), np.full(3, 100))
    waits = []
    for turn in range(SWEEPS):
        waits.extend(_sweep(hands, BALL.axis(turn)))
        _escape(hands)
    return waits


def _escape(hands: Hands) -> None:
    hands.key("Escape")
    hands.release(BALL.centre)


def _releases(bench: Bench, hands: Hands) -> None:
    rows = []
    for rest_ms in RESTS_MS:
        found, waits = 0, []
        for turn in range(SWEEPS):
            axis = BALL.axis(turn + 0.5 + rest_ms)
            _sweep(hands, axis)
            pause(rest_ms)
            previewed, before, start = hands.room.view.previewed_lesion, hands.lesions, bench.clock()
            hands.release(axis.end, modifiers=CONTROL)
            run_until(lambda: hands.lesions != before)  # noqa: B023
            paint_now()
            waits.append(bench.clock() - start)
            found += bool(previewed and previewed.axes == hands.lesions[0].axes)
            hands.room.session.undo()
            bench.settle()
        rows.append([f"{rest_ms} ms", f"{found} of {SWEEPS}", figure(1000 * np.median(waits))])
    print_table(
        ["Rest from the last contour to the release", "Shown already", "To outline and numbers, ms"], rows
    )


def many_edits(bench: Bench, study: Study, cases: Path, edits: int) -> None:
    """In turn: a moved end, a stroke that adds, one that erases, and an undo."""
    hands, watch, process = bench.read(study, cases), Stopwatch(bench.clock), psutil.Process()
    hands.drag(*BALL.axis().ends)
    memory, longest = [], []
    for fifth, counts in enumerate(np.array_split(range(edits), 5), start=1):
        timer = watch.on(f"Fifth {fifth}")
        with bench.stalls() as gaps:
            for count in counts:
                hands.key("LAE"[count % 4 % 3], settle=False)
                if count % 4 == 0:
                    hands.press(hands.lesions[0].axes[0].end)
                    bench.edit(
                        partial(hands.release, BALL.axis(count % 8 / 10 - 0.2).end), timer, "Moved axis"
                    )
                elif count % 4 == 3:
                    bench.edit(bench.room.session.undo, timer, "Undo")
                else:
                    hands.press(BALL.axis(count).end)
                    bench.edit(partial(hands.release, BALL.axis(count + 0.1).end), timer, "Stroke")
        memory.append(process.memory_info().rss / 2**20)
        longest.append(1000 * max(gaps))
    assert len(hands.lesions) == 1
    watch.print(f"{edits} edits of a 30 mm lesion, ms", per_second=1000)
    rows = [["Memory, MB", *map(figure, memory)], ["Longest stall, with drawing, ms", *map(figure, longest)]]
    print_table(["", *(f"Fifth {number}" for number in range(1, 6))], rows)
