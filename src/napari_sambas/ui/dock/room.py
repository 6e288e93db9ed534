"""The reading room of one scan: builds its state, layers and views, and connects them."""

from __future__ import annotations

import numpy as np
from napari import Viewer
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QWidget

from napari_sambas.core.grid import Grid
from napari_sambas.ui.layers.case_layers import Layers
from napari_sambas.ui.state.scan import Scan, placement_of
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import ViewState
from napari_sambas.ui.views.annotations import Annotations
from napari_sambas.ui.views.corner_text import CornerText
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.views.frames import Frames
from napari_sambas.ui.views.gestures import Gestures
from napari_sambas.ui.views.images import Images
from napari_sambas.ui.views.meshes import Meshes
from napari_sambas.ui.views.mouse import Mouse
from napari_sambas.ui.views.pane import Pane
from napari_sambas.ui.views.side_views import SideViews


class Room:
    def __init__(self, viewer: Viewer, sides: SideViews, scan: Scan) -> None:
        """`connect_views` completes it. Both in one turn of the event loop would stall the window."""
        self.viewer, self.scan = viewer, scan
        self.panes: list[Pane] = []
        self.session = session = Session(scan)
        self.view = view = ViewState(scan.point)
        session.warned.connect(lambda notice: view.set(notice=notice, is_warning=True))
        session.informed.connect(lambda notice: view.set(notice=notice))

        viewer.dims.update({"ndisplay": 2, "order": tuple(range(viewer.dims.ndim))})
        for owner, name, value in (
            (viewer.scene.camera, "orientation2d", ("down", "right")),
            (viewer.canvas, "background_color_override", "black"),
        ):
            session.cleanup.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        self.images = Images(viewer, session, sides.images, sides.ct_images)
        self.layers = Layers(viewer, session, view)
        self.meshes = Meshes(session, view, viewer, self.layers.meshes, sides.three_d)

    def connect_views(self, canvas: QWidget, sides: SideViews, frames: Frames) -> None:
        viewer, session, view, grid = self.viewer, self.session, self.view, self.scan.study.grid
        upright = Grid(grid.shape, np.diag([*grid.spacing, 1]))
        self.panes = [
            Pane(viewer, canvas, placement_of(self.layers.image, grid.shape)),
            *(Pane(side.viewer, side.canvas.native, upright) for side in (sides.coronal, sides.sagittal)),
        ]
        self.crosshair = Crosshair(self.panes, view, session)
        self.gestures = Gestures(session, view, self.crosshair, self.layers.seeding, frames)
        session.added.connect(self.crosshair.go_to)
        self.images.changed.connect(self._repaint)
        for pane in self.panes:
            self._connect(pane, is_main=pane.model is viewer)
        # After any of these the button's release goes to another layer, or means another place.
        dims = viewer.dims.events
        for event in (viewer.layers.selection.events.active, dims.ndisplay, dims.order):
            session.listen(event, self.gestures.cancel)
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
        if self.panes:
            self.gestures.cancel()
        self.session.close()
        if problem := self.scan.autosave.problem:
            show_warning(f"The latest changes to the case are not saved: {problem}. Trying again.")

    def _connect(self, pane: Pane, is_main: bool) -> None:
        session, model = self.session, pane.model
        caption = (lambda: self.images.caption(self.view.point)) if is_main else None
        drawn = Annotations(pane, self.view, session, caption)
        CornerText(drawn, pane, self.view, session.study, self.images if is_main else None)
        session.cleanup.callback(drawn.deleteLater)
        session.cleanup.callback(drawn.hide)
        for events in (model.dims.events, model.scene.camera.events):
            session.listen(events, self._repaint)
        mouse = Mouse(pane, self.gestures, self.crosshair, self.images)
        model.mouse_wheel_callbacks.append(mouse.wheel)
        session.cleanup.callback(model.mouse_wheel_callbacks.remove, mouse.wheel)
        if is_main:
            self.layers.draw_with(mouse.drag)
        else:
            model.mouse_drag_callbacks[:] = [mouse.drag]
            session.cleanup.callback(model.mouse_drag_callbacks.clear)

    def _repaint(self) -> None:
        self.view.redrawn.emit()
