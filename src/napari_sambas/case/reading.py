"""Everything that a reader can do to a case. Each method is one step of the one history."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import numpy as np

from napari_sambas.case.aim import Choice, aim_contour, aim_line, aim_stroke
from napari_sambas.case.awaited import making_way
from napari_sambas.case.case import Case
from napari_sambas.case.history import History
from napari_sambas.case.merging import merged
from napari_sambas.case.notes import is_untouched_proposal
from napari_sambas.case.pairing import paired_since
from napari_sambas.case.record import Look, Record, State
from napari_sambas.case.solving import giving_way, solved, with_mask
from napari_sambas.case.splitting import merged_request, split_request
from napari_sambas.core.axis import Axis
from napari_sambas.core.contour import Contour, on_slices
from napari_sambas.core.errors import InputError
from napari_sambas.core.maps import Maps
from napari_sambas.core.mask import Mask
from napari_sambas.core.request import Request
from napari_sambas.core.reshape import Reshape
from napari_sambas.core.site import SITES, Site
from napari_sambas.core.stroke import Edit, Paint, Stroke
from napari_sambas.core.study import Study
from napari_sambas.imaging.redraw import contour_after, traced
from napari_sambas.io.finding import Finding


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
        self._put(aim.role, self.with_axes(aim.record, aim.axes, snap))

    def move_axes(self, lesion_id: str, axes: tuple[Axis, ...], snap: bool = True) -> None:
        self._put("moved axis", self.with_axes(self._lesion(lesion_id), axes, snap))

    def with_axes(self, record: Record, axes: tuple[Axis, ...], snap: bool) -> Record:
        """The lesion that these axes give. This changes nothing, so it also serves as a preview."""
        record = self.with_settings(_editable(record)).asking(axes=axes, snap=snap)
        if not record.follows_axes:
            return record.holding_mask()
        return solved(self.study, self.case, replace(record.asking(maps=self.maps), checkpoint=None))

    def stroke(self, stroke: Stroke | Paint, choice: Choice = Choice.AUTO) -> None:
        voxels = stroke.voxels(self.study.grid)
        if not voxels:
            raise InputError("The stroke lies outside the scan.")
        record = aim_stroke(self.case, voxels, stroke.inside, choice)
        if record not in self.case.lesions and not stroke.inside:
            raise InputError("There is no lesion here to erase from. Draw one first.")
        self._edit("stroke", record, stroke)

    def redraw(self, line: Contour, near_mm: float, choice: Choice = Choice.AUTO, adds: bool = False) -> None:
        """Correct a slice by a freehand line, whose one loop may be open; see `imaging.redraw.redrawn`."""
        record = aim_contour(self.case, line, near_mm, Choice.REFINE if adds else choice)
        self._edit("redrawn slice", record, contour_after(_editable(record).mask, line, near_mm, adds))

    def enclose(self, area: Mask, choice: Choice = Choice.AUTO) -> None:
        """A filled area on a slice is the lesion's contour there, or an addition if it covers under half."""
        record, across = aim_stroke(self.case, area, True, choice), int(np.argmin(area.voxels.shape))
        place = across, area.box[across].start
        section = on_slices(record.mask, [place])
        is_contour = area.voxels.shape[across] == 1 and 2 * (section & area).count >= section.count
        self._edit("filled area", record, traced(area, *place) if is_contour else Paint(area))

    def accept_slice(self, across: int, index: int) -> None:
        """Say that the current lesion is right on this slice."""
        record = self._lesion(None)
        if (across, index) not in record.seeds.slices:
            self._edit("accepted slice", record, traced(record.mask, across, index))

    def clear_slice(self, across: int, index: int) -> None:
        """Say that this slice holds none of the current lesion."""
        self._edit("cleared slice", self._lesion(None), traced(Mask.empty(self.study.grid), across, index))

    def reshape(self, edit: Reshape) -> None:
        self._edit(edit.how, self._with_contour(None), edit)

    def withdraw(self, voxels: Mask) -> None:
        """Take voxels out of the current lesion's strokes, leaving them to the classifier again."""
        record = _editable(self._lesion(None))
        pairs = zip(record.strokes, record.painted_strokes, strict=True)
        left = [_without(edit, painted, voxels) for edit, painted in pairs]
        saved, in_start = record.checkpoint, len(_kept(left[: record.request.strokes_in_start]))
        # Only solving it anew takes a stroke out of a checkpoint, and lines that count must not shape it.
        if saved and (record.line_counts or _kept(left[: saved.strokes]) == record.strokes[: saved.strokes]):
            saved = replace(saved, strokes=len(_kept(left[: saved.strokes])))
        else:
            saved = None
        record = record.asking(strokes=_kept(left), strokes_in_start=in_start)
        self._solve("erased seeds", replace(record, checkpoint=saved))

    def split(self, line: Axis) -> None:
        """Cut the current lesion in two. The smaller part becomes a new lesion."""
        record = self._with_contour(None)
        larger, smaller = split_request(record.request, record.mask, line)
        inherited = {name: getattr(record, name) for name in ("is_node", "type", "doubts", "versions")}
        blank = replace(self.case.blank(), **inherited)
        case = self.case.with_lesion(_started(blank, smaller)).with_lesion(_started(record, larger))
        note = case.notes.of(record.id)
        said = [each.fragment_of for each in note.said if each.fragment_of is not None]
        # As a lesion of its own, part of an earlier one would be new, and so progression.
        if whole := (said and said[-1]) or (note.earlier and record.id):
            case = case.saying(blank.id, fragment_of=whole)
        self.history.push(f"split of {record.name}", case)

    def merge(self, lesion_id: str) -> None:
        """Make another lesion part of the current one. If only the other was seen before, it lives on."""
        record, other = self._with_contour(None), self._with_contour(lesion_id)
        if other is record:
            raise InputError(f"{record.name} cannot be merged with itself.")
        if self.case.notes.of(other.id).earlier and not self.case.notes.of(record.id).earlier:
            record, other = other, record
        request = merged_request([(each.request, each.mask) for each in (record, other)])
        case = self.case.without(other).with_lesion(_started(record, request))
        self.history.push(f"merging of {other.name} into {record.name}", case)

    def count_line(self, line_counts: bool) -> None:
        """Make the drawn lengths the current lesion's diameters, or the contour's again. The volume stays."""
        record = self._lesion(None)
        if line_counts and not (record.axes or record.is_draft):
            raise InputError(f"{record.name} has no line. Reopen it to draw one.")
        if line_counts != record.line_counts:
            self._put("choice of diameters", replace(record, line_counts=line_counts))

    def set_look(self, look: Look) -> None:
        record = self._lesion(None)
        if look is not record.look:
            self._put("change of look", replace(record, look=look))

    def confirm(self, state: State = State.CONTOUR, lesion_id: str | None = None) -> None:
        record = self._lesion(lesion_id)
        if state is State.AXIS and not record.axes:
            raise InputError(f"{record.name} has no axis to confirm. Draw one across it first.")
        if state is State.CONTOUR and record.line_counts and not record.axes:
            raise InputError(f"{record.name} has no line yet, and its line counts. Draw one across it first.")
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
        elif site != record.request.site:
            self._at_site("change of site", replace(record.asking(site=site), is_node=False))

    def mark_node(self, is_node: bool) -> None:
        record = self._lesion(None)
        if is_node != record.is_node:
            site: Site | None = "other" if is_node else None
            self._at_site("marking", replace(record.asking(site=site), is_node=is_node))

    def with_settings(self, record: Record) -> Record:
        """A new lesion takes the reader's site and weights. One that has axes keeps its method."""
        if not self.case.find(record.id):
            record = record.asking(site=self.site)
        return record if record.axes else record.asking(weights=self.weights)

    def delete(self, lesion_id: str | None = None) -> None:
        record = self._lesion(lesion_id)
        self.history.push(f"deletion of {record.name}", self.case.without(record))

    def take_back(self, lesion_id: str) -> None:
        """Return a deleted lesion to the case, as it was."""
        for record in self.case.rejected:
            if record.id == lesion_id:
                self._put("taking back", giving_way(self.case, self.case.numbered(record)))

    def add_findings(self, findings: Iterable[Finding]) -> None:
        """Imports as drafts. A mask keeps all its voxels, also where it overlaps; axes alone are solved."""
        case = self.case
        for found in findings:
            blank = case.blank()
            site = "other" if found.is_node else found.site if found.site in SITES else self.site
            record = replace(
                self.with_settings(blank).asking(axes=tuple(found.axes), start=found.mask, site=site),
                name=found.name or blank.name,
                is_node=found.is_node,
                type=found.type,
                own_colour=found.colour,
                doubts=found.doubts,
            )
            if found.mask is None:
                # A proposal keeps no voxel from what is about to take its place.
                firm = replace(case, lesions=tuple(filterfalse(is_untouched_proposal, case.lesions)))
                case = case.with_lesion(solved(self.study, firm, record.asking(maps=self.maps)))
            else:
                case = case.with_lesion(with_mask(record, found.mask))
        if case is self.case:
            raise InputError("The masks are empty where this scan is.")
        self.history.push("import", paired_since(self.case, case))

    def restore(self, saved: Case) -> None:
        """Merge a saved case into this one, lesion by lesion.

        A save that is already part of it can only be wanted for what was deleted since, which comes back.
        """
        case = merged(making_way(self.case, saved), saved)
        if set(saved.includes) <= set(self.case.includes):
            for record in saved.lesions:
                case = case if case.find(record.id) else case.with_lesion(case.numbered(record))
        if not saved.notes.names:  # A follow-up's own save has told the new lesions from the earlier ones.
            case = paired_since(self.case, case)
        self.history.push("restoring of the saved case", case)

    def _edit(self, what: str, record: Record, edit: Edit) -> None:
        if _editable(record) not in self.case.lesions:
            record = self.with_settings(record).asking(maps=self.maps)
        self._solve(what, record.with_edit(edit))

    def _at_site(self, what: str, record: Record) -> None:
        """A draft that follows its axes also follows the site's priors, on CT. Any other stays as it is."""
        if record.is_draft and record.axes and record.follows_axes and self.study.modality == "CT":
            self._solve(what, replace(record, checkpoint=None))
        else:
            self._put(what, record)

    def _in_state(self, record: Record, state: State) -> Record:
        # While it owned no voxels, other lesions may have taken some.
        return replace(giving_way(self.case, record) if record.state is State.AXIS else record, state=state)

    def _lesion(self, lesion_id: str | None) -> Record:
        record = self.case.find(lesion_id or self.case.current_id)
        if record is None:
            raise InputError("No lesion is selected. Draw one, or click one in the table.")
        return record

    def _with_contour(self, lesion_id: str | None) -> Record:
        if not (record := _editable(self._lesion(lesion_id))).mask:
            raise InputError(f"{record.name} has no contour.")
        return record

    def _solve(self, what: str, record: Record) -> None:
        """A lesion goes with the last thing that marked it."""
        if self.case.find(record.id) and not record.is_marked:
            self.delete(record.id)
        else:
            self._put(what, solved(self.study, self.case, record))

    def _put(self, what: str, record: Record) -> None:
        self.history.push(f"{what} of {record.name}", self.case.with_lesion(record))


def _started(record: Record, request: Request) -> Record:
    """The record of a request whose ``start`` is its mask."""
    assert request.start is not None
    record = with_mask(record.asking(**vars(request)), request.start)
    return replace(record, checkpoint=None, expected_dice=None, snapped=False)


def _without(edit: Edit, painted: Edit, voxels: Mask) -> Edit | None:
    """What is left of an edit once these voxels are rubbed out of the strokes."""
    if not (isinstance(painted, Paint) and painted.mask & voxels):
        return edit
    return replace(painted, mask=left) if (left := painted.mask - voxels) else None


def _kept(edits: list[Edit | None]) -> tuple[Edit, ...]:
    return tuple(filter(None, edits))


def _editable(record: Record) -> Record:
    if not record.is_draft:
        raise InputError(f"{record.name} is confirmed. Reopen it to change it.")
    return record
