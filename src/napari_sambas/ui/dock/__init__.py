"""The dock widget, and the wiring between a scan's state, layers, views, panels and keys."""

from napari_sambas.ui.dock.dock import Dock, dock_of

__all__ = ["Dock", "dock_of"]
