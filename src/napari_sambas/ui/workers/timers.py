"""Deferring work on the UI thread."""

from __future__ import annotations

from collections.abc import Callable

from qtpy.QtCore import QCoreApplication, QEvent, QObject, QTimer


def paint_now() -> None:
    """Do the painting that is due. Qt would leave it until after its timers."""
    QCoreApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)


def postponed(action: Callable[[], object], parent: QObject | None = None) -> QTimer:
    """A timer that, however often it is started, does the action once on the event loop's next turn."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.timeout.connect(action)
    return timer
