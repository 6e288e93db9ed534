"""napari as a reading room, for `sambas view`."""

from __future__ import annotations

import gc
import os
import sys
from pathlib import Path

import napari
from qtpy.QtCore import QSize

from napari_sambas.case.solving import check_weights
from napari_sambas.core.errors import InputError
from napari_sambas.io.images.choices import Contrasts, Series
from napari_sambas.ui.cohort.review import open_scan_or_batch
from napari_sambas.ui.cohort.training_menus import TrainingMenus
from napari_sambas.ui.dock import Dock
from napari_sambas.ui.state.scan import add_scan

PLUGIN, WIDGET = "napari-sambas", "Reading room"
SMALLEST_WINDOW = QSize(1366, 768)
DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def open_room(viewer: napari.Viewer) -> Dock:
    """Add the dock, with napari's layer panels folded away to leave the screen to the scan."""
    dock: Dock = viewer.window.add_plugin_dock_widget(PLUGIN, WIDGET)[1]
    dock.bar.show_layer_panels(False)
    return dock


def view(
    path: Path | None,
    series: Series = None,
    contrasts: Contrasts = None,
    weights: Path | None = None,
    modality: str | None = None,
) -> None:
    if path is not None and not path.expanduser().exists():
        raise InputError(f"{path.name} does not exist: no such file or folder.")
    # Without a display Qt aborts the process, with advice to reinstall.
    if sys.platform == "linux" and not any(map(os.environ.get, DISPLAYS)):
        raise InputError("The viewer needs a display, and there is none. `sambas segment` works without one.")
    if weights:
        check_weights(weights)
    TrainingMenus.weights = weights
    viewer = napari.Viewer(title="SAMBAS")
    dock = open_room(viewer)
    if screen := dock.screen():
        wanted = (
            QSize(*viewer.window.geometry()[2:]).expandedTo(SMALLEST_WINDOW).boundedTo(screen.availableSize())
        )
        viewer.window.resize(wanted.width(), wanted.height())
    if window := dock.window():
        window.showMaximized()
    # napari collects garbage whenever a layer goes. What is loaded by now stays, and need not be searched.
    gc.freeze()
    try:
        if path is None:
            viewer.open_sample(PLUGIN, "brain")
        elif scan := open_scan_or_batch(path, series, contrasts, modality):
            add_scan(viewer, scan)
    except BaseException:
        viewer.close()
        raise
    napari.run()
