"""The brain analysis: its progress, its maps on request, and the selected lesion's parts."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from qtpy.QtCore import QSize
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QProgressBar, QWidget

from napari_sambas.case.case import Case
from napari_sambas.case.table import export_parts, parts_of
from napari_sambas.core.maps import ENHANCING, NECROSIS, OEDEMA, Tissue
from napari_sambas.core.parts import Parts, Scheme, parts_volume
from napari_sambas.ui.panels.card import volume_text
from napari_sambas.ui.panels.footer import Footer
from napari_sambas.ui.panels.legend import Key, Legend, colours_of
from napari_sambas.ui.panels.widgets import button, check_only, label, row, stack
from napari_sambas.ui.room import Room
from napari_sambas.ui.state.analysis import Analysis
from napari_sambas.ui.state.desk import Wash
from napari_sambas.ui.workers.lane import Lane

TUMOUR_KEY: Key = {
    ENHANCING: ("Enhancing", "#ffd43b"),
    NECROSIS: ("Necrosis", "#ff5555"),
    OEDEMA: ("Oedema", "#2fb878"),
}
TISSUE_KEY: Key = {
    Tissue.CSF: ("CSF", "#4c8df0"),
    Tissue.GREY: ("Grey", "#b197fc"),
    Tissue.WHITE: ("White", "#e9d8a6"),
    Tissue.VESSEL: ("Vessel", "#ff5555"),
    Tissue.VENTRICLE: ("Ventricle", "#22d3ee"),
    Tissue.DISEASE: ("Disease", "#2fb878"),
}
SCHEMES: dict[Scheme, str] = {
    "2021": "Parts as BraTS labels 1, 2, 4",
    "2023": "Parts as BraTS labels 1, 2, 3",
}
MAPS = {
    "Parts": "Your lesions split into enhancing tumour, necrosis and oedema",
    "Tissues": "CSF, grey and white matter, vessels, ventricles and disease",
    "Findings": "All that the network found, also where nobody drew. It is never exported.",
}


class Brain(QWidget):
    def __init__(self, room: Room, footer: Footer) -> None:
        super().__init__()
        self._room, self._lane = room, Lane("parts")
        self.analysis = analysis = Analysis(room.session, room.desk)
        self._map = "Parts"
        self._parts: dict[str, Parts] = {}
        self._part_labels: np.ndarray | None = None
        self.status, self.volumes, self.legend = label(wraps=True), label(wraps=True), Legend()
        self.bar = QProgressBar()
        self.cancel = button("Cancel", "Stop the analysis", analysis.cancel)
        self.start = button("Analyse", "Start the analysis again", analysis.start)
        self.maps = {name: button(name, tip, partial(self._choose, name), True) for name, tip in MAPS.items()}
        self._running = row(self.bar, self.cancel, stretched=self.bar)
        self._results = QWidget()
        stack(self._results, row(*self.maps.values()), self.legend, self.volumes)
        stack(self, self._results, self.status, self._running, self.start).addStretch()
        self._exports = [
            footer.add_export(
                footer.export_menu, title, "parts.nii.gz", ".nii.gz", partial(self._export, scheme)
            )
            for scheme, title in SCHEMES.items()
        ]
        analysis.changed.connect(self._update)
        room.session.changed.connect(self._update)
        room.session.closed.connect(self._lane.forget)
        room.workers += [self._lane, analysis.lane]
        self._update()

    def sizeHint(self) -> QSize:
        # Its wrapped text would ask for more height than a small screen leaves to the tabs.
        return self.minimumSizeHint()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._update()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._room.desk.show_wash(self, None)

    def _export(self, scheme: Scheme, case: Case, path: Path) -> None:
        if maps := self.analysis.maps:
            export_parts(self._room.scan.study, case, maps, path, scheme)

    def _choose(self, name: str) -> None:
        self._map = name
        self._show()

    def _update(self) -> None:
        analysis, study, case = self.analysis, self._room.scan.study, self._room.session.case
        maps = analysis.maps
        self.status.setText(analysis.status)
        self.bar.setValue(round(100 * (analysis.share or 0)))
        self._running.setVisible(analysis.share is not None)
        self.start.setVisible(analysis.can_start)
        self._results.setVisible(maps is not None)
        for action in self._exports:
            action.setEnabled(maps is not None)
        self._lane.forget()
        if maps is None or not self.isVisible():
            return

        def split() -> tuple[dict[str, Parts], np.ndarray]:
            parts = parts_of(study, case, maps)
            return parts, parts_volume(study.grid, list(parts.values())).array

        self._parts, self._part_labels = {}, None
        self._lane.run(split, self._arrived)
        self._show()

    def _arrived(self, split: tuple[dict[str, Parts], np.ndarray]) -> None:
        self._parts, self._part_labels = split
        self._show()

    def _show(self) -> None:
        maps, record = self.analysis.maps, self._room.current
        if maps is None or not self.isVisible():
            return
        check_only(self.maps, self._map)
        values, key = {
            "Parts": (self._part_labels, TUMOUR_KEY),
            "Tissues": (maps.tissues.array, TISSUE_KEY),
            "Findings": (maps.labels.array, TUMOUR_KEY),
        }[self._map]
        whole = tuple(slice(0, side) for side in maps.labels.grid.shape)
        self._room.desk.show_wash(self, None if values is None else Wash(values, whole, colours_of(key)))
        self.legend.show_key(key)
        parts = self._parts.get(record.id) if record else None
        masks = (
            {"enhancing": parts.enhancing, "necrosis": parts.necrosis, "oedema": parts.oedema}
            if parts
            else {}
        )
        volumes = "\n".join(f"{name} {volume_text(mask.volume_ml)} mL" for name, mask in masks.items())
        self.volumes.setText(f"{record.name}:\n{volumes}" if record and parts else "")
