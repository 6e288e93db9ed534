"""Each feature through the window, from the gesture until it is drawn and saved."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from generated import LESIONS, Ball
from qtpy.QtWidgets import QFileDialog, QMenu
from timing.stopwatch import Timer
from ui.hands import Hands, pause

from in_viewer.bench import Bench, run_until
from napari_sambas.case.aim import Choice
from napari_sambas.case.reading import Reading
from napari_sambas.case.saves.picks import Address
from napari_sambas.case.spreadsheet import write_csv
from napari_sambas.cohort.folder import BatchFolder
from napari_sambas.cohort.jobs import COLUMNS, read_jobs
from napari_sambas.cohort.work import Options, process
from napari_sambas.core.study import Study
from napari_sambas.io.export import FORMATS
from napari_sambas.ui.cohort.review import open_scan_or_batch
from napari_sambas.ui.state.scan import Scan

REPEATS = 3
READING_MS = 3000
"""How long the reader stays on a scan, while the next is read ahead."""


class Features:
    """Times go to ``timer``, and each feature's longest stall of the UI thread to ``stalls``."""

    def __init__(self, bench: Bench, timer: Timer, out: Path) -> None:
        self._bench, self._timer, self._out = bench, timer, out
        self.stalls: dict[str, float] = {}

    def opening(self, name: str, path: Path) -> None:
        self._bench.clear()
        with self._timed(name):
            self._bench.dock.read(open_scan_or_batch(Address(path)))  # As the Open menu does.
            run_until(lambda: self._bench.room and self._bench.room.session.is_warm)

    def analysis(self) -> None:
        with self._timed("Its brain analysis"):
            self._bench.settle()
        assert self._bench.dock.panel.brain.analysis.maps

    def review(self, scans: Sequence[Path]) -> None:
        axis = LESIONS["50 lesions"][-1].axis()
        rows = (dict(zip(COLUMNS, (str(scan), "A", *axis.start, *axis.end), strict=True)) for scan in scans)
        write_csv(self._out / "axes.csv", COLUMNS, rows)
        folder = BatchFolder(self._out / "batch", *read_jobs(self._out / "axes.csv"))
        folder.write_index()
        for job in folder.jobs:
            folder.save(job, process(job, Options(), "benchmark"))
        self.opening("Open a batch for review", folder.root)
        self._move("Confirm, and open its next study", "G")

    def worklist(self, scans: Sequence[Path]) -> None:
        (folder := self._out / "worklist").mkdir()
        for number, scan in enumerate(scans):
            (folder / str(number)).symlink_to(scan)
        self.opening("Open a folder as a worklist", folder)
        self._move("Its next scan", "PageDown")

    def _move(self, name: str, key: str) -> None:
        hands, first = Hands(self._bench.dock), self._bench.room
        pause(READING_MS)
        with self._timed(name):
            hands.key(key, settle=False)
            run_until(lambda: self._bench.room not in (first, None) and self._bench.room.session.is_warm)
        self._bench.settle()

    def lesions(self, study: Study, later: Study, balls: Sequence[Ball]) -> None:
        # An earlier run's patient record would bring its lesions back.
        os.environ["SAMBAS_CASES"] = str(self._out)
        hands = self._bench.read(study, self._out)
        for ball in balls[:-1]:
            hands.room.session.do(partial(Reading.draw, line=ball.axis(), choice=Choice.NEW))
        self._bench.settle()
        self._drawing(hands, balls[-1])
        hands.room.session.do(_confirm_all)
        self._bench.settle()
        self._reopening(study)
        store = self._bench.room.scan.store
        self._bench.room.session.do(lambda reading: store.choose_criteria(reading.case, "recist"))
        footer = self._bench.dock.panel.footer
        self._export("Export CSV", footer.export_menu, "Table", "lesions.csv")
        for format in FORMATS.values():
            self._export(f"Export {format.title}", footer.export_menu, format.title, format.default_name)
        self._follow_up(later)

    def _drawing(self, hands: Hands, ball: Ball) -> None:
        bench, timer = self._bench, self._timer
        for turn in range(REPEATS):
            axis, stroke = ball.axis(turn), ball.stroke(turn)
            if turn:
                hands.key("Delete")
            hands.key("L")
            with self._watched("Drawing and correcting"):
                bench.hold(hands, axis, timer, "Mouse move to contour")
                bench.edit(partial(hands.release, axis.end), timer, "Released axis")
                hands.room.view.set(ball_mm=2 * stroke.radius_mm)
                hands.key("A")
                hands.press(stroke.points[0])
                bench.edit(partial(hands.release, stroke.points[-1]), timer, "Stroke")
                for step in (1, -1):
                    with timer("Next slice"):
                        hands.room.crosshair.scroll(hands.pane("axial"), step)
                        bench.settle()

    def _reopening(self, study: Study) -> None:
        count = len(self._bench.room.session.case.lesions)
        with self._timed("Delete all layers in napari"):
            self._bench.clear()
        with self._timed("Reopen, and restore the saved case"):
            hands = self._bench.read(study, self._out)
            self._bench.settle()
            notices = self._bench.dock.panel.notices
            notices.restore.click()
            self._bench.settle()
        assert len(hands.lesions) == count

    def _export(self, name: str, menu: QMenu, title: str, file: str) -> None:
        chosen = patch.object(QFileDialog, "getSaveFileName", return_value=(str(self._out / file), ""))
        with chosen, self._timed(name):
            next(action for action in menu.actions() if action.text().startswith(title)).trigger()
            self._bench.settle()
        assert (self._out / file).exists(), self._bench.room.view.notice

    def _follow_up(self, later: Study) -> None:
        bench, scan = self._bench, Scan(later, "later")
        scan.store.join(bench.room.scan.store.patient, scan.reading.case)
        with self._timed("Follow-up: registration and proposals"):
            bench.dock.read(scan)  # As the Visits menu does.
            run_until(lambda: bench.room and bench.room.scan is scan)
            bench.settle()
        assert bench.room.session.case.lesions
        bench.room.session.do(_confirm_all)
        bench.settle()
        self._export("Follow-up: the report", bench.dock.panel.response.report_menu, "Without", "report.html")

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        with self._watched(name), self._timer(name):
            yield

    @contextmanager
    def _watched(self, name: str) -> Iterator[None]:
        with self._bench.stalls() as gaps:
            yield
        self.stalls[name] = max(self.stalls.get(name, 0), *gaps)


def _confirm_all(reading: Reading) -> None:
    for record in reading.case.lesions:
        if record.mask:
            reading.confirm(lesion_id=record.id)
