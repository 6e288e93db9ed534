"""The dock widget. It follows the viewer's layers, and restores napari's own look and keys when closed."""

from __future__ import annotations

import threading
from collections.abc import Generator
from typing import Any

from napari import Viewer
from napari.layers import Layer
from napari.qt import QtViewer
from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import QApplication, QDockWidget, QSizePolicy, QWidget

from napari_sambas.core.study import Modality
from napari_sambas.ui.dock.reading_panel import ReadingPanel
from napari_sambas.ui.dock.room import Room
from napari_sambas.ui.dock.scan_bar import ScanBar
from napari_sambas.ui.dock.unsaved import UnsavedCases
from napari_sambas.ui.panels.worklist_bar import WorklistBar
from napari_sambas.ui.state.foreign import ForeignScan
from napari_sambas.ui.state.scan import (
    CONTRAST,
    Scan,
    add_scan,
    add_waiting_layer,
    images_of,
    is_volume,
    scan_of,
    show_only,
)
from napari_sambas.ui.state.worklist import WORKLISTS
from napari_sambas.ui.views.frames import Frames
from napari_sambas.ui.views.images import copy_image
from napari_sambas.ui.views.side_views import SideViews
from napari_sambas.ui.widgets import label, stack
from napari_sambas.ui.workers.timers import Steps, postponed

WIDTH = 340
NARROW_WINDOW = 1300
PLACEMENT = ("data", "scale", "translate", "rotate", "shear", "affine", "units")
WELCOME = "Open a CT, MR or PET scan, or a folder of scans,\nor drop one here: DICOM, NIfTI, NRRD or MHA."


def dock_of(viewer: Viewer | None) -> Dock | None:
    widgets = viewer.window.dock_widgets.values() if viewer else ()
    return next((widget for widget in widgets if isinstance(widget, Dock)), None)


class Dock(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        # napari's proxy checks every access, too slowly for a mouse move. Only public names are used.
        self.viewer: Viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.scan: Scan | None = None
        self.room: Room | None = None
        """The scan's, once it has been built."""
        self.panel: ReadingPanel | None = None
        self._qt_viewer = next(
            each
            for each in QApplication.allWidgets()
            if isinstance(each, QtViewer) and each.viewer is self.viewer
        )
        self._sides: SideViews | None = None
        self._is_open = False
        self._newest: Layer | None = None
        self._watched: Any = None
        """The scan's first layer."""
        self._opening: Room | None = None
        """The room from its first step on. It can take edits before it is complete."""
        self._is_stale = False
        self._leaving: list[Layer] = []
        self._steps = Steps(self)
        self._later = postponed(self._follow_layers, self)
        self._placing = postponed(self._place_views, self)

        self.bar = ScanBar(self.viewer, self._qt_viewer, self.read, self.replace)
        self.bar.layers.toggled.connect(lambda: self._placing.start())
        self._welcome = label(WELCOME, wraps=True)
        self._welcome.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.worklist = WorklistBar()
        self.worklist.arrived.connect(self.replace)
        self._layout = stack(self, self.bar, self.worklist, self._welcome, stretched=self._welcome)
        self._layout.setContentsMargins(4, 2, 6, 4)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(WIDTH - 20)
        # Qt calls the later filter first, so ours finishes the last edits before this asks about saving.
        self.unsaved = UnsavedCases.of(self._qt_viewer.window())
        self._qt_viewer.window().installEventFilter(self)
        self._open()
        self._follow_layers()

    @property
    def is_idle(self) -> bool:
        """Whether it has caught up with the viewer's layers."""
        return not (self._later.isActive() or self._steps.is_running)

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 600)

    def read(self, scan: Scan | None) -> None:
        """Make this the scan being read. Every scan keeps its own case and history."""
        if scan is not self.scan:
            self._close_room()
            if isinstance(self.scan, ForeignScan):
                self.scan.detach(self._watched)
            self.scan, self._watched = scan, next(iter(images_of(scan, self.viewer.layers)), None)
            self._welcome.setVisible(scan is None)
            self.worklist.show_list_of(scan)
            self._frames.defer()
            self._steps.start(self._frames.paced(self._open_room(scan)))
        self.bar.show_scans(scan)

    def replace(self, scan: Scan, keeps_case: bool = False) -> None:
        """Read a scan in place of the current one, whose layers are removed."""
        earlier = self.scan
        if earlier and earlier in WORKLISTS:
            WORKLISTS[scan] = WORKLISTS[earlier]
        self._close_room()
        for layer in images_of(earlier, self.viewer.layers):
            layer.name = "Closing"  # Or napari would number the new layer of the same name.
            self._leaving.append(layer)
        if earlier and keeps_case:
            scan.take_over(earlier)
        self.read(scan)

    def catch_up(self) -> None:
        """Follow the layers and build the room now, without turns of the event loop."""
        self._follow_layers()
        self._steps.finish()

    def event(self, event: QEvent | None) -> bool:
        kind = event.type() if event else None
        if kind == QEvent.Type.ParentChange and (holder := self.parentWidget()):
            holder.installEventFilter(self)
            self._placing.start()
        elif kind == QEvent.Type.ParentChange:
            self._close()
        elif kind == QEvent.Type.Show:
            self._open()
        return super().event(event)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """Watches the window, and the frame that napari puts round the dock."""
        is_frame = isinstance(watched, QDockWidget)
        if event and event.type() == QEvent.Type.Close:
            if is_frame or not event.spontaneous():
                self._close()
            elif room := self._opening:
                room.session.finish()
                self.unsaved.keep_if_unsaved(room.scan)
            self.bar.show_layer_panels(True)
        elif event and event.type() == QEvent.Type.Hide and not (is_frame or event.spontaneous()):
            self._close()
        return False

    def _open(self) -> None:
        if self._is_open:
            return
        self._is_open, self._frames = True, Frames(self._qt_viewer.window())
        events = self.viewer.layers.events
        events.inserted.connect(self._on_inserted)
        events.removed.connect(self._on_removed)
        self._newest = next((layer for layer in reversed(self.viewer.layers) if is_volume(layer)), None)
        # Reading a layer runs an event loop, which crashes Qt while it is still showing the dock.
        self._later.start()

    def _close(self) -> None:
        # A script may end with its window open. By then the workers have finished, and Qt is half gone.
        if not (self._is_open and threading.main_thread().is_alive()):
            return
        self._is_open = False
        self._later.stop()
        events = self.viewer.layers.events
        events.inserted.disconnect(self._on_inserted)
        events.removed.disconnect(self._on_removed)
        self.read(None)
        self._steps.finish()
        self._frames.release()
        self._frames.deleteLater()
        if (sides := self._sides) is not None:
            self._sides = None
            sides.dismantle()
        self.bar.show_layer_panels(True)

    def _on_inserted(self, event: object) -> None:
        # Another plugin's layer never displaces the scan that is being read.
        layer = getattr(event, "value", None)
        if layer is not None and is_volume(layer):
            if scan_of(layer) not in (None, self.scan) or self.scan is None:
                self._newest = layer
            self._later.start()

    def _on_removed(self) -> None:
        self._later.start()

    def _follow_layers(self) -> None:
        """Switch to a newly opened scan, or to any other once the current one has no layer left."""
        newest, self._newest, layers = self._newest, None, self.viewer.layers
        if self._is_stale:
            self._is_stale = False
            self.read(None)
        if newest is not None and newest in layers:
            self.bar.read_layer(newest)
        elif self.scan and images_of(self.scan, layers):
            self.bar.show_scans(self.scan)
        else:
            self.read(next((scan_of(each) for each in reversed(layers) if CONTRAST in each.metadata), None))

    def _open_room(self, scan: Scan | None) -> Generator[None, None, None]:
        """Each step is short enough for the window to stay responsive."""
        if scan and self._watched is None:
            if not self.viewer.layers:  # napari would build its sliders in the same step as the layer.
                self.viewer.dims.ndim = 3
                yield
            self._watched = add_scan(self.viewer, scan)
            yield
        yield from self._frames.unpainted(self._remove_leaving())
        if scan is None:
            if self._sides is not None:
                self._sides.set_shown(False)
            return
        while scan.waiting_layers:
            add_waiting_layer(self.viewer, scan)
            yield
        show_only(scan, self.viewer.layers)
        if self._sides is None:
            self._sides = SideViews(self._qt_viewer, self._placing.start)
            if self._qt_viewer.window().width() < NARROW_WINDOW:
                self.bar.show_layer_panels(False)
        for _ in self._sides.building:  # With `yield from`, stopping these steps would end the building too.
            yield
        if scan.study.ct:
            yield from self._sides.add_ct_images()
        for copy in self._sides.images:  # The room would do both in one step.
            copy_image(scan, self._watched, copy)
            yield
        self._sides.set_shown(True)
        yield
        if self._watched not in self.viewer.layers:
            return
        room = self._opening = Room(self.viewer, self._sides, scan)
        for name in PLACEMENT:
            room.session.listen(self._watched.events[name], self._on_image_changed)
        room.session.save_attempted.connect(self._on_save_attempt)
        yield
        room.connect_views(self._qt_viewer.canvas.native, self._sides, self._frames)
        yield from self._frames.unpainted(room.layers.insert())
        yield
        self.panel = ReadingPanel(room, self.worklist)
        self.worklist.follow(room.session, room.view)
        self.panel.needs_space.connect(lambda: self.bar.show_layer_panels(False))
        self.panel.follow_up.wanted.connect(self.read, Qt.ConnectionType.QueuedConnection)
        self.panel.site.modality_chosen.connect(self._set_modality, Qt.ConnectionType.QueuedConnection)
        yield
        self._layout.addWidget(self.panel, 1)
        self._qt_viewer.canvas.native.setFocus()
        self.room = room
        yield
        room.session.warm_up()

    def _close_room(self) -> None:
        """The room's layers stay until `_remove_leaving`."""
        self._steps.stop()
        room, panel = self._opening, self.panel
        self.room = self._opening = self.panel = None
        if room:
            room.close()
            self.unsaved.keep_if_unsaved(room.scan)
            self._leaving += room.layers
        if panel:
            panel.setParent(None)
            panel.deleteLater()

    def _remove_leaving(self) -> Generator[None, None, None]:
        layers = self.viewer.layers
        if not any(layer in layers for layer in self._leaving):
            self._leaving.clear()
            return
        # napari collects garbage after each removal, or once at a batch's end.
        with layers.batched_update():
            try:
                while self._leaving:
                    if (layer := self._leaving.pop()) in layers:
                        layers.remove(layer)
                        yield
                del layer  # Or it would keep its scan through the collection.
            finally:  # It then frees their buffers in the OpenGL context that was painted last.
                self._qt_viewer.canvas.native.makeCurrent()
        yield

    def _on_save_attempt(self) -> None:
        if self.scan:
            self.unsaved.keep_if_unsaved(self.scan)

    def _set_modality(self, modality: Modality) -> None:
        if self.room is None or modality == self.room.scan.study.modality:
            return
        if isinstance(self.room.scan, ForeignScan):
            self.room.scan.chosen_modality = modality
            self._on_image_changed()
        else:
            self.bar.reopen_as(modality)

    def _on_image_changed(self) -> None:
        """Build the room again on the layer's new placement. Another plugin's layer is also read again."""
        self._newest, self._is_stale = self._watched, True
        self._later.start()

    def _place_views(self) -> None:
        if self._sides is not None and isinstance(holder := self.parentWidget(), QDockWidget):
            self._sides.stand_beside(holder, WIDTH)
