"""Names for the colours of an overlay."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QLabel

ColourKey = Mapping[int, tuple[str, str]]
"""Each value's name and colour."""

OVERLAY_ALPHA = 110


def colours_of(key: ColourKey) -> dict[int, tuple[int, ...]]:
    return {value: (*QColor(colour).getRgb()[:3], OVERLAY_ALPHA) for value, (_, colour) in key.items()}


class Legend(QLabel):
    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)

    def show_key(self, key: ColourKey) -> None:
        entries = (
            f'<span style="color: {colour}">■</span>&nbsp;{escape(name).replace(" ", "&nbsp;")}'
            for name, colour in key.values()
        )
        self.setText("&nbsp; ".join(entries))
