"""Everything that a reader can do to a case. Each method is one step of the one history."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from napari_sambas.case.aim import Choice, aim_line, aim_stroke
from napari_sambas.case.case import Case
from napari_sambas.case.history import History
from napari_sambas.case.record import Checkpoint, Record, State, new_id
from napari_sambas.case.solving import solved, with_mask
from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.maps import Maps
from napari_sambas.core.mask import Mask
from napari_sambas.core.site import Site
from napari_sambas.core.stroke import Edit, Paint
from napari_sambas.core.study import Study
from napari_sambas.followup.saving import making_way


class Reading:
    """A step that raises changes nothing. Steps may be slow; take them in order, on one thread."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.history = History(Case(study.grid))
        self.maps: Maps | None = None
        """The brain analysis, once it is there. It informs the lines drawn from then on."""
        self.site: Site | None = None
        """The scan's site as the reader chose it, for the lesions drawn from then on."""
        self.weights: Path | None = None

    @property
    def case(self) -> Case:
        return self.history.case

    def select(self, lesion_id: str | None) -> None:
        """Make a lesion the current one. This alone is no step to undo."""
        self.history.case = replace(self.case, current_id=lesion_id)

    def draw(self, line: Axis, choice: Choice = Choice.AUTO, snap: bool = True) -> None:
        aim = aim_line(self.case, line, choice)
        self._set_axes(aim.record, aim.axes, snap, aim.role)

    def move_axes(self, lesion_id: str, axes: tuple[Axis, ...], snap: bool = True) -> None:
        self._set_axes(self._lesion(lesion_id), axes, snap, "moved axis")

    def stroke(self, stroke: Edit, choice: Choice = Choice.AUTO) -> None:
        voxels = stroke.voxels(self.study.grid)
        if not voxels:
            raise InputError("The stroke lies outside the scan.")
        record = _editable(aim_stroke(self.case, voxels, stroke.inside, choice))
        if record not in self.case.lesions:
            if not stroke.inside:
                raise InputError("There is no lesion here to erase from. Draw one first.")
            record = replace(self.with_settings(record), maps=self.maps)
        seeds = record.seeds.after(Paint(voxels, stroke.inside))
        self._solve("stroke", replace(record, strokes=(*record.strokes, stroke), seeds=seeds))

    def withdraw(self, voxels: Mask) -> None:
        """Take voxels out of the current lesion's strokes, leaving them to the classifier again."""
        record = _editable(self._lesion(None))
        left = (Paint(stroke.voxels(self.study.grid) - voxels, stroke.inside) for stroke in record.strokes)
        strokes = tuple(stroke for stroke in left if stroke.mask)
        if not (record.axes or record.start or any(stroke.inside for stroke in strokes)):
            self.delete(record.id)
            return
        seeds = self.case.blank().seeds.after(*strokes)
        self._solve("erased seeds", replace(record, strokes=strokes, seeds=seeds, checkpoint=None))

    def confirm(self, state: State = State.CONTOUR, lesion_id: str | None = None) -> None:
        record = self._lesion(lesion_id)
        if state is State.AXIS and not record.axes:
            raise InputError(f"{record.name} has no axis to confirm. Draw one across it first.")
        if state is State.CONTOUR and not record.mask:
            raise InputError(f"{record.name} has no contour to confirm.")
        if state is not record.state:
            self._put("confirmation", self._in_state(record, state))

    def reopen(self, lesion_id: str | None = None) -> None:
        record = self._lesion(lesion_id)
        if not record.is_draft:
            self._put("reopening", self._in_state(record, State.DRAFT))

    def rename(self, name: str, lesion_id: str | None = None) -> None:
        record, name = self._lesion(lesion_id), " ".join(name.split())
        if not name:
            raise InputError("A lesion needs a name.")
        if name != record.name:
            self._put("renaming", replace(record, name=name))

    def set_site(self, site: Site | None) -> None:
        """Overrule the current lesion's site, or the scan's if none is selected. None identifies it again."""
        if (record := self.case.current) is None:
            self.site = site
        elif site != record.site:
            self._at_site("change of site", replace(record, site=site, is_node=False))

    def mark_node(self, is_node: bool) -> None:
        record = self._lesion(None)
        if is_node != record.is_node:
            site: Site | None = "other" if is_node else None
            self._at_site("marking", replace(record, site=site, is_node=is_node))

    def with_settings(self, record: Record) -> Record:
        """The record as a line drawn now would have it computed."""
        site = record.site if self.case.find(record.id) else self.site
        return replace(record, site=site, weights=self.weights)

    def delete(self, lesion_id: str | None = None) -> None:
        record = self._lesion(lesion_id)
        self.history.push(f"deletion of {record.name}", self.case.without(record))

    def add_masks(self, masks: Iterable[tuple[str, Mask]]) -> None:
        """Named masks as drafts to correct. Those that overlap each keep all their voxels."""
        case = self.case
        for name, mask in masks:
            blank = case.blank()
            case = case.with_lesion(with_mask(replace(blank, name=name or blank.name, start=mask), mask))
        if case is self.case:
            raise InputError("The masks are empty where this scan is.")
        self.history.push("import of masks", case)

    def restore(self, saved: Case) -> None:
        """Add a saved case's lesions, exactly as they were, to those already here."""
        case = making_way(self.case, saved)
        for record in saved.lesions:
            twin = case.find(record.id)
            if twin and _summary(twin) == _summary(record):
                continue
            if twin:
                # A second copy of a followed lesion must not count as a new one.
                state = State.DRAFT if record.id in case.visit.followed else record.state
                record = replace(record, id=new_id(), state=state)
            if any(record.number == other.number for other in case.lesions):
                blank = case.blank()
                name = blank.name if record.name == f"Lesion {record.number}" else record.name
                record = replace(record, number=blank.number, name=name)
            case = case.with_lesion(record)
        includes = tuple(dict.fromkeys(case.includes + saved.includes))
        self.history.push("restoring of the saved case", replace(case, includes=includes))

    def _set_axes(self, record: Record, axes: tuple[Axis, ...], snap: bool, what: str) -> None:
        record = replace(self.with_settings(_editable(record)), axes=axes, snap=snap)
        if record.start is None:
            record = replace(
                record,
                maps=self.maps,
                checkpoint=Checkpoint(len(record.strokes), None, record.edits_to_replay),
            )
        self._solve(what, record)

    def _at_site(self, what: str, record: Record) -> None:
        """A confirmed or imported contour stays as it is; any other follows the site's priors, on CT."""
        if record.is_draft and record.axes and record.start is None and self.study.modality == "CT":
            self._solve(what, replace(record, checkpoint=None))
        else:
            self._put(what, record)

    def _in_state(self, record: Record, state: State) -> Record:
        if record.state is State.AXIS:
            # While it owned no voxels, other lesions may have taken some.
            for other in self.case.masks_beside(record):
                if record.mask & other:
                    record = with_mask(record, record.mask - other)
        return replace(record, state=state)

    def _lesion(self, lesion_id: str | None) -> Record:
        record = self.case.find(lesion_id or self.case.current_id)
        if record is None:
            raise InputError("No lesion is selected. Draw one, or click one in the table.")
        return record

    def _solve(self, what: str, record: Record) -> None:
        self._put(what, solved(self.study, self.case, record))

    def _put(self, what: str, record: Record) -> None:
        self.history.push(f"{what} of {record.name}", self.case.with_lesion(record))


def _editable(record: Record) -> Record:
    if not record.is_draft:
        raise InputError(f"{record.name} is confirmed. Reopen it to change it.")
    return record


def _summary(record: Record) -> tuple[object, ...]:
    return record.state, record.axes, len(record.strokes), record.measures, record.site, record.is_node
