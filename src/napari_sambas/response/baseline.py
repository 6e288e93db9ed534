"""Each lesion's role, decided once at baseline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum

from napari_sambas.core.errors import InputError
from napari_sambas.response.criteria import Criteria
from napari_sambas.response.names import name_key
from napari_sambas.response.sizes import PRESENT, Timepoint, Tracked


class Role(StrEnum):
    TARGET = "target"
    NON_TARGET = "non-target"
    """Past the limits, left out by the reader, or a node that is enlarged but too small to be a target."""
    NON_MEASURABLE = "non-measurable"
    UNKNOWN = "no baseline size"
    """It may have been meant as a target, so no sum can be trusted."""
    NORMAL = "normal node"
    NEW = "new"


def roles_of(criteria: Criteria, lesions: Mapping[str, Tracked], baseline: Timepoint) -> dict[str, Role]:
    """The targets are those that the reader chose, then the largest that the limits leave room for."""
    roles = {key: _role_alone(criteria, key, lesion, baseline) for key, lesion in lesions.items()}
    burdens = {
        key: criteria.burden(lesion, baseline.sizes[key] or PRESENT) or 0.0
        for key, lesion in lesions.items()
        if roles[key] is Role.TARGET
    }
    chosen: Counter[str] = Counter()
    ranks = {key: (not lesions[key].target, -burdens[key], name_key(lesions[key].name)) for key in burdens}
    for key in sorted(ranks, key=ranks.__getitem__):
        lesion = lesions[key]
        if chosen.total() == criteria.most_targets:
            limit = f"{criteria.most_targets} targets"
        elif lesion.organ and chosen[lesion.organ] == criteria.most_per_organ:
            limit = f"{criteria.most_per_organ} targets in one organ"
        else:
            chosen[lesion.organ] += 1
            continue
        if lesion.target:
            raise InputError(f"{lesion.name} cannot be a target: {criteria.title} allows {limit}.")
        roles[key] = Role.NON_TARGET
    return roles


def kinds_of(
    criteria: Criteria, lesions: Mapping[str, Tracked], baseline: Timepoint
) -> dict[str, dict[str, Tracked]]:
    """The lesions that enhance and those that do not, if the criteria judge them apart. Else nothing."""
    possible = (
        each for key, each in lesions.items() if _role_alone(criteria, key, each, baseline) is Role.TARGET
    )
    if criteria.most_per_kind is None or len({each.enhancing for each in possible}) < 2:
        return {}
    return {
        kind: {key: each for key, each in lesions.items() if each.enhancing is enhancing}
        for kind, enhancing in (("enhancing", True), ("non-enhancing", False))
    }


def _role_alone(criteria: Criteria, key: str, lesion: Tracked, baseline: Timepoint) -> Role:
    size = baseline.sizes.get(key)
    if key not in baseline.sizes or (size and size.is_gone):
        return Role.NEW
    if size is None:
        return Role.NON_TARGET if lesion.target is False else Role.UNKNOWN
    is_disease = criteria.is_disease(lesion, size)
    if size == PRESENT or not is_disease or not criteria.measurable(lesion, size, baseline.slice_of(key)):
        if lesion.target:
            raise InputError(f"{lesion.name} cannot be a target: it is not measurable by {criteria.title}.")
        if not is_disease:
            return Role.NORMAL
        return Role.NON_TARGET if criteria.is_node(lesion) else Role.NON_MEASURABLE
    if lesion.target is False:
        return Role.NON_TARGET
    return Role.UNKNOWN if criteria.burden(lesion, size) is None else Role.TARGET
