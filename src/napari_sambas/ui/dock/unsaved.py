"""Cases whose save failed: they are kept and tried again, also after their scan has left the window."""

from __future__ import annotations

import secrets
from pathlib import Path

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from napari_sambas.case.saves.case_file import SUFFIX
from napari_sambas.core.errors import InputError
from napari_sambas.ui.state.scan import Scan

RETRY_MS = 3000
QUESTION = (
    "The latest changes to {names} are not saved: {problem}.\n\n"
    "Save writes them to a folder of your choice, and Case > Open a copy brings them back."
)

Answer = QMessageBox.StandardButton


class UnsavedCases(QObject):
    """One for each window. It asks before the window closes with work that is not saved."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self.scans: list[Scan] = []
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._retry)
        window.installEventFilter(self)

    @classmethod
    def of(cls, window: QWidget) -> UnsavedCases:
        return window.findChild(cls) or cls(window)

    def keep_if_unsaved(self, scan: Scan) -> None:
        if scan.autosave.problem and scan not in self.scans:
            self.scans.append(scan)
            self._timer.start(RETRY_MS)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        # By Quit or a script, napari has begun to take the window apart, and there is no way back.
        if event and event.type() == QEvent.Type.Close and not self._may_close(can_stay=event.spontaneous()):
            event.ignore()
            return True
        return False

    def _retry(self) -> None:
        self.scans = [scan for scan in self.scans if not scan.autosave.is_saved]
        for scan in self.scans:
            scan.autosave.retry()
        if not self.scans:
            self._timer.stop()

    def _may_close(self, can_stay: bool) -> bool:
        scans = [scan for scan in self.scans if not scan.autosave.flush()]
        problem = f"{scans[0].autosave.problem}" if scans else ""
        answers = Answer.Save | Answer.Discard | (Answer.Cancel if can_stay else Answer.NoButton)
        while scans:
            text = QUESTION.format(names=", ".join(scan.name for scan in scans), problem=problem)
            answer = QMessageBox.warning(self._window, "Not saved", text, answers, Answer.Save)
            if answer == Answer.Discard:
                break
            if answer != Answer.Save and can_stay:
                return False
            try:
                self._save_elsewhere(scans)
            except InputError as error:
                problem = str(error).rstrip(".")
        if not can_stay:
            self.scans = []
        return True

    def _save_elsewhere(self, scans: list[Scan]) -> None:
        """Takes each scan off the list once its copy is written."""
        folder = QFileDialog.getExistingDirectory(self._window, "A folder with room for the cases")
        while folder and scans:
            name = f"{scans[0].name}-{secrets.token_hex(2)}{SUFFIX}".replace("/", "-").replace("\\", "-")
            scans[0].store.save(scans[0].reading.case, Path(folder, name))
            scans.pop(0)
