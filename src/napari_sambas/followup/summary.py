"""From a case to what the rules and the report need. Only what the reader confirmed has a size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_sambas.case.case import Case
from napari_sambas.case.record import Record, State
from napari_sambas.case.sites import organ_of_lesion
from napari_sambas.case.table import flags_of
from napari_sambas.core.axis import Axis, as_point
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Plane
from napari_sambas.core.measures import chords, measure
from napari_sambas.core.study import MR_CONTRASTS, Study
from napari_sambas.followup.enhancing import outlines_at, slices_of
from napari_sambas.followup.picture import picture_of
from napari_sambas.followup.visit import OTHER_MODEL, Basis, Entry, Measured, Picture, Summary
from napari_sambas.response.course import Course
from napari_sambas.response.criteria import CRITERIA, Criteria
from napari_sambas.response.organs import organ_of
from napari_sambas.response.sizes import GONE, PRESENT, TOO_SMALL, Size, Timepoint, Tracked

VERDICTS = {Basis.GONE: GONE, Basis.TOO_SMALL: TOO_SMALL}


def criteria_of(case: Case) -> Criteria:
    if case.visit.criteria is None:
        raise InputError("Choose the response criteria for the baseline first.")
    return CRITERIA[case.visit.criteria]


def summary_of(study: Study, case: Case, pictures: bool = False) -> Summary:
    """The earlier lesions, and the confirmed ones that are first seen here."""
    visit = case.visit
    own = [record for record in case.lesions if not record.is_draft and record.id not in visit.followed]
    firsts = [*visit.followed.values(), *(_first_entry(study, case, record) for record in own)]
    entries = [_entry(study, case, first) for first in firsts]
    if pictures:
        entries = [replace(entry, picture=_picture(study, case, entry)) for entry in entries]
    thickness = study.slice_thickness_mm
    gap_mm = max(0.0, round(float(study.grid.spacing.max()) - thickness, 2))
    date = visit.date or study.acquisition.date
    return Summary(date, thickness, tuple(entries), visit.doubts, gap_mm=gap_mm, image=image_of(study))


def image_of(study: Study) -> str:
    """Any other name than a known contrast's is the user's text, which may name the patient."""
    name = next(iter(study.images))
    return name if study.modality == "MR" and name in MR_CONTRASTS else study.modality


def course_of(criteria: Criteria, visits: Sequence[Summary]) -> Course:
    """A fragment has no place of its own in it: its size is added to its lesion's."""
    known = {entry.id for entry in visits[-1].entries}
    parents = {entry.id: entry.fragment_of for entry in visits[-1].entries if entry.fragment_of in known}
    lesions = {
        entry.id: Tracked(entry.name, organ_of(entry.organ), entry.target, entry.enhancing)
        for entry in visits[-1].entries
        if entry.id not in parents
    }
    timepoints = []
    for visit in visits:
        sizes = {entry.id: entry.size for entry in visit.entries if entry.id in lesions}
        for entry in visit.entries:
            if parent := parents.get(entry.id):
                whole = sizes.get(parent)
                sizes[parent] = whole + entry.size if whole and entry.size else None
        slice_mm = visit.slice_mm + (visit.gap_mm if criteria.is_rano else 0.0)
        timepoints.append(Timepoint(visit.date, sizes, slice_mm))
    return Course(criteria, lesions, timepoints)


def waiting(summary: Summary, case: Case) -> dict[str, str]:
    """The names of the lesions that do not count yet, by their ids."""
    names = {entry.id: entry.name for entry in summary.entries if entry.basis is Basis.OPEN}
    return names | {record.id: record.name for record in case.lesions if record.is_draft}


def needs_acceptance(case: Case, record: Record) -> bool:
    """RANO and Macdonald do not measure the contour as it is, so the reader confirms what they measure."""
    is_enhancing = case.visit.criteria is not None and criteria_of(case).enhancing
    return is_enhancing and record.state is State.CONTOUR and not case.visit.accepted(record)


def _first_entry(study: Study, case: Case, record: Record) -> Entry:
    note, organ = case.visit.note(record.id), organ_of_lesion(study, record)
    organ = note.organ if organ == "other" else organ
    own = (
        record.axes if record.state is State.AXIS else (accepted := _accepted(case, record)) and accepted.axes
    )
    lasting = (record.id, record.number, record.name, organ, note.target, note.fragment_of)
    return Entry(
        *lasting, enhancing=note.enhancing, plane=own[0].plane if own else case.visit.plane_of(record)
    )


def _accepted(case: Case, record: Record) -> Measured | None:
    accepted = case.visit.accepted(record)
    return accepted if accepted and criteria_of(case).enhancing else None


def _entry(study: Study, case: Case, first: Entry) -> Entry:
    note, record = case.visit.note(first.id), case.find(first.id)
    lasting = (first.id, first.number, first.name, first.organ, first.target, first.fragment_of)
    entry = Entry(*lasting, place=note.place, enhancing=first.enhancing, plane=first.plane)
    if record is None:
        return replace(entry, basis=note.verdict, size=VERDICTS.get(note.verdict))
    if record.is_draft:
        return entry
    basis, size = _size(case, record, first.plane)
    middle = record.mask.points(per_side=16).mean(axis=0) if record.has_contour else record.axes[0].midpoint
    return replace(
        entry,
        name=record.name,
        basis=basis,
        size=size and replace(size, progressed=note.progressed),
        place=as_point(middle),
        flags=(*flags_of(study, record), *_doubts(case, record, basis, first.plane)),
        versions=record.versions,
    )


def _doubts(case: Case, record: Record, basis: Basis, plane: Plane) -> list[str]:
    """Why the change since it was last measured may not be the lesion's own."""
    doubts = []
    if (doubt := case.visit.doubt(record.id, record)) not in ("", OTHER_MODEL):
        doubts.append(f"confirmed as proposed, with a doubt: {_clause(doubt)}")
    entries = (entry for visit in reversed(case.visit.earlier) for entry in visit.entries)
    before = next((entry for entry in entries if entry.id == record.id and entry.basis.is_measured), None)
    if before is None or not basis.is_measured:
        return doubts
    if basis is not before.basis:
        doubts.append(f"measured by its {basis}, and before by its {before.basis}")
    elif basis is Basis.DRAWN:
        if record.axes[0].plane != plane:
            doubts.append(f"drawn in the {record.axes[0].plane} plane, and first in the {plane}")
    elif (
        record.versions.product
        and before.versions.product
        and record.versions.models != before.versions.models
    ):
        doubts.append(_clause(OTHER_MODEL))
    if basis is not Basis.DRAWN and plane != record.mask.grid.plane:
        doubts.append(
            f"measured in the {plane} plane as at first, though this scan is {record.mask.grid.plane}"
        )
    return doubts


def _clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:-1]


def _size(case: Case, record: Record, plane: Plane) -> tuple[Basis, Size | None]:
    if record.state is State.AXIS:
        long, *short = (axis.length_mm for axis in record.drawn_axes)
        return Basis.DRAWN, Size(long, short[0] if short else None)
    if needs_acceptance(case, record):
        return Basis.OPEN, PRESENT if case.visit.earlier else None
    if accepted := _accepted(case, record):
        return accepted.basis, accepted.size
    measures = record.measures if plane == record.mask.grid.plane else measure(record.mask, plane)
    size = Size(
        measures.long_axis_mm, measures.short_axis_mm, measures.volume_ml, slices_of(record.mask, plane)
    )
    return Basis.CONTOUR, size


def _picture(study: Study, case: Case, entry: Entry) -> Picture | None:
    record, organ = case.find(entry.id), organ_of(entry.organ)
    if entry.place is None or entry.basis is Basis.OPEN:
        return None
    if record is None or entry.size == GONE:
        return picture_of(study, entry.place, organ=organ) if study.grid.contains(entry.place) else None
    if entry.basis is Basis.DRAWN:
        return picture_of(study, record.axes[0].midpoint, record.drawn_axes, organ=organ)
    if (accepted := _accepted(case, record)) and accepted.axes:
        places = [point for line in accepted.outlines for point in line]
        middle = (np.min(places, axis=0) + np.max(places, axis=0)) / 2
        return picture_of(study, middle, accepted.axes, accepted.outlines, organ)
    axes = [Axis.between(chord, entry.plane) for chord in chords(record.mask, entry.plane)]
    return picture_of(study, axes[0].midpoint, axes, outlines_at(record.mask, axes[0]), organ)
