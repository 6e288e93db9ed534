"""Reviews in version 1 of the case format, which says neither what was edited nor what was deleted."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from napari_sambas.case.case import Case
from napari_sambas.case.merging import merged, stamped
from napari_sambas.case.record import Record
from napari_sambas.case.saves.case_file import Save
from napari_sambas.case.saves.store import Store
from napari_sambas.cohort.folder import BatchFolder
from napari_sambas.cohort.work import lesion_id
from napari_sambas.core.errors import InputError


def upgraded_review(
    folder: BatchFolder, store: Store, save: Save, case: Case, earlier: Mapping[str, Case]
) -> Case:
    """The saved case with its edits: whatever differs from the drafts and the saves that it began with."""
    run = Case(case.grid)
    with suppress(InputError):  # Without them, only the deletion of a draft is unknown.
        run = store.load(folder.first_drafts_of(save.path.parents[1].name))
    listed = {draft.id: draft.name for draft in run.lesions}
    lesions = tuple(replace(each, listed_as=listed.get(each.id, _listed_as(each))) for each in case.lesions)
    if set(run.includes) & set(save.includes):
        # A lesion from a still earlier run stood in for the draft of its name.
        stood_in = {each.name for each in lesions if each.id not in listed}
        drafts = tuple(replace(one, listed_as=one.name) for one in run.lesions if one.name not in stood_in)
    else:
        drafts = tuple(filter(_is_untouched, lesions))
    included = (earlier[key].touched() for key in save.includes if key in earlier)
    before = reduce(merged, included, Case(case.grid, drafts))
    after = replace(case, lesions=lesions, rejected=before.rejected, edited=before.edited)
    return stamped(before, after, save.microseconds)


def _listed_as(record: Record) -> str:
    """A batch derives its lesions' ids, and the viewer draws them at random."""
    return record.name if uuid.UUID(record.id).version == 5 else ""


def _is_untouched(record: Record) -> bool:
    return record.is_draft and not record.strokes and record.id == lesion_id(record.name, record.axes)
