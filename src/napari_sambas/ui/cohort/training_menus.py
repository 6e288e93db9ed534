"""Lesions out to a training set, and fine-tuned weights back in."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from qtpy.QtCore import QObject
from qtpy.QtWidgets import QFileDialog

from napari_sambas.case.case import Case
from napari_sambas.case.reading import Reading
from napari_sambas.case.solving import check_weights
from napari_sambas.core.errors import InputError
from napari_sambas.ui.cohort.review import BatchScan
from napari_sambas.ui.panels.footer import Footer
from napari_sambas.ui.state.session import Session


class TrainingMenus(QObject):
    weights: ClassVar[Path | None] = None
    """The choice holds for every scan, until the program ends."""

    def __init__(self, session: Session, footer: Footer) -> None:
        super().__init__(footer)
        self._session, self._footer = session, footer
        session.scan.reading.weights = self.weights
        self.add = footer.export_menu.addAction("Add to a training set…", self._add_to_set)
        menu = footer.case_menu.addMenu("Weights")
        assert menu
        self.shipped = menu.addAction("The shipped ones", lambda: self._use(None))
        self.tuned = menu.addAction("Fine-tuned ones…", self._choose)

    def _choose(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._footer, "A folder that sambas train wrote"):
            self._use(Path(folder))

    def _use(self, folder: Path | None) -> None:
        def step(reading: Reading) -> None:
            if folder:
                check_weights(folder)
            reading.weights = TrainingMenus.weights = folder

        name = f"The weights in {folder.name}" if folder else "The shipped weights"
        self._session.do(step, f"{name} serve the lesions drawn from now on.")

    def _add_to_set(self) -> None:
        folder = QFileDialog.getExistingDirectory(
            self._footer, "An empty folder, or a training set to add to"
        )
        scan, study = self._session.scan, self._session.study

        def write(case: Case) -> None:
            from napari_sambas.cohort.dataset import Dataset, has_confirmed

            if not has_confirmed(case):
                raise InputError("No lesion is confirmed. Confirm one before adding the scan to a set.")
            dataset = Dataset.at(Path(folder), list(study.images))
            dataset.add(study, case, scan.review.job.patient if isinstance(scan, BatchScan) else "")
            dataset.write_index()

        if folder:
            self._session.informed.emit(f"Writing to {Path(folder).name}…")
            self._session.export(write, f"Added this scan to {Path(folder).name}.")
