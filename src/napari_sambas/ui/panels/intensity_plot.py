"""The intensities of the lesion and of its surroundings, in one contrast."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

if TYPE_CHECKING:
    from napari_sambas.segmentation.explain import Explanation

LESION, BACKGROUND = "#2fb878", "#4c8df0"


class IntensityPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.explanation: Explanation | None = None
        self.setMinimumHeight(70)
        self.setToolTip("The intensities in the lesion and around it, in the contrast where they differ most")

    def show_explanation(self, explanation: Explanation | None) -> None:
        self.explanation = explanation
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if (shown := self.explanation) is None:
            return
        line, ink = self.fontMetrics().height(), self.palette().color(self.foregroundRole())
        base, top = self.height() - line - 2, line + 2
        across = np.linspace(2, self.width() - 2, len(shown.intensities))
        tallest = max(shown.lesion_density.max(), shown.background_density.max()) or 1
        curves = (
            ("Around it", shown.background_density, BACKGROUND, Qt.AlignmentFlag.AlignRight),
            ("In the lesion", shown.lesion_density, LESION, Qt.AlignmentFlag.AlignLeft),
        )
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for name, density, colour, side in curves:
                heights = base - (base - top) * density / tallest
                points = [(across[0], base), *zip(across, heights, strict=True), (across[-1], base)]
                painter.setPen(QPen(QColor(colour), 1.5))
                painter.setBrush(QColor(*QColor(colour).getRgb()[:3], 60))
                painter.drawPolygon(QPolygonF([QPointF(x, y) for x, y in points]))
                painter.drawText(QRectF(2, 0, self.width() - 4, line), side, name)
            painter.setPen(ink)
            scale = QRectF(2, base + 2, self.width() - 4, line)
            painter.drawText(scale, Qt.AlignmentFlag.AlignLeft, f"{shown.intensities[0]:.4g}")
            painter.drawText(scale, Qt.AlignmentFlag.AlignHCenter, shown.contrast)
            painter.drawText(scale, Qt.AlignmentFlag.AlignRight, f"{shown.intensities[-1]:.4g}")
