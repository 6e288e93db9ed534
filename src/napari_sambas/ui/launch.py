"""napari as a reading room, for `sambas view`.

The scan is read while napari starts, and shown before the dock's modules and the networks are loaded. So
this module imports little at its top.
"""

from __future__ import annotations

import gc
import os
import sys
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import napari
from qtpy.QtCore import QCoreApplication, QSize, Qt

from napari_sambas.case.saves.picks import Address
from napari_sambas.case.solving import check_weights
from napari_sambas.core.errors import InputError
from napari_sambas.ui.workers.head_start import HeadStart
from napari_sambas.ui.workers.libraries import preload

if TYPE_CHECKING:
    from napari_sambas.core.progress import Progress
    from napari_sambas.core.study import Study
    from napari_sambas.ui.dock import Dock

PLUGIN, WIDGET = "napari-sambas", "Reading room"
SMALLEST_WINDOW = QSize(1366, 768)
DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
GC_THRESHOLDS = (2000, 10, 100)
"""Short collections, and seldom a full one."""
SWITCH_SECONDS, POLL_SECONDS = 0.0002, 0.05
# napari imports pandas for its first Labels or Surface layer.
DOCK_MODULES = ("napari_sambas.ui.dock", "pandas")


def open_room(viewer: napari.Viewer) -> Dock:
    """Add the dock, with napari's layer panels folded away to leave the screen to the scan."""
    dock: Dock = viewer.window.add_plugin_dock_widget(PLUGIN, WIDGET)[1]
    dock.bar.show_layer_panels(False)
    return dock


def view(address: Address | None, weights: Path | None = None) -> None:
    """Without an address, the sample."""
    if address and not address.path.exists():
        raise InputError(f"{address.path.name} does not exist: no such file or folder.")
    # Without a display Qt aborts the process, with advice to reinstall.
    if sys.platform == "linux" and not any(map(os.environ.get, DISPLAYS)):
        raise InputError("The viewer needs a display, and there is none. `sambas segment` works without one.")
    if weights:
        check_weights(weights)
    begun = HeadStart(partial(_read, address)) if address else None
    # A repaint gives up the GIL hundreds of times, and by default waits 5 ms each time for a busy worker.
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.disable()
    viewer = napari.Viewer(title="SAMBAS", show=False)
    try:
        _show_scan(viewer, address, begun)
        if not _add_dock(viewer, weights):
            return
    except BaseException:
        gc.enable()
        viewer.close()
        raise
    napari.run()


def _read(address: Address, progress: Progress) -> Study:
    from napari_sambas.segmentation.sites.identify import site_of

    site_of(study := address.read(progress))  # The first image needs it, for a CT's window.
    return study


def _show_scan(viewer: napari.Viewer, address: Address | None, begun: HeadStart[Study] | None) -> None:
    """The window's first frame holds the scan, unless that is slow to open."""
    from napari_sambas.ui.cohort.review import open_scan_or_batch
    from napari_sambas.ui.opening.scans import open_sample
    from napari_sambas.ui.state.scan import add_scan
    from napari_sambas.ui.workers.timers import postponed
    from napari_sambas.ui.workers.waiting import SHOW_AFTER_MS, window_of

    window = window_of(viewer)
    screen = window.screen()
    assert screen
    window.resize(SMALLEST_WINDOW.boundedTo(screen.availableSize()))
    window.setWindowState(Qt.WindowState.WindowMaximized)
    (showing := postponed(window.show)).start(SHOW_AFTER_MS)
    with suppress(CancelledError):
        add_scan(viewer, open_scan_or_batch(address, begun) if address else open_sample("brain"))
    showing.stop()
    window.show()
    viewer.fit_to_view()
    QCoreApplication.processEvents()  # The first frame, before the dock's imports compete with it.


def _import_dock(_: object) -> None:
    preload("SimpleITK")
    for name in DOCK_MODULES:
        import_module(name)
    # The first Labels layer would have the UI thread compute vispy's dash patterns.
    import_module("vispy.visuals.line.dash_atlas").DashAtlas()


def _add_dock(viewer: napari.Viewer, weights: Path | None) -> bool:
    """False if the user closes the window before its dock is there."""
    from napari_sambas.ui.workers.waiting import front_window, with_progress

    with suppress(CancelledError):
        with_progress("", _import_dock)
    if not ((window := front_window()) and window.isVisible()):
        return False
    from napari_sambas.ui.cohort.training_menus import TrainingMenus

    TrainingMenus.weights = weights
    dock = open_room(viewer)

    def behind_the_dock(_: object) -> None:
        try:
            while dock.scan and not (dock.room and dock.room.session.is_warm):
                time.sleep(POLL_SECONDS)
            preload("torch")  # With no scan open, nothing else has loaded it.
            import_module("napari_sambas.segmentation.api")
        finally:
            # napari collects garbage whenever a layer goes, and searching the libraries' objects takes 0.3 s.
            gc.freeze()
            gc.set_threshold(*GC_THRESHOLDS)
            gc.enable()

    HeadStart(behind_the_dock)
    return True
