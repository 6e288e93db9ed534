"""Which scan is being read, and ways to open another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from napari import Viewer
from napari.layers import Layer
from napari.qt import QtViewer
from qtpy.QtGui import QAction
from qtpy.QtWidgets import QFileDialog, QMenu, QWidget

from napari_sambas.case.saves.picks import Address
from napari_sambas.core.study import Modality
from napari_sambas.ui.cohort.review import open_scan_or_batch
from napari_sambas.ui.opening.scans import choose_again, open_sample, open_scan
from napari_sambas.ui.state.foreign import ForeignScan
from napari_sambas.ui.state.scan import Scan, images_of, is_volume, scan_of
from napari_sambas.ui.state.worklist import WORKLISTS
from napari_sambas.ui.widgets import button, combo, menu_button, row, show_choices, stack
from napari_sambas.ui.workers.waiting import reporting, with_progress

TITLE = "Open a scan"


class ScanBar(QWidget):
    def __init__(
        self,
        viewer: Viewer,
        qt_viewer: QtViewer,
        read: Callable[[Scan | None], None],
        replace: Callable[[Scan, bool], None],
    ) -> None:
        super().__init__()
        self._viewer, self._read, self._replace = viewer, read, replace
        self._scan: Scan | None = None
        self._layer_panels = (qt_viewer.dockLayerControls, qt_viewer.dockLayerList)
        self._hid_layer_panels = False
        tip = "The scan being read: any that is open, or another plugin's 3D image"
        self.scans = combo(tip, self.read_layer)
        self.menu = QMenu(self)
        self.menu.addAction("File…", lambda: self._open(QFileDialog.getOpenFileName(self, TITLE)[0]))
        self.menu.addAction("Folder…", lambda: self._open(QFileDialog.getExistingDirectory(self, TITLE)))
        self.menu.addAction("Sample brain", lambda: self._open_sample("brain"))
        self.menu.addAction("Sample CT", lambda: self._open_sample("ct"))
        self.reassign = QAction("Change series or contrasts…", self)
        self.reassign.triggered.connect(lambda: self._choose_again())
        self.menu.addAction(self.reassign)
        opener = menu_button("Open", TITLE, self.menu)
        self.layers = button("Layers", "Show or hide napari's layer list and controls", checkable=True)
        self.layers.clicked.connect(self.show_layer_panels)
        self.layers.setChecked(True)
        stack(self, row(self.scans.native, opener, self.layers, stretched=self.scans.native))

    def show_scans(self, current: Scan | None) -> None:
        """List each open scan by its first layer, and the volumes of other plugins."""
        self._scan = current
        self.reassign.setEnabled(bool(current and current.address))
        first: dict[object, Layer] = {}
        for layer in filter(is_volume, self._viewer.layers):
            first.setdefault(scan_of(layer) or layer, layer)
        names = (owner.title if isinstance(owner, Scan) else layer.name for owner, layer in first.items())
        titles = [f"{number}. {name}" for number, name in enumerate(names, start=1)]
        show_choices(self.scans, zip(titles, first.values(), strict=True), first.get(current))

    def read_layer(self, layer: Layer) -> None:
        scan = scan_of(layer)
        if scan is None:
            with reporting():
                scan = foreign = with_progress("Reading the layer…", lambda _: ForeignScan(layer))
                foreign.attach(layer)
        # A layer that failed to be read again no longer holds its scan.
        is_open = self._scan and images_of(self._scan, self._viewer.layers)
        self._read(scan or (self._scan if is_open else None))

    @reporting()
    def reopen_as(self, modality: Modality) -> None:
        if (earlier := self._scan) and earlier.address:
            scan = open_scan(replace(earlier.address, modality=modality))
            scan.name = earlier.name
            # Between a PET and its CT, the modality chooses another image, which has its own case.
            self._replace(scan, not (scan.study.ct or earlier.study.ct))

    def show_layer_panels(self, shown: bool) -> None:
        """Make room on a small screen. Only panels that were hidden from here are brought back."""
        if self._hid_layer_panels == shown:
            self._hid_layer_panels = not shown
            for panel in self._layer_panels:
                panel.setVisible(shown)
        self.layers.setChecked(shown)

    @reporting()
    def _choose_again(self) -> None:
        if (earlier := self._scan) and earlier.address:
            scan = choose_again(earlier.address, earlier in WORKLISTS)
            scan.name = earlier.name
            self._replace(scan, False)

    @reporting()
    def _open(self, path: str) -> None:
        if path:
            self._read(open_scan_or_batch(Address(Path(path))))

    @reporting()
    def _open_sample(self, name: str) -> None:
        self._read(open_sample(name))
