"""The dragged lesion in the 3D view, as a picture. For each new mesh napari would rebuild its shaders."""

from __future__ import annotations

import numpy as np
from napari.components import ViewerModel
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget
from scipy import ndimage

from napari_sambas.case.record import Record
from napari_sambas.ui.state.session import Session

CELLS = 36
"""Along each side of the cube that is looked through."""
MARGIN_CELLS = 2
PIXELS_PER_CELL = 3
LIGHT = np.array([-1, -1, 1]) / np.sqrt(3)
"""Away, down and right, as napari lights a surface."""
AMBIENT = 0.25


class Sketch(QWidget):
    def __init__(self, session: Session, model: ViewerModel, canvas: QWidget, filled_share: float) -> None:
        """The lesion's diameter takes ``filled_share`` of the canvas."""
        super().__init__(canvas)
        self._model, self._canvas = model, canvas
        self._share = filled_share * CELLS / (CELLS - 2 * MARGIN_CELLS)
        self._worker = session.workers.new("sketch")
        self._picture = QImage()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.lower()
        self.hide()
        session.cleanup.callback(self.deleteLater)
        session.cleanup.callback(self.hide)

    def draw(self, record: Record) -> None:
        camera, directions = self._model.scene.camera, np.zeros((3, 3))
        away, up = np.array(camera.view_direction), np.array(camera.up_direction)
        directions[list(self._model.dims.displayed)] = np.transpose([away, -up, np.cross(away, up)])
        self._worker.start(lambda _: _shaded(record, directions), self._show)

    def erase(self) -> None:
        self._worker.cancel()
        self.hide()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        side = self._share * min(self.width(), self.height())
        place = QRectF((self.width() - side) / 2, (self.height() - side) / 2, side, side)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(place, self._picture)

    def _show(self, picture: QImage) -> None:
        self._picture = picture
        self.resize(self._canvas.size())
        self.show()
        self.update()


def _shaded(record: Record, directions: np.ndarray) -> QImage:
    """The columns of ``directions`` point away, down and right. Its rows are the scan's array axes."""
    mask, cell_mm = record.mask, record.measures.diameter_3d_mm / (CELLS - 2 * MARGIN_CELLS)
    steps = directions * cell_mm / mask.grid.spacing[:, None]
    first = (np.array(mask.voxels.shape) - 1) / 2 - steps.sum(axis=1) * (CELLS - 1) / 2
    cube = ndimage.affine_transform(
        mask.voxels.view(np.uint8), steps, first, (CELLS,) * 3, np.float32, order=1, mode="grid-constant"
    )
    # The blur gives depths between the cells.
    hidden = np.maximum.accumulate(ndimage.gaussian_filter(cube, 1.0, radius=2))
    depth = np.sum(1 - hidden / np.maximum(hidden[-1], 1e-6), axis=0)
    slopes = np.gradient(depth)
    normals = np.dstack([-np.ones_like(depth), *slopes])
    lit = (normals @ LIGHT / np.linalg.norm(normals, axis=2)).clip(0, 1)
    light, cover = (
        ndimage.zoom(each, PIXELS_PER_CELL, order=1, mode="nearest", grid_mode=True)
        for each in (AMBIENT + (1 - AMBIENT) * lit, hidden[-1] / max(hidden.max(), 1e-6))
    )
    light *= (PIXELS_PER_CELL * (2 * cover - 1) + 0.5).clip(0, 1)
    rgb = (light[..., None] * QColor(record.colour).getRgb()[:3]).astype(np.uint8)
    return QImage(rgb.tobytes(), len(rgb), len(rgb), 3 * len(rgb), QImage.Format.Format_RGB888).copy()
