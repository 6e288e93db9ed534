"""A record for a report without the viewer: the saved one, or one from masks that were made elsewhere."""

from __future__ import annotations

import datetime
import warnings
from dataclasses import replace
from pathlib import Path

from napari_sambas.case.notes import Basis
from napari_sambas.case.reading import Reading
from napari_sambas.case.saves.store import scan_key
from napari_sambas.core.errors import InputError, InputWarning
from napari_sambas.core.mask import Mask
from napari_sambas.core.study import Study
from napari_sambas.followup import steps
from napari_sambas.followup.comparison import compare
from napari_sambas.followup.record import PatientRecord, RecordedScan, Summary, Visit
from napari_sambas.followup.store import RecordStore
from napari_sambas.followup.summary import updated
from napari_sambas.followup.timeline import Timeline
from napari_sambas.followup.visits import with_new_scan
from napari_sambas.io.finding import StructureType
from napari_sambas.io.masks import Choice, EmptyMasksError, read_masks


def saved_record(study: Study, path: Path | None = None, reader: str | None = None) -> PatientRecord:
    """The record that holds the scan, or that the case at ``path`` belongs to. Nothing is written.

    A case that is in no record is a baseline under RECIST.
    """
    store, reading = RecordStore(study), Reading(study)
    if path is None and (records := store.records()):
        patient = _of_reader(store, records, reader)
        store.resume(reading, patient)
    else:
        case, found = store.read(path or _only_save(store))
        if found is None and case.notes.names:
            raise InputError(
                "This case is a follow-up, and its patient's record is not on this computer. "
                "Where it was read, use Case > Save a copy, which holds all visits."
            )
        reading.restore(case)
        patient = found or PatientRecord("recist", (Visit((RecordedScan(store.key),)),))
    return updated(patient, store.key, study, reading.case, Summary())


def _of_reader(store: RecordStore, records: list[PatientRecord], reader: str | None) -> PatientRecord:
    own = [each for each in records if reader is None or each.reader.casefold() == reader.strip().casefold()]
    if len(own) != 1:
        paths = {save.patient_record: save.path for save in reversed(store.saves())}
        listed = "".join(f"\n  {each.title}  {paths[each.id]}" for each in records)
        raise InputError(f"Choose one of this scan's records with --reader or --case:{listed}")
    return own[0]


def _only_save(store: RecordStore) -> Path:
    saves, problems = store.offers()
    for problem in problems:
        warnings.warn(f"The saved case {problem}", InputWarning, stacklevel=2)
    if not saves:
        raise InputError("This scan has no saved case. Read it in the viewer, or give --case or --masks.")
    if saves[1:]:
        listed = "".join(f"\n  {save.time.astimezone():%Y-%m-%d %H:%M}  {save.path}" for save in saves)
        raise InputError(f"This scan has several saved cases. Choose one with --case:{listed}")
    return saves[0].path


class MaskedRecord:
    """A record that grows by one scan and its finished masks at a time. It is not saved.

    Each mask is a confirmed contour, and is the earlier lesion that it overlaps after registration.
    """

    def __init__(self, criteria: str, absent_is_gone: bool = False, insist: bool = False) -> None:
        self.patient = PatientRecord(criteria, ())
        self._absent_is_gone, self._insist = absent_is_gone, insist
        self._readings: dict[str, Reading] = {}

    def add(
        self, study: Study, masks: Path, date: datetime.date | None = None, structures: Choice = None
    ) -> None:
        key, reading = scan_key(study), Reading(study)
        try:
            found = read_masks(masks, study, structures or "tumours")
            # What was asked for counts as a lesion, whatever the file calls it.
            reading.add_findings(replace(each, type=StructureType()) for each in found)
        except EmptyMasksError:
            if not self.patient.visits:  # Later, it is what a complete response looks like.
                raise
        is_other = any(study.same_patient_as(each.study) is False for each in self._readings.values())
        if is_other and not self._insist:
            raise InputError("This scan names another patient than the earlier one. --insist compares them.")
        scan = RecordedScan(key, Summary(date=study.acquisition.date), typed_date=date)
        self.patient = with_new_scan(self.patient, replace(scan, names_other_patient=is_other))
        if self.patient.visit_of(key) != len(self.patient.visits) - 1:
            raise InputError("The visits are out of order. Give the earliest scan first.")
        timeline = Timeline(self.patient)
        steps.follow(reading, timeline, key, compare(timeline, key, study, reading.case, self._readings))
        self._confirm(reading, timeline.criteria.enhancing)
        self.patient = updated(self.patient, key, study, reading.case, Summary())
        # Only the scans on which a lesion was last seen are needed again.
        seen = (each.last_seen(len(timeline.visits)) for each in Timeline(self.patient).lesions.values())
        needed = {key, *(entry.scan.key for entry in seen if entry)}
        self._readings[key] = reading
        self._readings = {name: self._readings[name] for name in needed}

    def _confirm(self, reading: Reading, is_solid: bool) -> None:
        for record in reading.case.lesions:
            if record.request.start is None:
                reading.delete(record.id)
            elif is_solid:
                steps.accept(
                    reading, record.id, steps.preview(reading, reading.case, record.id, Basis.CONTOUR)[1]
                )
            else:
                reading.confirm(lesion_id=record.id)
        grid = reading.study.grid
        for key, note in reading.case.notes.lesions.items():
            if reading.case.find(key) or not (note.place and grid.contains(note.place)):
                continue
            # Of lesions that merged, one counts as the whole mass and the others as gone.
            if self._absent_is_gone or any(
                Mask.at(grid, note.place) & each.mask for each in reading.case.lesions
            ):
                steps.mark(reading, key, Basis.GONE)
