"""The report's content. Its wording and layout are in page.html."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from napari_sambas.case.case import Case
from napari_sambas.case.record import colour_of
from napari_sambas.case.solving import versions
from napari_sambas.core.errors import InputError
from napari_sambas.core.study import Study
from napari_sambas.followup.report.plot import Plot, Series
from napari_sambas.followup.summary import course_of, criteria_of, summary_of, waiting
from napari_sambas.followup.visit import Entry, Summary
from napari_sambas.io.atomic import atomic_path, check_ending
from napari_sambas.response.category import IMAGING_ONLY, assess
from napari_sambas.response.course import Course

ENDINGS = (".html", ".htm")
FIELD_PER_LENGTH = 1.7
SMALLEST_FIELD_MM = 50.0


@dataclass(frozen=True)
class _Lesion:
    latest: Entry
    role: str
    entries: list[Entry | None]
    """One for each visit; None before it was first seen."""
    growth: list[str]
    burdens: list[float | None]
    """What it adds to the criteria's sum, or would as a target."""

    @property
    def colour(self) -> str:
        return colour_of(self.latest.number)

    @property
    def field_mm(self) -> float:
        """The side of all its pictures, so that they can be compared by eye."""
        lines = [
            line
            for each in self.entries
            if each and each.picture
            for line in (*each.picture.outlines, *each.picture.axes)
        ]
        reach = max((abs(value) for line in lines for point in line for value in point), default=0.0)
        return round(max(SMALLEST_FIELD_MM, 2 * FIELD_PER_LENGTH * reach), 1)


def write_report(study: Study, case: Case, path: str | Path, patient_details: bool = False) -> None:
    """The case with its earlier visits. Name, ID, birth date, sex and all dates need ``patient_details``."""
    check_ending(Path(path), ENDINGS, "a report")
    page = report_of(study, case, patient_details)
    with atomic_path(path, study.source.inputs) as draft:
        draft.write_text(page, encoding="utf-8")


def report_of(study: Study, case: Case, patient_details: bool = False) -> str:
    visits = [*case.visit.earlier, summary_of(study, case, pictures=True)]
    if not visits[-1].entries:
        raise InputError("There is no confirmed lesion to report.")
    course = course_of(criteria_of(case), visits)
    lesions = _lesions(course, visits)
    days = [course.days(0, at) for at in range(len(visits))]
    labels = [
        str(visit.date) if patient_details and visit.date else visit_name(at, days[at])
        for at, visit in enumerate(visits)
    ]
    times = range(len(visits)) if None in days else [day or 0 for day in days]
    pages = Environment(
        loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return pages.get_template("page.html").render(
        criteria=course.criteria,
        imaging_only=IMAGING_ONLY,
        patient=study.acquisition.patient if patient_details else None,
        visits=visits,
        labels=labels,
        results=[None, *assess(course, case.visit.radiotherapy_end)],
        sums=course.sums if course.targets else [None] * len(visits),
        lesions=lesions,
        waiting=list(waiting(visits[-1], case).values()),
        plot=Plot(labels, times, _series(course, lesions)),
        versions=versions(),
        contour_versions=list(
            dict.fromkeys(
                entry.versions for visit in visits for entry in visit.entries if entry.versions.product
            )
        ),
    )


def visit_name(at: int, day: int | None) -> str:
    return "Baseline" if at == 0 else f"Follow-up {at}" if day is None else f"Day {day}"


def _lesions(course: Course, visits: Sequence[Summary]) -> list[_Lesion]:
    by_id = [{entry.id: entry for entry in visit.entries} for visit in visits]
    lesions = []
    for key, latest in by_id[-1].items():
        is_whole = key in course.roles
        role = course.roles[key] if is_whole else f"fragment of {course.names([latest.fragment_of or ''])}"
        growth = [str(course.growth(key, at) or "") if is_whole else "" for at in range(len(visits))]
        burdens = [course.burden(key, at) for at in range(len(visits))]
        lesions.append(_Lesion(latest, role, [entries.get(key) for entries in by_id], growth, burdens))
    return lesions


def _series(course: Course, lesions: Sequence[_Lesion]) -> list[Series]:
    visits, criteria = range(len(course.visits)), course.criteria
    series = [
        Series(each.latest.name, each.colour, [course.burden(each.latest.id, at) for at in visits])
        for each in lesions
        if each.latest.id in (course.targets or course.lesions)
    ]
    if course.kinds:
        greys = zip(course.kinds.items(), ("#1b1f24", "#8c959f"), strict=True)
        return series + [Series(f"All {kind} targets", grey, its.sums) for (kind, its), grey in greys]
    if len(course.targets) > 1:
        series.append(Series("All targets", "#1b1f24", course.sums))
    if course.targets and len(visits) > 1:
        response = (1 - criteria.fall) * (course.sums[0] or 0.0)
        series.append(
            Series("Response at or below", "#1a7f4b", [None, *(response for _ in visits[1:])], True)
        )
        if not criteria.rises_by_lesion:
            nadirs = [course.nadir(at)[0] for at in visits[1:]]
            limits = [max((1 + criteria.rise) * nadir, nadir + criteria.sum_rise_mm) for nadir in nadirs]
            series.append(Series("Progression from", "#b42318", [None, *limits], True))
    return series
