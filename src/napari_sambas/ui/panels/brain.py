"""The brain analysis: its progress, its maps on request, and the selected lesion's parts."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from qtpy.QtCore import QSize
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QMenu, QWidget

from napari_sambas.case.case import Case
from napari_sambas.case.table import export_parts, parts_of
from napari_sambas.core.maps import ENHANCING, NECROSIS, OEDEMA, Tissue
from napari_sambas.core.parts import Parts, Scheme, parts_volume
from napari_sambas.ui.panels.exports import add_export
from napari_sambas.ui.panels.legend import ColourKey, Legend, colours_of
from napari_sambas.ui.state.analysis import Analysis
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import Overlay, ViewState
from napari_sambas.ui.views.annotations import volume_text
from napari_sambas.ui.widgets import ProgressRow, Toggles, button, label, stack

TUMOUR_KEY: ColourKey = {
    ENHANCING: ("Enhancing", "#ffd43b"),
    NECROSIS: ("Necrosis", "#ff5555"),
    OEDEMA: ("Oedema", "#2fb878"),
}
TISSUE_KEY: ColourKey = {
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
    def __init__(self, session: Session, view: ViewState, export_menu: QMenu) -> None:
        super().__init__()
        self._session, self._view, self._worker = session, view, session.workers.new("parts")
        self.analysis = analysis = Analysis(session, view)
        self._map = "Parts"
        self._parts: dict[str, Parts] = {}
        self._part_labels: np.ndarray | None = None
        self.status, self.volumes, self.legend = label(wraps=True), label(wraps=True), Legend()
        self.progress = ProgressRow("Analysing", analysis.cancel)
        self.start = button("Analyse", "Start the analysis again", analysis.start)
        self.maps = Toggles({name: (name, tip) for name, tip in MAPS.items()}, self._choose)
        self._results = QWidget()
        stack(self._results, self.maps, self.legend, self.volumes)
        stack(self, self._results, self.status, self.progress, self.start).addStretch()
        self._exports = [
            add_export(export_menu, session, title, "parts.nii.gz", partial(self._export, scheme))
            for scheme, title in SCHEMES.items()
        ]
        analysis.changed.connect(self._update)
        session.changed.connect(self._update)
        self._update()

    def sizeHint(self) -> QSize:
        # Its wrapped text would ask for more height than a small screen leaves to the tabs.
        return self.minimumSizeHint()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._update()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._view.show_overlay(self, None)

    def _export(self, scheme: Scheme, case: Case, path: Path) -> None:
        if maps := self.analysis.maps:
            export_parts(self._session.study, case, maps, path, scheme)

    def _choose(self, name: str) -> None:
        self._map = name
        self._show()

    def _update(self) -> None:
        analysis, study, case = self.analysis, self._session.study, self._session.case
        maps = analysis.maps
        self.status.setText(analysis.status)
        self.progress.show_progress(analysis.worker.progress)
        self.start.setVisible(analysis.can_start)
        self._results.setVisible(maps is not None)
        for action in self._exports:
            action.setEnabled(maps is not None)
        self._worker.cancel()
        if maps is None or not self.isVisible():
            return

        def split() -> tuple[dict[str, Parts], np.ndarray]:
            parts = parts_of(study, case, maps)
            return parts, parts_volume(study.grid, list(parts.values())).array

        self._parts, self._part_labels = {}, None
        self._worker.run(split, self._arrived)
        self._show()

    def _arrived(self, split: tuple[dict[str, Parts], np.ndarray]) -> None:
        self._parts, self._part_labels = split
        self._show()

    def _show(self) -> None:
        maps, record = self.analysis.maps, self._session.case.current
        if maps is None or not self.isVisible():
            return
        self.maps.select(self._map)
        values, key = {
            "Parts": (self._part_labels, TUMOUR_KEY),
            "Tissues": (maps.tissues.array, TISSUE_KEY),
            "Findings": (maps.labels.array, TUMOUR_KEY),
        }[self._map]
        whole = tuple(slice(0, side) for side in maps.labels.grid.shape)
        self._view.show_overlay(self, None if values is None else Overlay(values, whole, colours_of(key)))
        self.legend.show_key(key)
        parts = self._parts.get(record.id) if record else None
        masks = {name: getattr(parts, name) for name in ("enhancing", "necrosis", "oedema") if parts}
        volumes = "\n".join(f"{name} {volume_text(mask.volume_ml)} mL" for name, mask in masks.items())
        self.volumes.setText(f"{record.name}:\n{volumes}" if record and parts else "")
