"""The worklist's row in the dock: what is read and what is not, and the way to the next scan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QComboBox, QSizePolicy, QWidget

from napari_sambas.case.saves.status import Status, write_status
from napari_sambas.ui.state.scan import Scan
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import ViewState
from napari_sambas.ui.state.worklist import WORKLISTS, Worklist
from napari_sambas.ui.widgets import button, label, row, stack
from napari_sambas.ui.workers.timers import postponed
from napari_sambas.ui.workers.waiting import reporting, with_progress
from napari_sambas.ui.workers.worker import Worker

ROWS_SHOWN, POPUP_MARGIN = 25, 30
READ, UNREAD = "\N{CHECK MARK}", "\N{WHITE CIRCLE}"
BACK, FORWARD = "\N{BLACK LEFT-POINTING TRIANGLE}", "\N{BLACK RIGHT-POINTING TRIANGLE}"


class WorklistBar(QWidget):
    """It also notes the status of a scan that was opened alone, for when its folder is opened."""

    arrived = Signal(Scan)
    """The scan to read in place of the current one."""

    def __init__(self) -> None:
        super().__init__()
        self.worklist: Worklist | None = None
        self.is_moving = False
        self._session: Session | None = None
        self._status, self._index, self._wanted = Status(), -1, list[int]()
        """The session's status and place in the list, and where the reader wants to go."""
        self._notes = Worker("status")
        # Leaving closes the room, which cannot be done from within one of its own key handlers.
        self._leaving = postponed(self._leave, self)
        # magicgui's list takes seconds for a thousand entries.
        self.scans = QComboBox()
        self.scans.setMaxVisibleItems(ROWS_SHOWN)
        self.scans.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scans.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.scans.activated.connect(lambda index: self._go_to([index]))
        self.back = button(BACK, "The previous scan (Page Up)", partial(self.go, -1))
        self.forward = button(FORWARD, "The next scan (Page Down)", partial(self.go, 1))
        self.clear = button("No lesion", "Mark this scan as read, and go to the next unread one", self._clear)
        self.count = label()
        stack(self, row(self.scans, self.count, self.clear, self.back, self.forward, stretched=self.scans))
        self.hide()

    @property
    def commands(self) -> dict[str, Callable[[], None]]:
        return {"PageUp": partial(self.go, -1), "PageDown": partial(self.go, 1)} if self.worklist else {}

    def show_list_of(self, scan: Scan | None) -> None:
        earlier, self.worklist = self.worklist, WORKLISTS.get(scan) if scan else None
        if self.worklist and self.worklist is not earlier:
            self.scans.clear()
            self.scans.addItems([_entry(self.worklist, index) for index in range(len(self.worklist.items))])
            if popup := self.scans.view():
                popup.setMinimumWidth(popup.sizeHintForColumn(0) + POPUP_MARGIN)
        self.setVisible(self.worklist is not None)
        self._refresh()

    def follow(self, session: Session, view: ViewState) -> None:
        self._session, self._status = session, Status()
        session.shown.connect(self._note_case)
        session.cleanup.callback(self._on_close)
        session.workers.watch(self._notes)
        if worklist := self.worklist:
            self._index = worklist.index
            session.once_warm(partial(worklist.read_ahead, lambda *_: view.mouse_is_up.wait()))
            session.cleanup.callback(worklist.stop_reading_ahead)
        self._note_case()
        self._refresh()

    def go(self, step: int, unread_only: bool = False) -> None:
        if self.worklist and self._session:
            self._go_to(self.worklist.onwards(step, unread_only))

    def _go_to(self, indices: Sequence[int]) -> None:
        if self.worklist and self._session and not self.is_moving and self.worklist.index not in indices:
            self.is_moving, self._wanted = True, list(indices)
            self._leaving.start()

    def _leave(self) -> None:
        session, worklist = self._session, self.worklist
        try:
            with reporting():
                # Where a save failed, the dock says so, and the reader stays with the unsaved work.
                if session and worklist and with_progress("Saving…", lambda _: session.finish()):
                    # A scan of picked series is not what its entry reads, so it is not kept for coming back.
                    is_picked = session.scan.address and session.scan.address.picked
                    if scan := worklist.open_first(self._wanted, None if is_picked else session.study):
                        self.arrived.emit(scan)
                    else:
                        session.informed.emit(f"There is no further scan. {_count(worklist)}.")
        finally:
            self.is_moving = False
            self._refresh()

    def _clear(self) -> None:
        self._note(Status(is_clear=True))
        self.go(1, unread_only=True)

    def _note_case(self) -> None:
        if self._session and (status := _status_of(self._session.scan)) != self._status:
            self._status = status
            self._note(status)

    def _note(self, status: Status) -> None:
        if self._session and (address := self._session.scan.address):
            self._notes.run(partial(write_status, address.path, address.series, status))
        if self.worklist:
            self.worklist.statuses[self._index] = status
            self.scans.setItemText(self._index, _entry(self.worklist, self._index))
        self._refresh()

    def _on_close(self) -> None:
        self._note_case()
        self._session = None

    def _refresh(self) -> None:
        if worklist := self.worklist:
            self.scans.setCurrentIndex(worklist.index)
            self.count.setText(_count(worklist))
            self.back.setEnabled(worklist.index > 0)
            self.forward.setEnabled(worklist.index + 1 < len(worklist.items))
            self.clear.setVisible(
                bool(self._session and self._session.scan.address)
                and worklist.statuses[worklist.index] == Status()
            )


def _status_of(scan: Scan) -> Status:
    timeline = scan.store.timeline(case := scan.reading.case)
    return Status.of(case, len(timeline.waiting_on(scan.store.key)) if timeline else 0)


def _entry(worklist: Worklist, index: int) -> str:
    status = worklist.statuses[index]
    return f"{READ if status.is_read else UNREAD} {worklist.items[index].title} · {status}"


def _count(worklist: Worklist) -> str:
    return f"{sum(status.is_read for status in worklist.statuses)}/{len(worklist.items)} read"
