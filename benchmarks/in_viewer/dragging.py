"""How the window answers the mouse: at first, and after many edits."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import psutil
from generated import LESIONS
from tables import figure, print_table
from timing.stopwatch import Stopwatch
from ui.hands import CONTROL, Hands, pause

from in_viewer.bench import Bench, run_until
from napari_sambas.core.axis import Axis
from napari_sambas.core.study import Study

MOVES, DRAGS, DRAG_MS = 100, 10, 400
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
    hands, axis, rng, rows = bench.read(study, cases), BALL.axis(), np.random.default_rng(0), []
    hands.look_at(axis.midpoint)
    hands.press(axis.start)
    for draws in (False, True):
        bench.dock.window().setUpdatesEnabled(draws)
        waits = []
        for _ in range(MOVES):
            start = bench.clock()
            bench.move(hands, axis.ends[1] + [*rng.uniform(-3, 3, 2), 0])
            waits.append(bench.clock() - start)
            pause(10)
        spread = 1000 * np.percentile(waits, [50, 95, 100])
        rows.append(["With drawing" if draws else "Without drawing", *map(figure, spread)])
    hands.key("Escape")
    hands.release(axis.end)
    print_table(["Mouse move to contour, ms", "Median", "95th percentile", "Worst"], rows)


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
