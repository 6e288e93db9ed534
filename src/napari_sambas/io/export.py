"""Lesions out, in every format."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from napari_sambas.core.errors import InputError
from napari_sambas.core.progress import Progress, no_progress
from napari_sambas.core.study import Study
from napari_sambas.io.atomic import atomic_path, check_ending, check_writable, user_path
from napari_sambas.io.finding import Finding
from napari_sambas.io.images.notes import warn
from napari_sambas.io.labels.write import write_labels
from napari_sambas.io.meshes import mesh_file
from napari_sambas.io.nifti.voxels import NIFTI_ENDINGS


class Format(NamedTuple):
    title: str
    endings: tuple[str, ...]
    default_name: str
    is_dicom: bool = False


FORMATS = {
    "nifti": Format("NIfTI", NIFTI_ENDINGS, "lesions.nii.gz"),
    "nrrd": Format("NRRD", (".seg.nrrd", ".nrrd"), "lesions.seg.nrrd"),
    "mha": Format("MHA", (".mha",), "lesions.mha"),
    "seg": Format("DICOM SEG", (".dcm",), "lesions-seg.dcm", is_dicom=True),
    "rtstruct": Format("DICOM RTSTRUCT", (".dcm",), "lesions-rtstruct.dcm", is_dicom=True),
    "sr": Format("DICOM measurement report", (".dcm",), "lesions-sr.dcm", is_dicom=True),
    "stl": Format("STL", (".stl",), "lesions.stl"),
    "ply": Format("PLY", (".ply",), "lesions.ply"),
}
HIGHEST_LABEL = 2**31 - 1
VOLUME_FORMATS = ("nifti", "nrrd", "mha")


def formats_for(study: Study) -> list[str]:
    """The keys of `FORMATS` that this study can be exported in."""
    from_dicom = hasattr(study.source, "stack")
    return [name for name, format in FORMATS.items() if from_dicom or not format.is_dicom]


def check_output(path: Path, format: str | None = None, study: Study | None = None) -> str:
    """Refuse a path or format that cannot be written. Gives the format, by default that of the ending."""
    path = user_path(path)
    if format is None:
        matching = [name for name, known in FORMATS.items() if path.name.lower().endswith(known.endings)]
        if len(matching) > 1:
            raise InputError(f"Say which DICOM object {path.name} is to be: --format {', '.join(matching)}.")
        format = matching[0] if matching else "nifti"
    format = format.lower()
    if format not in FORMATS:
        raise InputError(f"The format is one of {', '.join(FORMATS)}, not {format!r}.")
    wanted = FORMATS[format]
    if study is not None and format not in formats_for(study):
        raise InputError(f"{wanted.title} refers to its source images, so it needs a DICOM study.")
    check_writable(path, study.source.inputs if study else ())
    # DICOM files have any ending or none, but not that of another format.
    others = tuple(end for known in FORMATS.values() if not known.is_dicom for end in known.endings)
    if not wanted.is_dicom or path.name.lower().endswith(others):
        check_ending(path, wanted.endings, wanted.title)
    return format


def export(
    study: Study,
    findings: Sequence[Finding],
    path: str | Path,
    format: str | None = None,
    *,
    every_slice: bool = False,
    time_point: str | None = None,
    inputs: Sequence[Path] = (),
    progress: Progress = no_progress,
) -> None:
    """Write lesions or other structures. What the format cannot hold is named in an `InputWarning`.

    Parameters
    ----------
    study
        The scan that they lie on.
    findings
        Each is labelled with its ``number``, or else with its place in the list, from 1.
    path
        The file to write. A report with contours also writes their SEG, as ``NAME.seg.dcm``.
    format
        A key of `FORMATS`. By default, that of the path's ending.
    every_slice
        Give a SEG a frame on each source slice, for viewers that misplace shorter ones.
    time_point
        A report's name for the visit. By default the scan's trial time point, or else its date.
    inputs
        Files that must not be replaced, besides the study's.
    progress
        Called for each structure of the slow formats, RTSTRUCT and meshes. If it raises, nothing is written.

    Examples
    --------
    >>> from napari_sambas.io.export import export
    >>> from napari_sambas.io.finding import Finding
    >>> export(study, [Finding("Glioma", sambas.segment(study, [axis]).mask)], "lesions.seg.nrrd")
    """
    path = user_path(path)
    format = check_output(path, format, study)
    inputs = [*map(user_path, inputs), *study.source.inputs]
    check_writable(path, inputs)
    title, numbered = FORMATS[format].title, _numbered(findings)
    masks = {number: finding.mask for number, finding in numbered.items() if finding.mask}
    files = {}
    if format in VOLUME_FORMATS:
        write_labels(study, numbered, path)
    elif not (masks or (format == "sr" and any(finding.axes for finding in findings))):
        raise InputError(f"There is no lesion with a contour to write as {title}.")
    elif FORMATS[format].is_dicom:
        from napari_sambas.io.dicom.exports.files import dicom_files

        files = dicom_files(study, numbered, path, format, every_slice, time_point, progress)
    else:
        files = {path: mesh_file(masks, format, progress)}
    with ExitStack() as drafts:
        for file, parts in files.items():
            with drafts.enter_context(atomic_path(file, inputs)).open("wb") as draft:
                draft.writelines(parts)
    without = (each for each in findings if not each.mask and not (format == "sr" and each.axes))
    if lost := [each.name for each in without if each.name]:
        warn(f"The {title} file has no voxels of what has no contour: {', '.join(lost)}.")


def _numbered(findings: Sequence[Finding]) -> dict[int, Finding]:
    numbered = {each.number or place: each for place, each in enumerate(findings, start=1)}
    if len(numbered) < len(findings) or not all(0 < number <= HIGHEST_LABEL for number in numbered):
        raise InputError(f"Each finding needs a label number of its own, from 1 to {HIGHEST_LABEL:,}.")
    return dict(sorted(numbered.items()))
