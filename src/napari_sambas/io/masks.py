"""Lesions from a label file, a DICOM SEG or an RTSTRUCT."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from napari_sambas.core.errors import InputError
from napari_sambas.core.mask import Mask
from napari_sambas.core.study import Study
from napari_sambas.imaging.placement import union
from napari_sambas.io.dicom.files import is_dicom
from napari_sambas.io.finding import NamedMask
from napari_sambas.io.images.notes import warn
from napari_sambas.io.labels.read import read_labels
from napari_sambas.io.open import existing
from napari_sambas.io.placing import on_grid
from napari_sambas.io.separating import lesions_in
from napari_sambas.io.structures import MaskFile, Structure
from napari_sambas.io.volumes.formats import is_volume_file, mark_of
from napari_sambas.io.volumes.names import role_of

MASK_ENDINGS = (".nii.gz", ".nii", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd", ".dcm")
MOST_NAMES_LISTED = 60

Choice = str | Sequence[str | int] | None


class EmptyMasksError(InputError):
    """The file is sound, and marks no tumour."""


def read_masks(path: str | Path, study: Study, structures: Choice = None) -> list[NamedMask]:
    """Read a mask file's lesions onto a study's grid.

    Masks are placed by patient coordinates, keep their volume, and may overlap. Another program's tumour
    label gives a lesion for each of its separate pieces, and the parts of a brain tumour give its core.

    Parameters
    ----------
    path
        NIfTI, NRRD or MHA labels, a ``.seg.nrrd`` of 3D Slicer, a DICOM SEG or an RTSTRUCT.
    study
        The scan that the masks were drawn on, or another in its frame of reference.
    structures
        Names or label numbers, as a list or as text with commas; or ``"all"``, or ``"tumours"``. By default
        the tumours, or, with a warning, everything in a file that has no tumour and is no treatment plan.

    Returns
    -------
    list of NamedMask
        Each with its ``name``, ``mask``, label ``number``, ``colour``, ``type``, ``site`` and ``doubts``.

    Raises
    ------
    InputError
        If the file is damaged or empty, belongs to another scan, or lacks a structure that was asked for.

    Examples
    --------
    >>> from napari_sambas.io.masks import read_masks
    >>> sambas.segment(study, [axis]).save("mask.nii.gz")
    >>> [each.name for each in read_masks("mask.nii.gz", study)]
    ['Lesion 1']
    """
    file = _opened(path, study)
    masks = _placed(file, _chosen(file, structures), study)
    spare = count(max(each.number for each in file.every) + 1)
    lesions: list[NamedMask] = []
    # The parts of a brain tumour's core are joined, if all were chosen.
    parts = [each for each in file.structures if each.kind == "part"]
    has_others = parts[1:] or any(each.kind in ("oedema", "cavity") for each in file.every)
    if parts and has_others and set(parts) <= set(masks):
        first = masks[parts[0]]
        pieces = lesions_in(union([masks.pop(each).mask for each in parts], study.grid))
        lesions += _numbered(first, pieces, "Tumour core {1}", spare)
    for structure, label in masks.items():
        pieces = lesions_in(label.mask) if structure.is_tumour and not file.is_ours else [label.mask]
        lesions += _numbered(label, pieces, "{} ({})" if pieces[1:] else "{}", spare)
    return lesions


def read_structures(path: str | Path, study: Study, structures: Choice = "all") -> list[NamedMask]:
    """As `read_masks`, but each structure is one mask, as the file has it: none is split or joined.

    Examples
    --------
    >>> from napari_sambas.io.masks import read_structures
    >>> [each.number for each in read_structures("sample_data/brain/sample_seg.nii.gz", study)]
    [1, 2, 4]
    """
    file = _opened(path, study)
    return list(_placed(file, _chosen(file, structures), study).values())


def list_structures(path: str | Path, study: Study) -> list[Structure]:
    """List the structures that mark something in a mask file, without placing them.

    Parameters
    ----------
    path, study
        As for `read_masks`.

    Returns
    -------
    list of Structure
        Each with its ``number``, ``name``, ``type``, ``colour``, ``is_tumour`` and ``is_node``.

    Examples
    --------
    >>> from napari_sambas.io.masks import list_structures
    >>> sambas.segment(study, [axis]).save("mask.nii.gz")
    >>> [(each.number, each.is_tumour) for each in list_structures("mask.nii.gz", study)]
    [(1, True)]
    """
    return _opened(path, study).structures


def holds_masks(path: str | Path) -> bool:
    """Whether the file is a DICOM SEG, an RTSTRUCT, or a label file by its header or its name."""
    path = Path(path)
    if is_volume_file(path):
        return role_of(path).is_labels or mark_of(path) is not None
    if not is_dicom(path):
        return False
    from napari_sambas.io.dicom.instance import tags_of  # pydicom is slow to import

    return tags_of(path).code("Modality") in ("SEG", "RTSTRUCT")


def _opened(path: str | Path, study: Study) -> MaskFile:
    with existing(path) as path:
        if is_volume_file(path):
            file = read_labels(path, study)
        elif is_dicom(path):
            from napari_sambas.io.dicom.masks.read import read_regions

            file = read_regions(path, study)
        else:
            raise InputError("Masks are one NIfTI, NRRD, MHA, DICOM SEG or RTSTRUCT file, and this is none.")
    file = file.classified()
    if not file.structures:
        raise EmptyMasksError("The mask file is empty: it marks no voxel.")
    return file


def _chosen(file: MaskFile, structures: Choice) -> list[Structure]:
    keys = [structures] if isinstance(structures, str) else structures
    chosen = _tumours(file, or_all=True) if keys is None else [s for key in keys for s in _meant(file, key)]
    if not chosen:
        raise InputError(f"No structure was chosen. {_listing(file)}")
    others = [each for each in file.structures if each not in chosen]
    is_unnamed = keys is None or all(_asks_for_tumours(file, key) for key in keys)
    if is_unnamed and any(each.kind not in ("oedema", "cavity") for each in others):
        warn(f"Only the tumours were read. --structures chooses among the others: {_names(others)}.")
    return [each for each in file.structures if each in chosen]


def _meant(file: MaskFile, key: str | int) -> list[Structure]:
    """A structure's own name comes first, since it may hold a comma or be "all"."""
    text = str(key).strip()
    if found := _named(file, key):
        if all(each.is_empty for each in found):
            raise InputError(f"The structure {found[0].name} is empty: it marks no voxel.")
        return found
    if _asks_for_tumours(file, key):
        return _tumours(file, or_all=False)
    if text.casefold() == "all":
        return file.structures
    if text and "," not in text:
        raise InputError(f"The mask file has no structure {text!r}. {_listing(file)}")
    return [each for name in text.split(",") if name.strip() for each in _meant(file, name)]


def _asks_for_tumours(file: MaskFile, key: str | int) -> bool:
    return str(key).strip().casefold() in ("tumours", "tumors") and not _named(file, key)


def _named(file: MaskFile, key: str | int) -> list[Structure]:
    """By the exact name, else by the name in any letter case, else by the number."""
    every, text = file.every, str(key).strip()
    named = [each for each in every if isinstance(key, str) and each.name.casefold() == text.casefold()]
    exact = [each for each in named if each.name == text]
    return exact or named or [each for each in every if str(each.number) == text]


def _tumours(file: MaskFile, or_all: bool) -> list[Structure]:
    if file.question:
        raise InputError(f"{file.question} {_listing(file)}")
    if tumours := [each for each in file.structures if each.is_tumour]:
        return tumours
    if empty := [each for each in file.every if each.is_tumour]:
        raise EmptyMasksError(f"The mask file's tumours are empty: {_names(empty)}. {_listing(file)}")
    kinds = {each.kind for each in file.structures}
    if not or_all or kinds <= {"oedema", "cavity"} or ("planning" in kinds and file.structures[1:]):
        raise InputError(f"No structure of the mask file is a tumour by its name or type. {_listing(file)}")
    warn(f"No structure is a tumour by its name or type, so all were read: {_names(file.structures)}.")
    return file.structures


def _placed(file: MaskFile, structures: list[Structure], study: Study) -> dict[Structure, NamedMask]:
    masks, remarks = {}, defaultdict(list)
    for each in structures:
        pieces, doubts, on_source_slices = each.read()
        pieces, doubts = list(filter(None, pieces)), file.doubts + doubts
        if not (mask := pieces and on_grid(pieces, study.grid, keep_volume=not on_source_slices)):
            remarks["left out, for lying outside this scan"].append(each)
            continue
        is_cut = not all(study.grid.contains(piece.points(per_side=32)).all() for piece in pieces)
        for remark in doubts + ("the part outside the scan was cut off",) * is_cut:
            remarks[remark].append(each)
        described = each.uid, each.number, each.colour, each.type, each.site
        masks[each] = NamedMask(each.name, mask, (), *described, doubts, file.is_ours)
    if not masks:
        raise InputError("The masks lie outside this scan. They belong to another one.")
    for remark, affected in remarks.items():
        warn(f"{_names(affected)}: {remark}.")
    return masks


def _numbered(label: NamedMask, pieces: list[Mask], name: str, spare: Iterator[int]) -> Iterator[NamedMask]:
    """A lesion for each piece. The first keeps the label's number and UID."""
    for rank, piece in enumerate(pieces, start=1):
        lesion = replace(label, name=name.format(label.name, rank), mask=piece, is_one_lesion=True)
        yield lesion if rank == 1 else replace(lesion, number=next(spare), uid=None)


def _names(structures: Sequence[Structure]) -> str:
    names, more = [each.name for each in structures], len(structures) - MOST_NAMES_LISTED
    return ", ".join(names[:MOST_NAMES_LISTED]) + f" and {more} more" * (more > 0)


def _listing(file: MaskFile) -> str:
    types = {each: f" [{each.type}]" if str(each.type) else "" for each in file.structures}
    rows = (f"\n  {each.number}: {each.name}{type}" for each, type in types.items())
    return f"Choose with --structures (structures= in Python):{''.join(rows)}"
