"""The ways to progressive disease. Each gives its reason, or None."""

from __future__ import annotations

from napari_sambas.response.baseline import Role
from napari_sambas.response.course import Course
from napari_sambas.response.sizes import PRESENT, reaches

SMALL_LESION_RISE_MM = 5.0


def change(value: float, reference: float, name: str) -> str:
    """Such as '30.0% below baseline'."""
    if value == reference:
        return f"equal to {name}"
    if not reference:
        return f"up from nothing at {name}"
    return f"{abs(value / reference - 1):.1%} {'above' if value > reference else 'below'} {name}"


def rises_enough(course: Course, value: float, smallest: float) -> bool:
    return value > smallest and reaches(value, (1 + course.criteria.rise) * smallest)


def new_lesion(course: Course, at: int) -> str | None:
    """A new lesion goes on counting until it is seen to be gone."""
    criteria, found = course.criteria, []
    for key in course.with_role(Role.NEW, Role.NORMAL):
        lesion, sizes = course.lesions[key], course.sizes_until(key, at)
        counts = sizes and criteria.is_disease(lesion, sizes[-1])
        if counts and criteria.is_rano:
            counts = sizes[-1] != PRESENT and criteria.measurable(
                lesion, sizes[-1], course.visits[at].slice_mm
            )
        if counts:
            found.append(key)
    kind = "new and measurable" if criteria.is_rano else "new"
    return f"{course.names(found)} {'are' if found[1:] else 'is'} {kind}" if found else None


def unequivocal(course: Course, at: int) -> str | None:
    others = (key for key in course.lesions if key not in course.targets)
    found = [key for key in others if (size := course.size(key, at)) and size.progressed]
    return f"the reader judged the progression of {course.names(found)} unequivocal" if found else None


def small_lesion_grown(course: Course, at: int) -> str | None:
    for key in course.with_role(Role.NON_MEASURABLE) if course.criteria.is_rano else ():
        sizes = course.sizes_until(key, at)
        pairs = [(s.long_mm, s.short_mm) for s in sizes if s.long_mm is not None and s.short_mm is not None]
        if not pairs or not course.criteria.measurable(
            course.lesions[key], sizes[-1], course.visits[at].slice_mm
        ):
            continue
        smallest = min(pairs, key=lambda pair: pair[0] * pair[1])
        if all(
            reaches(now - then, SMALL_LESION_RISE_MM) for now, then in zip(pairs[-1], smallest, strict=True)
        ):
            return f"{course.names([key])} grew by at least 5 x 5 mm and is now measurable"
    return None


def grown_alone(course: Course, key: str, at: int) -> bool:
    """Whether the lesion would meet the thresholds if it were the only target."""
    now, smallest, criteria = course.burden(key, at), course.smallest_before(key, at), course.criteria
    if now is None or smallest is None:
        return False
    least = max(criteria.sum_rise_mm, criteria.lesion_rise_mm)
    return rises_enough(course, now, smallest) and reaches(now - smallest, least)


def one_target_grown(course: Course, at: int) -> str | None:
    for key in course.targets if course.criteria.rises_by_lesion else ():
        if grown_alone(course, key, at):
            now, smallest = course.burden(key, at) or 0.0, course.smallest_before(key, at) or 0.0
            size = course.criteria.amount(now)
            return f"{course.names([key])} is {size}, {change(now, smallest, 'its smallest')}"
    return None


def sum_grown(course: Course, at: int) -> str | None:
    """Targets that were not measured count as nothing here, so the rest can prove progression."""
    criteria = course.criteria
    if criteria.rises_by_lesion or course.with_role(Role.UNKNOWN):
        return None
    nadir, _ = course.nadir(at)
    total = sum(course.burden(key, at) or 0.0 for key in course.targets)
    if not rises_enough(course, total, nadir) or shortfall(course, at):
        return None
    without = ", even without the targets that were not measured" if course.sums[at] is None else ""
    reference = f"the nadir of {criteria.amount(nadir)}"
    return f"the {criteria.quantity} is {criteria.amount(total)}, {change(total, nadir, reference)}{without}"


def shortfall(course: Course, at: int) -> str | None:
    """The absolute rise that progression needs besides the relative one, if it is missing."""
    criteria, (_, nadir_at) = course.criteria, course.nadir(at)
    rises = [
        (course.burden(key, at) or 0.0) - (course.burden(key, nadir_at) or 0.0) for key in course.targets
    ]
    if not reaches(sum(rises), criteria.sum_rise_mm):
        return f"the rise is under {criteria.sum_rise_mm:g} mm"
    if not reaches(max(rises), criteria.lesion_rise_mm):
        return f"no lesion rose by {criteria.lesion_rise_mm:g} mm"
    return None


def progression(course: Course, at: int) -> str | None:
    rules = (new_lesion, sum_grown, one_target_grown, small_lesion_grown, unequivocal)
    return next((reason for rule in rules if (reason := rule(course, at))), None)
