"""The modality and site, for the reader to overrule, and what the site adds to the measures."""

from __future__ import annotations

from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QCheckBox, QSizePolicy, QWidget

from napari_sambas.case.record import Record
from napari_sambas.case.sites import identified_site
from napari_sambas.case.windows import ct_window_of
from napari_sambas.core.site import SITES, Site, suggested_criteria
from napari_sambas.core.study import MODALITIES
from napari_sambas.response.criteria import CRITERIA
from napari_sambas.segmentation.sites.identify import site_of
from napari_sambas.ui.state.foreign import ForeignScan
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.views.annotations import volume_text
from napari_sambas.ui.views.images import Images
from napari_sambas.ui.widgets import combo, label, row, show_choices, stack

UPTAKE = {"suv_max": ("SUVmax", ""), "suv_peak": ("peak", ""), "suv_mean": ("mean", ""), "tlg": ("TLG", " g")}


class SitePanel(QWidget):
    """For the selected lesion, or for the scan while none is selected."""

    modality_chosen = Signal(str)

    def __init__(self, session: Session, images: Images) -> None:
        super().__init__()
        self._session, self._images, self._study = session, images, session.study
        self._site = session.scan.reading.site or site_of(self._study)
        self.modality = combo("The modality, which decides the window and the priors", self._choose_modality)
        self.modality.native.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        self.modality.enabled = bool(session.scan.address) or isinstance(session.scan, ForeignScan)
        self.sites = combo("", lambda site: session.do(lambda reading: reading.set_site(site or None)))
        self.node = QCheckBox("Lymph node")
        self.node.setToolTip("A node gets the general method, and its short axis counts")
        self.node.clicked.connect(lambda is_node: session.do(lambda reading: reading.mark_node(is_node)))
        self.node.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.details = label(wraps=True)
        choices = row(self.modality.native, self.sites.native, self.node, stretched=self.sites.native)
        stack(self, choices, self.details)
        self._show_modality()
        session.changed.connect(self._refresh)
        self._refresh()

    def _show_modality(self) -> None:
        show_choices(self.modality, ((name, name) for name in MODALITIES), self._study.modality)

    def _choose_modality(self, modality: str) -> None:
        # The scan is opened again, with new panels. If that fails, this list must still be right.
        self._show_modality()
        self.modality_chosen.emit(modality)

    def _refresh(self) -> None:
        record, reading = self._session.case.current, self._session.scan.reading
        found = identified_site(self._study, record) if record else site_of(self._study)
        chosen = record.request.site if record else reading.site
        self._follow(chosen or found)
        sites = [(f"{found.capitalize()} (auto)", ""), *((site.capitalize(), site) for site in SITES)]
        show_choices(self.sites, sites, chosen or "")
        self.sites.tooltip = (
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
        values: dict[str, Any] = self._session.scan.row(record)
        details = []
        if values["mean_hu"] is not None:
            details.append(f"mean {values['mean_hu']:.0f} HU")
        if values["solid_ml"] is not None:
            solid = f"solid {volume_text(values['solid_ml'])} mL, {values['solid_long_axis_mm']:.1f} mm"
            details.append(solid if values["solid_ml"] else "no solid part")
        uptake = ((name, values.get(column), unit) for column, (name, unit) in UPTAKE.items())
        details += [f"{name} {value:.1f}{unit}" for name, value, unit in uptake if value is not None]
        if record.is_node:
            is_one_line = record.diameters[0] is None
            details.append("its one line is its short axis" if is_one_line else "the short axis counts")
        return details

    def _follow(self, site: Site) -> None:
        """The window changes with the site, unless the reader has chosen another."""
        images, earlier, self._site = self._images, self._site, site
        if self._study.modality == "CT" and site != earlier and images.preset == ct_window_of(earlier):
            images.use_preset(ct_window_of(site))
