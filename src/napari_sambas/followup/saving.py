"""A visit in the case file, and what restoring one does to the case that is open."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from napari_sambas.case.case import Case
from napari_sambas.followup.visit import Visit
from napari_sambas.response.criteria import CRITERIA


def described_visit(visit: Visit) -> Any:
    return _adapter().dump_python(visit, mode="json")


def read_visit(described: Any) -> Visit:
    """Anything else than `described_visit` gives raises `ValueError`."""
    visit = _adapter().validate_python(described)
    if visit.criteria not in (None, *CRITERIA):
        raise ValueError(f"Unknown criteria {visit.criteria!r}")
    return visit


def making_way(case: Case, saved: Case) -> Case:
    """The case with the saved visit, and without the proposals that the saved work has already answered."""
    lesions = tuple(
        record
        for record in case.lesions
        if not (
            case.visit.is_untouched_proposal(record)
            and (saved.find(record.id) or record.id in saved.visit.notes)
        )
    )
    return replace(case, lesions=lesions, visit=case.visit.joined_with(saved.visit))


@cache
def _adapter() -> TypeAdapter[Visit]:
    return TypeAdapter(Visit)
