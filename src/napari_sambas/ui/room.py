"""One scan being read: its views, layers and workers, wired together."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from napari import Viewer
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QWidget

from napari_sambas.case.aim import Choice
from napari_sambas.case.reading import Reading
from napari_sambas.case.record import Record, State
from napari_sambas.core.grid import Grid
from napari_sambas.ui.layers.case_layers import Layers
from napari_sambas.ui.state.desk import BALL_RANGE_MM, Desk, Tool
from napari_sambas.ui.state.scan import Scan, images_of, placement_of
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.views.annotations import Annotations
from napari_sambas.ui.views.calipers import Calipers
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.views.gestures import Gestures
from napari_sambas.ui.views.images import Images
from napari_sambas.ui.views.meshes import Meshes
from napari_sambas.ui.views.mouse import Mouse
from napari_sambas.ui.views.pane import Pane
from napari_sambas.ui.views.side_views import SideViews
from napari_sambas.ui.workers.lane import Lane


class Room:
    def __init__(self, viewer: Viewer, canvas: QWidget, sides: SideViews, scan: Scan) -> None:
        self.viewer, self.scan = viewer, scan
        grid = scan.study.grid
        self.session, self.desk = Session(scan), Desk(scan.point)
        self.workers: list[Lane] = []
        """Further lanes, which count towards `is_idle`."""
        self.confirming: Callable[[], Callable[[Reading], object] | None] = lambda: None
        """A panel's step that stands in for confirming a contour."""
        self._before_adding: tuple[Record, ...] | None = None
        self.session.refused.connect(self._warn)
        self.session.announced.connect(self.tell)
        self.session.changed.connect(self._on_change)

        viewer.dims.update({"ndisplay": 2, "order": tuple(range(viewer.dims.ndim))})
        self._users_look = viewer.scene.camera.orientation2d, viewer.canvas.background_color_override
        viewer.scene.camera.orientation2d, viewer.canvas.background_color_override = (
            ("down", "right"),
            "black",
        )
        self.images = Images(viewer, scan, sides.images)
        self.layers = Layers(viewer, self.session, self.desk)
        self.meshes = Meshes(self.session, viewer, self.layers.meshes, sides.solid.viewer)

        upright = Grid(grid.shape, np.diag([*grid.spacing, 1]))
        self.panes = [
            Pane(viewer, canvas, placement_of(images_of(scan, viewer.layers)[0], grid.shape)),
            *(Pane(view.viewer, view.canvas.native, upright) for view in (sides.coronal, sides.sagittal)),
        ]
        self.crosshair = Crosshair(self.panes, self.desk, grid)
        self.gestures = Gestures(self.session, self.desk, self.crosshair, self.layers.seeding)
        self._calipers = Calipers(self.session, self.desk)
        self.workers.append(self._calipers.lane)
        self._sheets = [
            Annotations(self.panes[0], self.desk, self.session, lambda: self.images.caption(self.desk.point)),
            *(Annotations(pane, self.desk, self.session) for pane in self.panes[1:]),
        ]
        self.images.changed.connect(self._repaint)
        self._mice = [Mouse(pane, self.gestures, self.crosshair, self.images) for pane in self.panes]
        for pane, mouse in zip(self.panes, self._mice, strict=True):
            pane.model.mouse_wheel_callbacks.append(mouse.wheel)
            pane.model.dims.events.connect(self._repaint)
            pane.model.scene.camera.events.connect(self._repaint)
        self.layers.draw_with(self._mice[0].drag)
        # After any of these the button's release goes to another layer, or means another place.
        self._upsets = (
            viewer.layers.selection.events.active,
            viewer.dims.events.ndisplay,
            viewer.dims.events.order,
        )
        for event in self._upsets:
            event.connect(self.gestures.cancel)
        for pane, mouse in zip(self.panes[1:], self._mice[1:], strict=True):
            pane.model.mouse_drag_callbacks[:] = [mouse.drag]
        self.fit()

    @property
    def current(self) -> Record | None:
        return self.session.case.current

    @property
    def is_idle(self) -> bool:
        """Whether the window shows all that was asked for."""
        is_shown = self.meshes.is_idle and self.layers.is_idle and all(lane.is_idle for lane in self.workers)
        return self.session.is_idle and is_shown

    def tell(self, notice: str) -> None:
        self.desk.set(notice=notice)

    def add(self, step: Callable[[Reading], object]) -> None:
        """Take a step that brings lesions from elsewhere, and go to the last of them."""
        self._before_adding = self.session.case.lesions
        self.session.do(step)

    def pick_up(self, tool: Tool) -> None:
        self.desk.set(tool=tool, shows_lesions=True)

    def resize_ball(self, factor: float) -> None:
        self.desk.set(ball_mm=float(np.clip(round(self.desk.ball_mm * factor, 1), *BALL_RANGE_MM)))

    def next_choice(self) -> None:
        order = [Choice.AUTO, Choice.NEW, Choice.REFINE]
        self.desk.set(choice=order[(order.index(self.desk.choice) + 1) % len(order)])

    def confirm(self, state: State) -> None:
        self.desk.set(choice=Choice.AUTO, tool=Tool.AXIS)
        step = self.confirming() if state is State.CONTOUR else None
        self.session.do(step or (lambda reading: reading.confirm(state)))

    def undo(self) -> None:
        if not self.gestures.cancel():
            self.session.do(lambda reading: reading.history.undo())

    def redo(self) -> None:
        self.session.do(lambda reading: reading.history.redo())

    def escape(self) -> None:
        if not self.gestures.cancel():
            self.desk.set(choice=Choice.AUTO, tool=Tool.AXIS)

    def go_to(self, record: Record) -> None:
        """Select a lesion, and show the slice of its long axis in the plane where that was drawn."""
        self.session.do(lambda reading: reading.select(record.id))
        if record.axes:
            self.look_at(record.axes[0].midpoint, record.axes[0].length_mm)
        elif record.mask:
            points = record.mask.points(per_side=16)
            central = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
            self.look_at(central, record.measures.diameter_3d_mm)

    def go_to_measured(self) -> None:
        """Show the slice on which the selected lesion's long and short axis were measured."""
        length_mm = self.current.measures.long_axis_mm if self.current else 0
        self._calipers.find(
            lambda point: self.look_at(point, length_mm) if self.desk.mouse_is_up.is_set() else None
        )

    def look_at(self, point: np.ndarray, length_mm: float) -> None:
        """Turn all views to a point in RAS. A main view that shows the whole slice stays where it is."""
        self.crosshair.go_to(point, length_mm, still=self.panes[0] if self.panes[0].is_fitted else None)

    def point_out(self, point: np.ndarray) -> None:
        """Go to a place on the selected lesion, and ring it."""
        self.look_at(point, self.current.measures.diameter_3d_mm if self.current else 0)
        self.desk.set(pointed=self.desk.point)

    def fit(self) -> None:
        for pane in self.panes:
            pane.fit()
        self.meshes.fit()

    def zoom_in(self) -> None:
        """Enlarge the main view about the crosshair, to the size of the selected lesion."""
        self.crosshair.zoom_main(self.current.measures.diameter_3d_mm if self.current else 0)

    def close(self) -> None:
        self.scan.point = self.desk.point
        for event in self._upsets:
            event.disconnect(self.gestures.cancel)
        self.gestures.close()
        self.session.close()
        if problem := self.scan.autosave.problem:
            show_warning(f"The latest changes to the case are not saved: {problem}. Trying again.")
        self.crosshair.close()
        for pane, mouse, sheet in zip(self.panes, self._mice, self._sheets, strict=True):
            pane.model.mouse_wheel_callbacks.remove(mouse.wheel)
            pane.model.dims.events.disconnect(self._repaint)
            pane.model.scene.camera.events.disconnect(self._repaint)
            sheet.hide()
            sheet.deleteLater()
        for pane in self.panes[1:]:
            pane.model.mouse_drag_callbacks.clear()
        self.meshes.close()
        self.images.close()
        self.layers.close()
        self.viewer.scene.camera.orientation2d, self.viewer.canvas.background_color_override = (
            self._users_look
        )

    def _repaint(self) -> None:
        self.desk.redrawn.emit()

    def _on_change(self) -> None:
        self.desk.set(pointed=None)
        before, self._before_adding = self._before_adding, None
        if before is not None and self.current and self.current not in before:
            self.go_to(self.current)

    def _warn(self, notice: str) -> None:
        self.desk.set(notice=notice, is_warning=True)
