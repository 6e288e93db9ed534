"""A real window, real mouse events, and clocks for both."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from unittest.mock import patch

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer
from qtpy.QtWidgets import QApplication
from timing.stopwatch import Timer, processor_seconds
from ui.hands import CONTROL, Hands, pause, turn_loop

from napari_sambas.cli.app import main
from napari_sambas.core.axis import Axis
from napari_sambas.core.study import Study
from napari_sambas.followup.store import RecordStore
from napari_sambas.sample.ct import sample_file
from napari_sambas.ui.dock import dock_of
from napari_sambas.ui.dock.room import Room
from napari_sambas.ui.state.scan import Scan
from napari_sambas.ui.workers.timers import paint_now, postponed

BEAT_MS = 5


def run_until(condition: Callable[[], object]) -> None:
    """Sleeps in Qt's own loop, as the running product does, so that the workers get the processor."""
    while not condition():
        turn_loop(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


class Bench:
    def __init__(self, counts_processor: bool) -> None:
        self.clock = processor_seconds if counts_processor else time.perf_counter
        self._stall_clock = time.thread_time if counts_processor else time.perf_counter
        arguments = ["sambas", "view", str(sample_file())]
        with patch("sys.argv", arguments), patch("napari.run"), suppress(SystemExit):
            main()
        self.viewer = napari.current_viewer()
        self.viewer.window.resize(1366, 768)
        self.dock = dock_of(self.viewer)
        self._beats: list[float] = []
        self._heart = QTimer(interval=BEAT_MS, timerType=Qt.TimerType.PreciseTimer)
        self._heart.timeout.connect(self._beat)
        self._heart.start()
        run_until(gc.isenabled)  # The last thing that `sambas view` does behind its window.

    @property
    def room(self) -> Room:
        return self.dock.room

    def settle(self) -> None:
        """Until all is drawn, the 3D view too, and saved."""
        run_until(lambda: self.room and self.room.is_idle and self.room.scan.autosave.is_saved)
        QApplication.processEvents()

    def read(self, study: Study, cases: Path) -> Hands:
        self.clear()
        self.dock.read(Scan(study, "scan", store=RecordStore(study, cases)))
        return Hands(self.dock)

    def clear(self) -> None:
        if self.viewer.layers:
            self.viewer.layers.clear()
        run_until(lambda: self.dock.is_idle)

    def move(self, hands: Hands, point: np.ndarray) -> None:
        """Until the line has a new contour. It never snaps, which would be quicker."""
        view = self.room.view
        last = view.preview and view.preview.outline
        hands.move(point, rest=0, modifiers=CONTROL)
        run_until(lambda: view.preview and view.preview.outline not in (last, None))
        QApplication.processEvents()

    def hold(self, hands: Hands, axis: Axis, timer: Timer, name: str) -> None:
        """Drag along the axis, and keep the button down."""
        hands.look_at(axis.midpoint)
        hands.press(axis.start)
        with timer(name):
            self.move(hands, axis.ends[1])

    def edit(self, act: Callable[[], object], timer: Timer, name: str, settle: bool = True) -> None:
        """Times an edit until its outline and numbers are painted, and also until all has settled."""
        pause(20)
        session, painted = self.room.session, []

        def on_result() -> None:
            paint_now()
            painted.append(until_painted.close())

        before, after_paint = session.case.lesions, postponed(on_result)
        session.changed.connect(after_paint.start)
        with timer(f"{name}, to 3D view and save") if settle else nullcontext(), ExitStack() as until_painted:
            until_painted.enter_context(timer(f"{name}, to outline and numbers"))
            act()
            run_until(lambda: painted)
            if settle:
                self.settle()
        session.changed.disconnect(after_paint.start)
        assert session.case.lesions != before, f"{name} changed nothing"

    @contextmanager
    def stalls(self) -> Iterator[list[float]]:
        """Gives a list that afterwards holds the seconds between the event loop's turns."""
        gaps: list[float] = []
        self._beats = [self._stall_clock()]
        yield gaps
        self._beat()
        gaps.extend(np.diff(self._beats))

    def _beat(self) -> None:
        self._beats.append(self._stall_clock())
