"""The lesions' surfaces: in the 3D view, and in napari's own canvas when that is switched to 3D."""

from __future__ import annotations

import math
from functools import partial
from itertools import product

import numpy as np
from napari import Viewer
from napari.layers import Surface
from napari.qt import QtViewer

from napari_sambas.case.record import PALETTE, Record
from napari_sambas.core.mask import Mask
from napari_sambas.core.mesh import Mesh, fit_mesh
from napari_sambas.ui.layers.surface import NOTHING, SurfaceData, colouring
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import ViewState
from napari_sambas.ui.views.sketch import Sketch

MOST_CELLS = 56
WHOLE_MESHES = 2
"""Together, the lesions that are not selected get as many vertices as this many of `MOST_CELLS` have."""
FILLED_SHARE = 0.75
# Too small to see. With it the 3D view builds its shaders on opening, and not for the first lesion.
SPECK: SurfaceData = (1e-4 * np.eye(3, dtype=np.float32), np.array([[0, 1, 2]]), np.zeros(3, np.float32))


Thinning = tuple[Mask, tuple[int, ...]]
"""A mask, and the steps between its voxels that the mesh is fitted to."""


def _thinning(mask: Mask, cells: float) -> Thinning:
    """napari takes a mesh in on the UI thread, so the one shown is lighter than the one exported."""
    return mask, tuple(math.ceil(side / cells) for side in mask.voxels.shape)


def _fitted(mask: Mask, steps: tuple[int, ...]) -> Mesh:
    kept = tuple(slice(None, None, step) for step in steps)
    return fit_mesh(Mask.of(mask.grid.crop(mask.box).crop(kept), mask.voxels[kept]) or mask)


class Meshes:
    def __init__(
        self, session: Session, view: ViewState, viewer: Viewer, in_viewer: Surface, side: QtViewer
    ) -> None:
        self._view, model = view, side.viewer
        self.sketch = Sketch(session, model, side.canvas.native, FILLED_SHARE)
        self._session, self._viewer, self._in_viewer, self.model = session, viewer, in_viewer, model
        self._worker = session.workers.new("mesh")
        self._meshes: dict[Thinning, Mesh] = {}
        self._shown: dict[int, Thinning] = {}
        self._case, self._is_fitting = session.case, False
        self._colours: list[str] = []
        self._in_3d_view = model.layers[0]
        self._in_3d_view.data = SPECK
        session.shown.connect(self._request)
        session.listen(view.solved, self._on_preview)
        session.listen(viewer.dims.events.ndisplay, self._on_ndisplay)
        session.cleanup.callback(setattr, self._in_3d_view, "data", SPECK)
        self._on_ndisplay()
        # The first mesh starts the thread and loads libraries, which would hold up the first lesion.
        self._worker.run(lambda: fit_mesh(Mask.of(session.study.grid, np.ones((1, 1, 1), bool))))
        self._request()

    def fit(self) -> None:
        """Show all lesions in the 3D view."""
        if self._shown:
            self.model.fit_to_view(margin=1 - FILLED_SHARE)

    def _on_ndisplay(self) -> None:
        self._in_viewer.visible = self._viewer.dims.ndisplay == 3

    def _on_preview(self) -> None:
        if (lesion := self._view.previewed_lesion) and lesion.has_contour:
            self.sketch.draw(lesion)
        elif self._case is self._session.case:  # A new one is asked for once the planes show it.
            self._request()

    def _request(self) -> None:
        case = self._case = self._session.case
        records = [record for record in case.lesions if record.has_contour and record.is_shown]
        cells = MOST_CELLS * math.sqrt(WHOLE_MESHES / max(len(records) - 1, WHOLE_MESHES))
        masks = {
            each.number: _thinning(each.mask, MOST_CELLS if each is case.current else cells)
            for each in records
        }
        self._add_colours(records)
        if masks != self._shown:
            self._shown, self._is_fitting = masks, True
            self._worker.start(lambda _: self._joined(records, masks), self._show)
        elif not self._is_fitting:
            self._frame_current()

    def _add_colours(self, records: list[Record]) -> None:
        colours = list(dict.fromkeys([*(self._colours or PALETTE), *(each.colour for each in records)]))
        if colours != self._colours:
            self._colours = colours
            for layer, (name, value) in product(
                (self._in_3d_view, self._in_viewer), colouring(colours).items()
            ):
                setattr(layer, name, value)

    def _joined(self, records: list[Record], masks: dict[int, Thinning]) -> SurfaceData:
        self._meshes = {each: self._meshes.get(each) or _fitted(*each) for each in masks.values()}
        grid, parts, count = self._session.study.grid, [NOTHING], 0
        for record in records:
            mesh = self._meshes[masks[record.number]]
            # A vertex beyond the outer voxels' centres would shift the steps of napari's slider.
            vertices = grid.to_index(mesh.vertices).clip(0, np.array(grid.shape) - 1).astype(np.float32)
            colour = np.full(len(vertices), self._colours.index(record.colour), np.float32)
            # Indices are a mirror image of RAS, so the faces are turned over.
            parts.append((vertices, mesh.faces[:, ::-1] + count, colour))
            count += len(vertices)
        vertices, faces, colours = map(np.concatenate, zip(*parts, strict=True))
        return vertices, faces, colours

    def _show(self, data: SurfaceData) -> None:
        self._is_fitting = False
        # In millimetres, since a layer's scale would bend the normals that light the surface.
        in_mm = data[0] * self._session.study.grid.spacing.astype(np.float32)
        self._in_3d_view.data = (in_mm, *data[1:]) if len(in_mm) else SPECK
        self._frame_current()
        # A turn of the event loop in between keeps each stall short.
        self._worker.run(lambda: data, partial(setattr, self._in_viewer, "data"))

    def _frame_current(self) -> None:
        if not self._view.previewed_lesion:
            self.sketch.erase()
        current, grid = self._session.case.current, self._session.study.grid
        if current and current.has_contour and current.is_shown:
            camera = self.model.scene.camera
            middle = grid.to_index(current.mask.corners.mean(axis=0)) * grid.spacing
            camera.center = tuple(middle[list(self.model.dims.displayed)])
            camera.zoom = FILLED_SHARE * min(self.model.canvas.size) / current.measures.diameter_3d_mm
        else:
            self.fit()
