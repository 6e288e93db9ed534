"""One study's work, as a Dask worker does it."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import napari_sambas as sambas
from napari_sambas.case.case import Case
from napari_sambas.case.record import Record
from napari_sambas.case.saves.case_file import write_case
from napari_sambas.case.saves.store import scan_key
from napari_sambas.case.solving import solved, versions
from napari_sambas.case.table import export_case, flags_of, row_of
from napari_sambas.cohort.folder import REJECTED, Result, case_path, image_path, mask_path, picture_path
from napari_sambas.cohort.jobs import Job, reason_for
from napari_sambas.cohort.pictures import picture_of
from napari_sambas.cohort.stamps import content_stamp, files_stamp, request_stamp
from napari_sambas.core.axis import Axis
from napari_sambas.core.errors import InputError
from napari_sambas.core.request import Request
from napari_sambas.core.site import SITES
from napari_sambas.core.study import Study
from napari_sambas.io.axes import findings_in_row
from napari_sambas.io.finding import Finding
from napari_sambas.io.images.notes import noted
from napari_sambas.io.nifti.header import ENDING, read_header
from napari_sambas.io.volumes.images import save_image

ROW_CHANGED = "its row was changed after it was reviewed, and the review stands"


@dataclass(frozen=True)
class Options:
    learned: bool = True
    analyze: bool = False
    weights: Path | None = None
    radiomics: bool = True
    """Whether each study needs an image file that radiomics software can read beside its mask."""

    def method(self) -> str:
        """The options as text, with the weights' digest in place of their folder."""
        return repr((self.learned, self.analyze, versions(self.weights), self.radiomics))


def process(job: Job, options: Options, known: str = "") -> Result:
    """Segment a study, unless its stamp is the ``known`` one. Any error becomes a failed result."""
    try:
        read_at = time.time_ns()
        study = job.open()
        findings, result = _findings(job, study)
        image = (_own_image(study) or image_path(job)) if options.radiomics else ""
        copy = image if image == image_path(job) else ""
        from_files = [(each.name, each.axes, each.site) for each in findings if each.name in result.rows]
        content = content_stamp(study, from_files, copy)
        stamp = request_stamp(job, options.method()) + content
        result = replace(result, stamp=stamp, files_stamp=files_stamp(job, read_at), image=image)
        if stamp == known:
            return result
        with ThreadPoolExecutor(1) as beside:
            # The key is a digest of every voxel, which for a large scan takes longer than a lesion.
            key = beside.submit(scan_key, study)
            case = _segmented(study, findings, options, result)
        if not case.lesions:
            return Result(failures=result.failures, scan=key.result())
        result = with_case(replace(result, scan=key.result()), job, study, case, case)
        result.files[case_path(job)] = _written(partial(write_case, case, result.scan))
        if copy and not known.endswith(content):
            result.files[copy] = _written(partial(save_image, study))
        return result
    except Exception as error:
        return Result.failed(job, reason_for(error))


def lesion_id(name: str, axes: Sequence[Axis]) -> str:
    """The same for as long as the table does not change the lesion's name or axes."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr((name, tuple(axes)))))


def with_case(
    result: Result, job: Job, study: Study, case: Case, drafts: Case, doubts: Sequence[str] = ()
) -> Result:
    """The result with the case's rows, mask and pictures. A deleted lesion's row stays, as rejected."""
    with noted():  # The rows say which lesions have no contour.
        rows, files = [], {mask_path(job): _written(partial(export_case, study, case))}
    for record in case.lesions:
        picture = picture_path(job, record.number)
        files[picture] = picture_of(study, record)
        rows.append(
            row_of(study, record)
            | asdict(record.versions)
            | ({} if record.mask else asdict(record.measures))
            | _row(record, drafts, flags_of(study, record), doubts)
            | {"mask": mask_path(job), "picture": picture}
        )
    rows += [_row(each, drafts) | {"state": REJECTED, "certainty": None} for each in rejected_rows(case)]
    warnings = result.warnings or " ".join(study.warnings)
    return replace(result, lesions=rows, channels=list(study.images), warnings=warnings, files=files)


def rejected_rows(case: Case) -> list[Record]:
    """The deleted lesions that came from the table, as opposed to a reader's own slips."""
    answered = {"", *(record.listed_as for record in case.lesions)}
    return list({each.listed_as: each for each in case.rejected if each.listed_as not in answered}.values())


def _row(
    record: Record, drafts: Case, flags: Sequence[str] = (), doubts: Sequence[str] = ()
) -> dict[str, Any]:
    """The cells that a rejected lesion has too."""
    changed = [
        ROW_CHANGED
        for draft in drafts.lesions
        if draft.name == record.listed_as
        and draft.id != record.id
        and not set(draft.axes) <= set(record.axes)
    ]
    return {
        "id": record.id,
        "lesion": record.name,
        "listed_as": record.listed_as,
        "certainty": record.expected_dice if record.is_draft else None,
        "flags": "; ".join([*flags, *changed, *doubts]),
    }


def _findings(job: Job, study: Study) -> tuple[list[Finding], Result]:
    """The rows' lesions under names of their own, and a result that says which row each is of."""
    findings: dict[str, Finding] = {}
    rows, failures = {}, {}
    with noted() as notes:
        for entry in job.entries:
            try:
                for finding in findings_in_row(entry, study):
                    name, count = finding.name, 1
                    while name in findings:
                        name = f"{finding.name} ({(count := count + 1)})"
                    findings[name] = replace(finding, name=name)
                    if entry.file:
                        rows[name] = entry.lesion
            except InputError as error:
                failures[entry.lesion] = reason_for(error)
    warnings = " ".join((*study.warnings, *notes))
    return list(findings.values()), Result(failures=failures, rows=rows, warnings=warnings)


def _segmented(study: Study, findings: list[Finding], options: Options, result: Result) -> Case:
    """A lesion that fails is left out, and noted in the result."""
    maps = None
    if options.analyze:
        from napari_sambas.anatomy.brain import why_not_brain  # Slow to import.

        maps = None if why_not_brain(study) else sambas.analyze(study, cache=False)
    asked = Request(maps=maps, learned=options.learned, weights=options.weights)
    case = Case(study.grid)
    for finding in findings:
        name, site = finding.name, "other" if finding.is_node else finding.site
        record = replace(
            case.blank(),
            id=lesion_id(name, finding.axes),
            name=name,
            listed_as=name,
            request=replace(asked, axes=tuple(finding.axes), site=site if site in SITES else None),
            is_node=finding.is_node,
            doubts=finding.doubts,
        )
        try:
            case = case.with_lesion(solved(study, case, record))
        except InputError as error:
            result.failures[result.rows.get(name, name)] = reason_for(error)
    return case


def _own_image(study: Study) -> str:
    """The reference's file, if it is one NIfTI volume that holds the values which were measured."""
    file = study.source.inputs[0]
    is_plain = ENDING.search(file.name) and not hasattr(study.source, "stack") and study.as_stored is None
    return str(file) if is_plain and read_header(file).volumes == 1 else ""


def _written(write: Callable[[Path], object]) -> bytes:
    with TemporaryDirectory() as scratch:
        write(file := Path(scratch, "file.nii.gz"))
        return file.read_bytes()
