"""A patient's record by lesion, with its categories. None of it is saved, so every edit reaches all of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from napari_sambas.case.notes import Basis, Intent, Statement
from napari_sambas.case.record import colour_of
from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Plane
from napari_sambas.followup.record import Measurement, PatientRecord, RecordedScan, Sighting
from napari_sambas.response.assessment import Assessment
from napari_sambas.response.baseline import Role
from napari_sambas.response.category import assess
from napari_sambas.response.course import Course
from napari_sambas.response.criteria import CRITERIA
from napari_sambas.response.organs import organ_of
from napari_sambas.response.sizes import PRESENT, Timepoint, Tracked

OTHER_MODEL = "another model made its earlier contour, so its size may differ without any change"
OTHER_PATIENT = "This scan names another patient than the others, and the reader added it anyway."
TARGETS = {Intent.TARGET: True, Intent.NON_TARGET: False}


@dataclass(frozen=True)
class Entry:
    """A lesion at one visit: on the scan that says most about it, and as the criteria measure it."""

    scan: RecordedScan
    sighting: Sighting
    measurement: Measurement
    needs_acceptance: bool = False
    """RANO and Macdonald do not measure the contour as it is, so the reader confirms what they measure."""
    flags: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.measurement.basis is Basis.OPEN

    def belongs_on(self, key: str) -> bool:
        """False if another of the visit's scans shows the lesion."""
        is_anywhere = self.sighting.is_drawn or self.sighting.counts or self.sighting.plain.place
        return self.scan.key == key or not is_anywhere

    @property
    def unchecked(self) -> list[str]:
        return [flag for flag in self.flags if flag not in self.sighting.checked]


@dataclass(frozen=True)
class FollowedLesion:
    """A lesion over all visits."""

    id: str
    number: int
    name: str
    site: str
    organ: str
    intent: Intent
    enhancing: bool
    fragment_of: str
    plane: Plane
    is_confirmed: bool
    """False for a draft that no visit has relied on yet."""
    is_withdrawn: bool
    """It was deleted where it was first seen, after a later visit had followed it. That makes it benign."""
    entries: dict[int, Entry]
    """By visit, from the one where it was first seen."""

    @property
    def first(self) -> int:
        return min(self.entries)

    @property
    def colour(self) -> str:
        return colour_of(self.number)

    @property
    def is_benign(self) -> bool:
        return self.is_withdrawn or self.intent is Intent.BENIGN

    def last_seen(self, before: int) -> Entry | None:
        """Its latest confirmed entry with a place, at the visits before that one.

        One that only says "present" comes last, as a place that is handed on from scan to scan drifts.
        """
        seen = (each for at, each in reversed(self.entries.items()) if at < before and each.sighting.counts)
        placed = (each for each in seen if each.sighting.plain.place)
        return min(placed, key=lambda each: each.sighting.plain.basis is Basis.PRESENT, default=None)


class Timeline:
    """Visits are given by their position; 0 is the baseline."""

    def __init__(self, patient: PatientRecord) -> None:
        self.patient, self.visits, self.criteria = patient, patient.visits, CRITERIA[patient.criteria]
        keys = dict.fromkeys(key for scan in patient.scans.values() for key in scan.summary.sightings)
        found = sorted(filter(None, map(self._lesion, keys)), key=lambda each: each.number)
        self.lesions = {each.id: each for each in found}
        self.course: Course | None = None
        self.results: list[Assessment | None] = [None] * len(self.visits)
        self.problem = ""
        """Why there is no course, as when a lesion that was made a target cannot be one."""
        try:
            self.course = self._course()
        except InputError as error:
            self.problem = str(error)
        else:
            self.results = [None, *assess(self.course, patient.radiotherapy_end)]

    def checked_course(self) -> Course:
        """The course, for what is written out."""
        if self.course is None:
            raise InputError(self.problem)
        if not self.course.lesions:
            raise InputError("There is no confirmed lesion to report.")
        return self.course

    def label(self, at: int, with_date: bool = False) -> str:
        """Without the date, a visit is named by its days from the baseline."""
        first, date = self.visits[0].date, self.visits[at].date
        if with_date and date:
            return str(date)
        return (
            visit_name(at) if not (at and first and date and date > first) else f"Day {(date - first).days}"
        )

    def followed(self, at: int) -> dict[str, FollowedLesion]:
        """The lesions that the visit has to account for."""
        return {
            key: each for key, each in self.lesions.items() if each.last_seen(at) and not each.is_withdrawn
        }

    def waiting(self, at: int) -> dict[str, FollowedLesion]:
        """The lesions that do not count at the visit yet."""
        return {
            key: each
            for key, each in self.lesions.items()
            if at in each.entries and each.entries[at].is_open and not each.is_benign
        }

    def waiting_on(self, key: str) -> list[str]:
        """The ids of the waiting lesions that are to be assessed on this scan."""
        at = self.patient.visit_of(key)
        return [each.id for each in self.waiting(at).values() if each.entries[at].belongs_on(key)]

    def role(self, key: str) -> str:
        """Empty while it cannot be told."""
        lesion = self.lesions[key]
        if lesion.is_benign:
            return Role.BENIGN
        if parent := self._parent(lesion):
            return f"fragment of {self.lesions[parent].name}"
        if self.course and key in self.course.roles:
            return self.course.roles[key]
        return Role.NEW if lesion.first else ""

    def doubts(self, scan: RecordedScan) -> tuple[str, ...]:
        """Of the whole scan. All criteria ask for the same technique at each visit."""
        doubts = [*scan.summary.doubts, *[OTHER_PATIENT] * scan.names_other_patient]
        at, now = self.patient.visit_of(scan.key), scan.summary.technique
        before = [each.summary.technique for each in self.visits[at - 1].scans] if at else []
        if before and not any(_may_be_same(each, now) for each in before):
            doubts.append(
                f"The earlier scan is {before[0]} and this one {now}, so sizes may differ without any change."
            )
        return tuple(doubts)

    def _lesion(self, key: str) -> FollowedLesion | None:
        seen = [
            [(scan, scan.summary.sightings[key]) for scan in visit.scans if key in scan.summary.sightings]
            for visit in self.visits
        ]
        real = [(at, one) for at, own in enumerate(seen) for _, one in own if one.is_drawn or one.counts]
        if not real:
            return None
        (first, earliest), sightings = real[0], [one for own in seen for _, one in own]
        is_withdrawn = any(
            earliest.origin in (own, *its.former_keys) for own, its in self.patient.scans.items()
        )
        counts = any(one.counts for one in sightings)
        if is_withdrawn and not counts:
            return None
        said = _latest([statement for one in sightings for statement in one.said])
        site, intent = said.site or "other", said.intent or Intent.BY_SIZE
        enhancing = said.enhancing is not False
        entries: dict[int, Entry] = {}
        for at in range(first, len(seen)):
            blank = self.visits[at].scans[0], Sighting(earliest.number)
            scan, sighting = max(seen[at], key=lambda pair: _weight(pair[1]), default=blank)
            entry = self._entry(scan, sighting, at, intent, enhancing)
            entries[at] = replace(entry, flags=(*sighting.flags, *_changes_of_method(entry, entries)))
        return FollowedLesion(
            key,
            earliest.number,
            said.name or f"Lesion {earliest.number}",
            site,
            said.organ or "" if site == "other" else site,
            intent,
            enhancing,
            said.fragment_of or "",
            earliest.plane,
            counts or any(one.origin for one in sightings),
            is_withdrawn,
            entries,
        )

    def _entry(self, scan: RecordedScan, seen: Sighting, at: int, intent: Intent, enhancing: bool) -> Entry:
        plain, solid = seen.plain, seen.solid
        if not (self.criteria.enhancing and plain.basis is Basis.CONTOUR and plain.size):
            return Entry(scan, seen, _rounded(plain))
        if solid and (enhancing or solid.basis is Basis.CONTOUR):
            return Entry(scan, seen, _rounded(solid))
        present = replace(plain.size, long_mm=None, short_mm=None, volume_ml=None, slices=None)
        if intent in (Intent.NON_TARGET, Intent.BENIGN):
            return Entry(scan, seen, replace(plain, basis=Basis.PRESENT, size=present))
        return Entry(scan, seen, Measurement(size=PRESENT if at else None, place=plain.place), True)

    def _parent(self, lesion: FollowedLesion) -> str | None:
        """The whole lesion that it is a fragment of, also by way of another fragment."""
        parent = self.lesions.get(lesion.fragment_of)
        if parent and parent.is_confirmed and parent.first < lesion.first and not lesion.is_benign:
            return self._parent(parent) or parent.id
        return None

    def _course(self) -> Course:
        """A fragment has no place of its own in it: its size is added to its lesion's."""
        confirmed = [each for each in self.lesions.values() if each.is_confirmed]
        whole = [each for each in confirmed if not self._parent(each)]
        timepoints = []
        for at, visit in enumerate(self.visits):
            entries = {each.id: each.entries[at] for each in whole if at in each.entries}
            sizes = {key: entry.measurement.size for key, entry in entries.items()}
            for each in confirmed:
                if (parent := self._parent(each)) in sizes and at in each.entries:
                    main, part = sizes[parent], each.entries[at].measurement.size
                    sizes[parent] = main + part if main and part else None
            dates = {key: date for key, entry in entries.items() if sizes[key] and (date := entry.scan.date)}
            slices = {key: self._slice_mm(entry.scan) for key, entry in entries.items()}
            timepoints.append(
                Timepoint(visit.date, sizes, max(map(self._slice_mm, visit.scans)), dates, slices)
            )
        lesions = {
            each.id: Tracked(
                each.name, organ_of(each.organ), TARGETS.get(each.intent), each.enhancing, each.is_benign
            )
            for each in whole
        }
        return Course(self.criteria, lesions, timepoints)

    def _slice_mm(self, scan: RecordedScan) -> float:
        return scan.summary.slice_mm + (scan.summary.gap_mm if self.criteria.is_rano else 0.0)


def visit_name(at: int) -> str:
    return f"Follow-up {at}" if at else "Baseline"


def _latest(statements: Sequence[Statement]) -> Statement:
    fields: dict[str, Any] = {}
    for statement in sorted(statements, key=lambda each: each.at):
        fields |= {name: value for name, value in vars(statement).items() if value is not None}
    return Statement(**fields)


def _weight(sighting: Sighting) -> tuple[bool, ...]:
    """Among a visit's scans, a measurement says more than a verdict, a draft or an expected place."""
    return sighting.plain.basis.is_measured, sighting.counts, sighting.is_drawn, bool(sighting.plain.place)


def _rounded(measurement: Measurement) -> Measurement:
    """Sizes count as they are shown, so that anyone can check the sums."""
    if not (measurement.basis.is_measured and (size := measurement.size)):
        return measurement
    long_mm, short_mm = (each and round(each, 1) for each in (size.long_mm, size.short_mm))
    rounded = replace(
        size, long_mm=long_mm, short_mm=short_mm, volume_ml=size.volume_ml and round(size.volume_ml, 3)
    )
    return replace(measurement, size=rounded)


def _changes_of_method(entry: Entry, earlier: dict[int, Entry]) -> list[str]:
    """Why the change since it was last measured may not be the lesion's own."""
    before = next((each for each in reversed(earlier.values()) if each.measurement.basis.is_measured), None)
    now = entry.measurement.basis
    if before is None or not now.is_measured or (now.is_line and before.measurement.basis.is_line):
        return []
    if now is not before.measurement.basis:
        return [f"measured by its {now}, and before by its {before.measurement.basis}"]
    ours, theirs = entry.sighting.versions, before.sighting.versions
    return [OTHER_MODEL] if ours.product and theirs.product and ours.models != theirs.models else []


def _may_be_same(one: str, other: str) -> bool:
    """An MR of unknown contrast may be any."""
    return one == other or "" in (one, other) or ("MR" in (one, other) and not {one, other} & {"CT", "PET"})
