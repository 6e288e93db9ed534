"""The category at each visit, and one sentence that says why. PD is tested first, then CR, PR and SD."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, replace
from enum import StrEnum

from napari_sambas.response.baseline import Role
from napari_sambas.response.course import Course
from napari_sambas.response.progression import (
    change,
    come_back,
    grown_alone,
    is_borderline_node,
    lacks_short_axis,
    new_disease,
    progression,
    rises_enough,
    shortfall,
)
from napari_sambas.response.sizes import Timepoint, reaches

CONFIRMATION_DAYS = 28
PSEUDOPROGRESSION_DAYS = 84
IMAGING_ONLY = (
    "This is the imaging category alone, before confirmation. Steroids and the clinical state are not in it."
)


class Category(StrEnum):
    CR = "CR"
    PR = "PR"
    SD = "SD"
    PD = "PD"
    NON_CR_NON_PD = "NON-CR/NON-PD"
    NE = "NE"


IN_WORDS = {
    Category.CR: "Complete response",
    Category.PR: "Partial response",
    Category.SD: "Stable disease",
    Category.PD: "Progressive disease",
    Category.NON_CR_NON_PD: "Neither complete response nor progression",
    Category.NE: "Not evaluable",
}
# Of two kinds of tumour, the one whose category comes first decides.
PRECEDENCE = (Category.PD, Category.NE, Category.PR, Category.SD, Category.CR)


@dataclass(frozen=True)
class Assessment:
    category: Category
    reason: str
    is_preliminary: bool = False
    """Progression so soon after radiotherapy that RANO 2.0 wants it confirmed."""
    is_minor: bool = False
    """RANO 2.0's minor response. It falls short of PR, so its category is SD."""

    @property
    def why(self) -> str:
        return f"{'Minor response' if self.is_minor else IN_WORDS[self.category]}: {self.reason}."


def assess(course: Course, radiotherapy_end: datetime.date | None = None) -> list[Assessment]:
    """One for each visit after the baseline."""
    if course.kinds:
        apart = zip(*(assess(each, radiotherapy_end) for each in course.kinds.values()), strict=True)
        return [_joined(dict(zip(course.kinds, both, strict=True))) for both in apart]
    results: list[Assessment] = []
    for at in range(1, len(course.visits)):
        category, why = _judged(course, at, [each.category for each in results])
        date, is_early = course.visits[at].date, False
        if category is Category.PD and course.criteria.is_rano and date and radiotherapy_end:
            is_early = 0 <= (date - radiotherapy_end).days <= PSEUDOPROGRESSION_DAYS
        if is_early:
            why += "; within 12 weeks of radiotherapy that is only preliminary"
        elif category is not Category.PD:
            why += _caveats(course, at)
        results.append(Assessment(category, why, is_early, category is Category.SD and _is_minor(course, at)))
    return results


def _joined(kinds: dict[str, Assessment]) -> Assessment:
    lead = min(kinds.values(), key=lambda each: (PRECEDENCE.index(each.category), not each.is_minor))
    reasons = (f"in the {kind} tumour {each.reason}" for kind, each in kinds.items())
    return replace(lead, reason="; ".join(reasons))


def _is_minor(course: Course, at: int) -> bool:
    fall, baseline, total = course.criteria.minor_fall, course.sums[0], course.sums[at]
    if not (fall and baseline and total) or any(course.lesions[key].enhancing for key in course.targets):
        return False
    return reaches((1 - fall) * baseline, total)


def _judged(course: Course, at: int, earlier: list[Category]) -> tuple[Category, str]:
    criteria, total = course.criteria, course.sums[at]
    known = course.with_role(Role.TARGET, Role.NON_TARGET, Role.NON_MEASURABLE, Role.UNKNOWN)
    if reason := progression(course, at):
        return Category.PD, reason
    if Category.CR in earlier and (back := come_back(course, at)):
        return Category.PD, f"{course.names(back)} came back after a complete response"
    if unknown := course.with_role(Role.UNKNOWN):
        return Category.NE, f"the baseline lacks what {criteria.title} measures for {course.names(unknown)}"
    if total is None:
        missing = [key for key in course.targets if course.burden(key, at) is None]
        return Category.NE, f"there is no measurement of {course.names(missing)}, which the sum needs"
    if unsure := [key for key in new_disease(course, at) if lacks_short_axis(course, key, at)]:
        return (
            Category.NE,
            f"only the short axis of {course.names(unsure)} can tell whether that is new disease",
        )

    unseen = [key for key in known if course.size(key, at) is None]
    left = [key for key in course.lesions if course.shows_disease(key, at)]
    if not course.targets and (criteria.is_rano or unseen or left or not known):
        if unseen:
            return Category.NE, f"nothing was measurable at baseline, and {course.names(unseen)} went unread"
        if criteria.is_rano:
            return Category.SD, "nothing was measurable at baseline, so there can be no response"
        if not known and not left:
            return Category.NE, "there was no disease at baseline"
        return Category.NON_CR_NON_PD, f"there is no target, and disease is left in {course.names(left)}"
    if not unseen and not left:
        return Category.CR, "all lesions are gone" + (" and all nodes are under 10 mm" if total else "")
    if not set(left) & set(course.targets):
        state = f"disease is left in {course.names(left)}" if left else f"{course.names(unseen)} went unread"
        return Category.PR, f"the targets have resolved, but {state}"
    return _by_sum(course, at, total, earlier)


def _by_sum(course: Course, at: int, total: float, earlier: list[Category]) -> tuple[Category, str]:
    criteria, baseline, (nadir, nadir_at) = course.criteria, course.sums[0] or 0.0, course.nadir(at)
    size = f"the {criteria.quantity} is {criteria.amount(total)}"
    size += f", {change(total, baseline, f'the baseline of {criteria.amount(baseline)}')}"
    if nadir_at and total > nadir:
        size += f" and {change(total, nadir, 'the nadir')}"
    if rises_enough(course, total, nadir) and (missing := shortfall(course, at)):
        size += f", but {missing}"
    if reaches((1 - criteria.fall) * baseline, total):
        return Category.PR, size
    if criteria.keeps_confirmed_response and _is_confirmed(course, earlier):
        return Category.PR, f"a confirmed response continues until progression, and {size}"
    return Category.SD, size


def _is_confirmed(course: Course, earlier: list[Category]) -> bool:
    """Whether the response that runs up to this visit has held for four weeks."""
    responses: list[int] = []
    for at, category in enumerate(earlier, start=1):
        if category is not Category.NE:
            responses = [*responses, at] if category is Category.PR else []
    return bool(responses) and (course.days(responses[0], responses[-1]) or 0) >= CONFIRMATION_DAYS


def _caveats(course: Course, at: int) -> str:
    """Growth that the rules leave to the reader must not pass unsaid."""
    others, new = course.with_role(Role.NON_TARGET, Role.NON_MEASURABLE), course.with_role(Role.NEW)
    nodes = [key for key in new if course.criteria.is_node(course.lesions[key])]
    seen = [key for key in nodes if (size := course.size(key, at)) and not size.is_gone]
    caveats = {
        "non-target {} grew, which is progression only if judged unequivocal": [
            key for key in others if grown_alone(course, key, at) or _is_back(course, key, at)
        ],
        "what is new ({}) is not yet measurable": [
            key for key in new if key not in nodes and course.shows_disease(key, at)
        ],
        "node {} has only just passed 10 mm, which is progression only if judged unequivocal": [
            key for key in new_disease(course, at) if is_borderline_node(course, key, at)
        ],
        "a new node under 10 mm ({}) is progression only if judged unequivocal": [
            key for key in seen if not course.shows_disease(key, at)
        ],
    }
    return "".join(f"; {text.format(course.names(keys))}" for text, keys in caveats.items() if keys)


def _is_back(course: Course, key: str, at: int) -> bool:
    was = (course.criteria.is_disease(course.lesions[key], size) for size in course.sizes_until(key, at))
    return course.shows_disease(key, at) and not all(was)


def date_of(visit: Timepoint, category: Category) -> datetime.date | None:
    """A response dates from the visit's last scan, and anything else from its first, as trials have it."""
    is_response = category in (Category.CR, Category.PR)
    return max(visit.own_dates.values()) if is_response and visit.own_dates else visit.date
