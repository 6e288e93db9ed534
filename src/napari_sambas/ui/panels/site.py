"""The modality and site, for the reader to overrule, and what the site adds to the measures."""

from __future__ import annotations

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QComboBox, QSizePolicy, QWidget

from napari_sambas.case.record import Record, State
from napari_sambas.case.sites import density_of_lesion, identified_site
from napari_sambas.case.windows import ct_window_of
from napari_sambas.core.site import SITES, Site, suggested_criteria
from napari_sambas.response.criteria import CRITERIA
from napari_sambas.segmentation.sites.identify import site_of
from napari_sambas.ui.panels.card import volume_text
from napari_sambas.ui.panels.widgets import label, row, stack
from napari_sambas.ui.room import Room

CHOICES: tuple[Site | None, ...] = (None, *SITES)


class SitePanel(QWidget):
    """It is about the selected lesion, or about the scan while none is selected."""

    def __init__(self, room: Room) -> None:
        super().__init__()
        self._room, self._study = room, room.scan.study
        self._site = room.scan.reading.site or site_of(self._study)
        self.sites = QComboBox()
        self.sites.addItems(["", *(site.capitalize() for site in SITES)])
        self.sites.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.sites.activated.connect(self._overrule)
        self.node = QCheckBox("Lymph node")
        self.node.setToolTip("A node gets the general method, and its short axis counts")
        self.node.clicked.connect(lambda is_node: room.session.do(lambda reading: reading.mark_node(is_node)))
        for each in (self.sites, self.node):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.details = label(wraps=True)
        stack(
            self, row(label(self._study.modality), self.sites, self.node, stretched=self.sites), self.details
        )
        room.session.changed.connect(self._refresh)
        self._refresh()

    def _overrule(self, index: int) -> None:
        self._room.session.do(lambda reading: reading.set_site(CHOICES[index]))

    def _refresh(self) -> None:
        record, reading = self._room.current, self._room.scan.reading
        found = identified_site(self._study, record) if record else site_of(self._study)
        chosen = record.site if record else reading.site
        self._follow(chosen or found)
        self.sites.setItemText(0, f"{found.capitalize()} (identified)")
        self.sites.setCurrentIndex(CHOICES.index(chosen))
        self.sites.setToolTip(
            f"The site of {'this lesion' if record else 'the scan'} chooses the window and the priors. "
            f"It suggests {CRITERIA[suggested_criteria(self._site)].title}."
        )
        self.node.setEnabled(record is not None)
        self.node.setChecked(bool(record and record.is_node))
        weights = [f"weights: {reading.weights.name}"] if reading.weights else []
        details = " · ".join([*(self._details_of(record) if record else []), *weights])
        self.details.setText(details[:1].upper() + details[1:])
        self.details.setVisible(bool(details))

    def _details_of(self, record: Record) -> list[str]:
        density, details = density_of_lesion(self._study, record), []
        if density.mean_hu is not None:
            details.append(f"mean {density.mean_hu:.0f} HU")
        if density.solid_ml is not None:
            solid = f"solid {volume_text(density.solid_ml)} mL, {density.solid_long_axis_mm:.1f} mm"
            details.append(solid if density.solid_ml else "no solid part")
        if record.is_node:
            lacks = record.state is State.AXIS and len(record.drawn_axes) < 2
            details.append("draw its short axis, which counts" if lacks else "the short axis counts")
        return details

    def _follow(self, site: Site) -> None:
        """The window changes with the site, unless the reader has chosen another."""
        images, earlier, self._site = self._room.images, self._site, site
        if self._study.modality == "CT" and site != earlier and images.preset == ct_window_of(earlier):
            images.use_preset(ct_window_of(site))
