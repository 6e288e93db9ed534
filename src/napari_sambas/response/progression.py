"""The ways to progressive disease. Each gives its reason, or None."""

from __future__ import annotations

from napari_sambas.response.baseline import Role
from napari_sambas.response.course import Course
from napari_sambas.response.criteria import SMALL_LESION_RISE_MM, SMALLEST_MM
from napari_sambas.response.sizes import PRESENT, reaches


def change(value: float, reference: float, name: str) -> str:
    """Such as '30.0% below baseline'."""
    if value == reference:
        return f"equal to {name}"
    if not reference:
        return f"up from nothing at {name}"
    return f"{abs(value / reference - 1):.1%} {'above' if value > reference else 'below'} {name}"


def rises_enough(course: Course, value: float, smallest: float) -> bool:
    return value > smallest and reaches(value, (1 + course.criteria.rise) * smallest)


def new_disease(course: Course, at: int) -> list[str]:
    """A new lesion goes on counting until it is seen to be gone."""
    return [
        key
        for key in course.with_role(Role.NEW, Role.NORMAL)
        if (sizes := course.sizes_until(key, at))
        and course.criteria.is_disease(course.lesions[key], sizes[-1])
    ]


def lacks_short_axis(course: Course, key: str, at: int) -> bool:
    """Whether it is a node that was last measured by its long axis alone."""
    size = course.sizes_until(key, at)[-1]
    return course.criteria.is_node(course.lesions[key]) and size.short_mm is None and size.long_mm is not None


def is_borderline_node(course: Course, key: str, at: int) -> bool:
    """A node that was normal, and has grown so little since that only the reader can call it new disease."""
    shorts = [size.short_mm for size in course.sizes_until(key, at) if size.short_mm is not None]
    if not (course.criteria.is_node(course.lesions[key]) and shorts) or reaches(min(shorts), SMALLEST_MM):
        return False
    return min(shorts) > 0 and not reaches(shorts[-1] - min(shorts), SMALL_LESION_RISE_MM)


def new_lesion(course: Course, at: int) -> str | None:
    criteria = course.criteria
    doubts = (lacks_short_axis, is_borderline_node)
    found = [key for key in new_disease(course, at) if not any(each(course, key, at) for each in doubts)]
    if criteria.is_rano:
        found = [key for key in found if _is_measurable(course, key, at)]
    kind = "new and measurable" if criteria.is_rano else "new"
    return f"{course.names(found)} {'are' if found[1:] else 'is'} {kind}" if found else None


def _is_measurable(course: Course, key: str, at: int) -> bool:
    size = course.sizes_until(key, at)[-1]
    return size != PRESENT and course.criteria.measurable(
        course.lesions[key], size, course.visits[at].slice_of(key)
    )


def unequivocal(course: Course, at: int) -> str | None:
    others = (key for key in course.lesions if key not in course.targets)
    found = [key for key in others if (size := course.size(key, at)) and size.progressed]
    return f"the reader judged the progression of {course.names(found)} unequivocal" if found else None


def small_lesion_grown(course: Course, at: int) -> str | None:
    for key in course.with_role(Role.NON_MEASURABLE) if course.criteria.is_rano else ():
        sizes = course.sizes_until(key, at)
        pairs = [(s.long_mm, s.short_mm) for s in sizes if s.long_mm is not None and s.short_mm is not None]
        if not pairs or not _is_measurable(course, key, at):
            continue
        smallest = min(pairs, key=lambda pair: pair[0] * pair[1])
        if all(
            reaches(now - then, SMALL_LESION_RISE_MM) for now, then in zip(pairs[-1], smallest, strict=True)
        ):
            return f"{course.names([key])} grew by at least 5 x 5 mm and is now measurable"
    return None


def grown_alone(course: Course, key: str, at: int) -> bool:
    """Whether the lesion would meet the thresholds if it were the only target."""
    if (nadir := course.smallest_before(key, at)) is None:
        return False
    (smallest, since), criteria = nadir, course.criteria
    rise, least = course.rise(key, since, at), max(criteria.sum_rise_mm, criteria.lesion_rise_mm)
    return rises_enough(course, smallest + rise, smallest) and reaches(rise, least)


def one_target_grown(course: Course, at: int) -> str | None:
    for key in course.targets if course.criteria.rises_by_lesion else ():
        if grown_alone(course, key, at) and (nadir := course.smallest_before(key, at)):
            now = course.burden(key, at) or 0.0
            size = course.criteria.amount(now)
            return f"{course.names([key])} is {size}, {change(now, nadir[0], 'its smallest')}"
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
    """What progression needs besides the sum's relative rise, if it is missing."""
    criteria, (nadir, nadir_at) = course.criteria, course.nadir(at)
    rises = [course.rise(key, nadir_at, at) for key in course.targets]
    if not any(course.shows_disease(key, at) for key in course.targets):
        return "a node is back only from 10 mm"
    if not rises_enough(course, nadir + sum(rises), nadir):
        return "the growth is below what can be measured"
    if not reaches(sum(rises), criteria.sum_rise_mm):
        return f"the rise is under {criteria.sum_rise_mm:g} mm"
    if not reaches(max(rises), criteria.lesion_rise_mm):
        return f"no lesion rose by {criteria.lesion_rise_mm:g} mm"
    return None


def come_back(course: Course, at: int) -> list[str]:
    """After a complete response. Only the reader can say that a non-target node has."""
    others = course.with_role(Role.NON_TARGET, Role.NON_MEASURABLE)
    counted = course.targets + [key for key in others if not course.criteria.is_node(course.lesions[key])]
    return [key for key in counted if course.shows_disease(key, at) and not lacks_short_axis(course, key, at)]


def progression(course: Course, at: int) -> str | None:
    rules = (new_lesion, sum_grown, one_target_grown, small_lesion_grown, unequivocal)
    return next((reason for rule in rules if (reason := rule(course, at))), None)
