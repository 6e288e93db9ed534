"""The Why? tab: the regions, likelihoods and probability behind the selected lesion."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QWidget

from napari_sambas.case.solving import request_of
from napari_sambas.core.request import Request
from napari_sambas.core.study import Study
from napari_sambas.ui.panels.legend import Key, Legend, colours_of
from napari_sambas.ui.panels.likelihood_plot import BACKGROUND, LESION, LikelihoodPlot
from napari_sambas.ui.panels.widgets import button, check_only, row, stack
from napari_sambas.ui.room import Room
from napari_sambas.ui.state.desk import Wash
from napari_sambas.ui.workers.lane import Lane

if TYPE_CHECKING:
    from napari_sambas.segmentation.explain import Explanation

REGION_COLOURS = {
    "Inclusion": LESION,
    "Containment": "#f2d14c",
    "Background": BACKGROUND,
    "Avoidance": "#ff5555",
}
PROBABILITY_KEY: Key = {0: ("10%", "#4c6ef5"), 1: ("50%", "#e64980"), 2: ("100% lesion", "#ffe066")}
_RAMP = np.array([[76, 110, 245, 0], [76, 110, 245, 120], [230, 73, 128, 170], [255, 224, 102, 120]])
PROBABILITY_COLOURS = {
    value: tuple(int(np.interp(value / 255, (0.02, 0.1, 0.5, 1), channel)) for channel in _RAMP.T)
    for value in range(256)
}
MAPS = {
    "Regions": "The four regions from which the classifier learns and takes its prior",
    "Probability": "How likely each voxel is to be lesion",
}

Explained = tuple["Explanation", dict[str, tuple[Wash, Key]]]


def _explained(study: Study, request: Request) -> Explained:
    from napari_sambas.segmentation.explain import REGION_NAMES, explain

    found = explain(study, request)
    key = {value: (name, REGION_COLOURS[name]) for value, name in REGION_NAMES.items()}
    probability = (255 * found.probability.array).astype(np.uint8)
    return found, {
        "Regions": (Wash(found.regions.array, found.box, colours_of(key)), key),
        "Probability": (Wash(probability, found.box, PROBABILITY_COLOURS), PROBABILITY_KEY),
    }


class Why(QWidget):
    """It works only while it is in view, or when asked for the least certain place."""

    def __init__(self, room: Room) -> None:
        super().__init__()
        self._room, self._lane = room, Lane("explain")
        self._request: Request | None = None
        self._explained: Explained | None = None
        self._map, self._jumps = next(iter(MAPS)), False
        self.maps = {name: button(name, tip, partial(self._choose, name), True) for name, tip in MAPS.items()}
        self.jump = button("Least certain", "Go to where a stroke helps most (U)", self.go_to_least_certain)
        self.legend, self.plot = Legend(), LikelihoodPlot()
        stack(self, row(*self.maps.values(), self.jump), self.legend, self.plot, stretched=self.plot)
        room.session.changed.connect(self._update)
        room.session.closed.connect(self._lane.forget)
        room.workers.append(self._lane)

    def go_to_least_certain(self) -> None:
        self._jumps = True
        if not self._room.session.is_busy:
            self._update()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._update()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._room.desk.show_wash(self, None)

    def _choose(self, name: str) -> None:
        self._map = name
        self._show()

    def _update(self) -> None:
        record = self._room.current
        request = request_of(record) if record and record.has_contour else None
        if request is None and self._jumps:
            self._jumps = False
            self._room.tell("Select a lesion with a contour first.")
        if not (self.isVisible() or self._jumps):
            return
        if request != self._request:
            self._request, self._explained = request, None
            self._lane.forget()
            if request:
                self._lane.run(partial(_explained, self._room.scan.study, request), self._arrived)
        self._show()

    def _arrived(self, explained: Explained) -> None:
        self._explained = explained
        self._update()

    def _show(self) -> None:
        check_only(self.maps, self._map)
        explanation, maps = self._explained or (None, {})
        wash, key = maps.get(self._map, (None, {}))
        self.plot.show_explanation(explanation)
        self.legend.show_key(key)
        if explanation is None:
            self.legend.setText("Working…" if self._request else "Select a lesion with a contour.")
        self._room.desk.show_wash(self, wash if self.isVisible() else None)
        if explanation and self._jumps:
            self._jumps = False
            self._room.point_out(np.array(explanation.least_certain_point))
            self._room.tell("Least certain here. A adds, E erases.")
