"""The reading room of one scan: builds its state, layers and views, and takes them down again."""

from __future__ import annotations

import numpy as np
from napari import Viewer
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QWidget

from napari_sambas.core.grid import Grid
from napari_sambas.ui.layers.case_layers import Layers
from napari_sambas.ui.state.scan import Scan, images_of, placement_of
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import ViewState
from napari_sambas.ui.views.annotations import Annotations
from napari_sambas.ui.views.calipers import Calipers
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.views.gestures import Gestures
from napari_sambas.ui.views.images import Images
from napari_sambas.ui.views.meshes import Meshes
from napari_sambas.ui.views.mouse import Mouse
from napari_sambas.ui.views.pane import Pane
from napari_sambas.ui.views.side_views import SideViews


class Room:
    def __init__(self, viewer: Viewer, canvas: QWidget, sides: SideViews, scan: Scan) -> None:
        self.viewer, self.scan = viewer, scan
        grid = scan.study.grid
        self.session = Session(scan)
        self.view = view = ViewState(scan.point)
        self.session.warned.connect(lambda notice: view.set(notice=notice, is_warning=True))
        self.session.informed.connect(lambda notice: view.set(notice=notice))
        self.session.changed.connect(lambda: view.set(pointed=None))

        viewer.dims.update({"ndisplay": 2, "order": tuple(range(viewer.dims.ndim))})
        self._earlier_look = viewer.scene.camera.orientation2d, viewer.canvas.background_color_override
        viewer.scene.camera.orientation2d, viewer.canvas.background_color_override = (
            ("down", "right"),
            "black",
        )
        self.images = Images(viewer, scan, sides.images)
        self.layers = Layers(viewer, self.session, self.view)
        self.meshes = Meshes(self.session, viewer, self.layers.meshes, sides.three_d.viewer)

        upright = Grid(grid.shape, np.diag([*grid.spacing, 1]))
        self.panes = [
            Pane(viewer, canvas, placement_of(images_of(scan, viewer.layers)[0], grid.shape)),
            *(Pane(side.viewer, side.canvas.native, upright) for side in (sides.coronal, sides.sagittal)),
        ]
        self.crosshair = Crosshair(self.panes, self.view, self.session)
        self.session.added.connect(self.crosshair.go_to)
        self.gestures = Gestures(self.session, self.view, self.crosshair, self.layers.seeding)
        self.calipers = Calipers(self.session, self.view, self.crosshair)
        self._annotations = [
            Annotations(self.panes[0], self.view, self.session, lambda: self.images.caption(self.view.point)),
            *(Annotations(pane, self.view, self.session) for pane in self.panes[1:]),
        ]
        self.images.changed.connect(self._repaint)
        self._mice = [Mouse(pane, self.gestures, self.crosshair, self.images) for pane in self.panes]
        for pane, mouse in zip(self.panes, self._mice, strict=True):
            pane.model.mouse_wheel_callbacks.append(mouse.wheel)
            pane.model.dims.events.connect(self._repaint)
            pane.model.scene.camera.events.connect(self._repaint)
        self.layers.draw_with(self._mice[0].drag)
        # After any of these the button's release goes to another layer, or means another place.
        self._interruptions = (
            viewer.layers.selection.events.active,
            viewer.dims.events.ndisplay,
            viewer.dims.events.order,
        )
        for event in self._interruptions:
            event.connect(self.gestures.cancel)
        for pane, mouse in zip(self.panes[1:], self._mice[1:], strict=True):
            pane.model.mouse_drag_callbacks[:] = [mouse.drag]
        self.fit()

    @property
    def is_idle(self) -> bool:
        """Whether the window shows all that was asked for."""
        return self.session.is_idle and self.layers.is_idle

    def fit(self) -> None:
        for pane in self.panes:
            pane.fit()
        self.meshes.fit()

    def close(self) -> None:
        self.scan.point = self.view.point
        for event in self._interruptions:
            event.disconnect(self.gestures.cancel)
        self.gestures.close()
        self.session.close()
        if problem := self.scan.autosave.problem:
            show_warning(f"The latest changes to the case are not saved: {problem}. Trying again.")
        self.crosshair.close()
        for pane, mouse, drawn in zip(self.panes, self._mice, self._annotations, strict=True):
            pane.model.mouse_wheel_callbacks.remove(mouse.wheel)
            pane.model.dims.events.disconnect(self._repaint)
            pane.model.scene.camera.events.disconnect(self._repaint)
            drawn.hide()
            drawn.deleteLater()
        for pane in self.panes[1:]:
            pane.model.mouse_drag_callbacks.clear()
        self.meshes.close()
        self.images.close()
        self.layers.close()
        self.viewer.scene.camera.orientation2d, self.viewer.canvas.background_color_override = (
            self._earlier_look
        )

    def _repaint(self) -> None:
        self.view.redrawn.emit()
