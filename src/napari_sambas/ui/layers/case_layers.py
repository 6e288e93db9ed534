"""The Lesions, Meshes, Seeds and Axes layers, and which of them has the mouse."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer, Shapes
from napari.utils import CyclicLabelColormap

from napari_sambas.case.case import MOST_LESIONS
from napari_sambas.case.reading import Reading
from napari_sambas.case.record import Look, colour_of
from napari_sambas.case.table import COLUMNS
from napari_sambas.core.axis import Axis
from napari_sambas.core.grid import PLANES, Grid
from napari_sambas.ui.layers.mask_painter import MaskPainter, blank_labels
from napari_sambas.ui.layers.seeds import SeedsLayer
from napari_sambas.ui.layers.surface import surface_layer
from napari_sambas.ui.state.scan import SCAN, images_of
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import Tool, ViewState
from napari_sambas.ui.workers.timers import postponed

LINE_VOXELS = 0.15
RIGHT_BUTTON = 2
USUAL_FILLS = {number: colour_of(number) for number in range(1, MOST_LESIONS + 1)}
LIKE_THE_IMAGE = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
SHOWS_CASE = "sambas_shows_case"
"""Metadata key for the `id` of the Lesions layer's array, which tells that layer from its duplicates."""


class Layers:
    def __init__(self, viewer: Viewer, session: Session, view: ViewState) -> None:
        self._viewer, self._session, self._view = viewer, session, view
        grid = self._grid = session.study.grid
        image = self.image = images_of(session.scan, viewer.layers)[0]
        placed = {name: getattr(image, name) for name in LIKE_THE_IMAGE}
        placed["affine"] = image.affine.affine_matrix
        labels = blank_labels(grid.shape)
        about = {SCAN: session.scan, SHOWS_CASE: id(labels)}
        self.lesions = Labels(labels, name="Lesions", metadata=about, opacity=0.1, **placed)
        self.seeding = SeedsLayer(session, view, placed)
        self.seeds = self.seeding.layer
        self.meshes = surface_layer(visible=False, **placed)
        self.axes = Shapes(ndim=3, name="Axes", **placed)
        self._lesions = MaskPainter(self.lesions)
        self._fills: dict[int, str] = {}
        self._lines: list[tuple[Axis, str]] | None = []
        self._later = postponed(self._show_details)
        self._draw: Callable[[object, Any], Iterator[None]] | None = None
        self._keep_read_only()
        self.lesions.events.editable.connect(self._keep_read_only)
        self.lesions.events.visible.connect(self._on_visible)
        self.axes.events.data.connect(self._on_shapes)
        self.axes.events.mode.connect(self._claim_mouse)
        self.seeds.events.mode.connect(self._claim_brush)
        session.cleanup.callback(self._later.stop)
        session.listen(viewer.layers.selection.events.active, self._on_active)
        session.listen(viewer.dims.events.ndisplay, self._activate_tool, position="last")
        session.shown.connect(self._show_case)
        session.listen(view.changed, self._activate_tool)
        self._show_case()

    def __iter__(self) -> Iterator[Layer]:
        return iter((self.lesions, self.meshes, self.seeds, self.axes))

    @property
    def is_idle(self) -> bool:
        return self.seeding.is_idle and not self._later.isActive()

    @property
    def other_labels(self) -> list[Labels]:
        """The viewer's 3D Labels layers that are not ours."""
        layers = self._viewer.layers
        return [each for each in layers if isinstance(each, Labels) and each.ndim == 3 and each not in self]

    def draw_with(self, callback: Callable[[object, Any], Iterator[None]]) -> None:
        self._draw = callback
        self._claim_mouse()

    def insert(self) -> Generator[None, None, None]:
        """Add the layers to the viewer, one a step. The dock removes them."""
        layers = self._viewer.layers
        for layer in self:
            yield
            with layers.selection.events.active.blocker(self._on_active):
                layers.extend([] if layer in layers else [layer])
        self._activate_tool()

    def _activate_tool(self) -> None:
        """Make the tool's layer the active one, after bringing back any layer that was removed."""
        view, layers = self._view, self._viewer.layers
        if self.lesions.visible != view.shows_lesions:
            self.lesions.visible = view.shows_lesions
        if self.axes.opacity != (shows_axes := view.shows_lesions and view.tool is not Tool.REDRAW):
            self.axes.opacity = float(shows_axes)
        if self.seeds.visible != (view.tool is Tool.SEEDS):
            self.seeds.visible = view.tool is Tool.SEEDS
        if view.tool is Tool.NONE:
            return
        layer, mode = (self.seeds, "paint") if view.tool is Tool.SEEDS else (self.axes, "add_line")
        with layers.selection.events.active.blocker(self._on_active):
            layers.extend([each for each in self if each not in layers])
            if layers.selection.active is not layer:
                layers.selection.active = layer
        if not layer.visible:
            layer.visible = True
        if layer.mode == "pan_zoom":
            layer.mode = mode
        if layer is self.axes:
            # napari's hint names its keys for other shapes, which mean something else here.
            layer.help = self._viewer.help = ""

    def _on_active(self) -> None:
        """Selecting a layer in napari's list selects its tool, or none."""
        active, tool = self._viewer.layers.selection.active, self._view.tool
        on_axes = Tool.AXIS if tool in (Tool.SEEDS, Tool.NONE) else tool
        wanted = {self.axes: on_axes, self.seeds: Tool.SEEDS}.get(active, Tool.NONE)
        # While layers are being removed the selection passes over ours, which must not bring them back.
        if wanted is not tool and (wanted is Tool.NONE or all(each in self._viewer.layers for each in self)):
            self._view.set(tool=wanted)

    def _on_visible(self) -> None:
        if self.lesions.visible != self._view.shows_lesions:
            self._view.set(shows_lesions=self.lesions.visible)

    def _keep_read_only(self) -> None:
        self.lesions.editable = False

    def _claim_mouse(self) -> None:
        """Replace the Shapes layer's mouse callbacks with ours, in every mode but pan and zoom."""
        drawing = self._draw and self.axes.mode != "pan_zoom"
        self.axes.mouse_drag_callbacks[:] = [self._draw] if drawing else []
        self.axes.mouse_move_callbacks.clear()
        self.axes.mouse_double_click_callbacks.clear()

    def _claim_brush(self) -> None:
        """Replace napari's brush callback, `draw`, which skips mouse positions. Fills and polygons stay."""
        callbacks = [each for each in self.seeds.mouse_drag_callbacks if each != self._brush]
        if self.seeding.brush_mm:
            callbacks = [each for each in callbacks if getattr(each, "__name__", "") != "draw"]
            callbacks.append(self._brush)
        self.seeds.mouse_drag_callbacks[:] = callbacks

    def _brush(self, layer: Layer, event: Any) -> Iterator[None]:
        if self._draw and event.button != RIGHT_BUTTON:  # That one encircles and fills.
            yield from self._draw(layer, event)

    def _show_case(self) -> None:
        case = self._session.case
        self._lesions.show({record.number: record.mask for record in case.lesions if record.has_contour})
        fills = USUAL_FILLS | {
            each.number: each.colour if each.look is Look.FILLED else "transparent" for each in case.lesions
        }
        if fills != self._fills:
            self._fills, self.lesions.colormap = fills, CyclicLabelColormap(["transparent", *fills.values()])
        self._later.start()

    def _show_details(self) -> None:
        rows = [self._session.scan.row(record) for record in self._session.case.lesions]
        columns = {name: [row.get(name) for row in rows] for name in COLUMNS}
        # napari finds a label's row by "index".
        self.lesions.features = {"index": columns.pop("label"), **columns}
        self._show_axes()

    def _show_axes(self) -> None:
        shown = (record for record in self._session.case.lesions if record.is_shown)
        lines = [(axis, record.colour) for record in shown for axis in record.axes]
        if lines == self._lines:
            return
        self._lines = lines
        # The lines stay within the scan, so napari need not hear of them and measure all its layers again.
        with self.axes.events.data.blocker(), self.axes.block_thumbnail_update():
            self.axes.data = [(_as_shape(axis, self._grid), "line") for axis, _ in lines]
            if lines:
                self.axes.edge_color = [colour for _, colour in lines]
                self.axes.edge_width = [LINE_VOXELS] * len(lines)

    def _on_shapes(self, event: Any) -> None:
        """Lines that a script adds are drawn like any other; every other outside change is taken back."""
        if event.action not in ("added", "changed", "removed"):
            return
        known = len(self._lines or ())
        for shape in self.axes.data[known:] if event.action == "added" and self._lines is not None else ():
            if len(shape) == 2:
                self._session.do(partial(_draw_shape, shape))
        self._lines = None
        self._show_axes()


def _draw_shape(shape: np.ndarray, reading: Reading) -> None:
    plane = PLANES[int(np.ptp(shape, axis=0).argmin())]
    reading.draw(Axis.between(reading.study.grid.to_world(shape), plane))


def _as_shape(axis: Axis, grid: Grid) -> np.ndarray:
    ends = grid.to_index(axis.ends).clip(0, np.array(grid.shape) - 1)
    across, index = axis.slice_on(grid)
    ends[:, across] = index
    return ends
