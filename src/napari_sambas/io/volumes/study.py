"""A study from a volume file, or from a folder with one file for each contrast."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from napari_sambas.core.errors import InputError
from napari_sambas.core.progress import Progress
from napari_sambas.core.study import Modality, Study
from napari_sambas.core.volume import Volume
from napari_sambas.io.images import assemble
from napari_sambas.io.images.choices import Choice, Contrasts, Series, grouped, select
from napari_sambas.io.images.contrasts import rank, standard_name
from napari_sambas.io.images.modality import modality_in, warn_of_doubt
from napari_sambas.io.images.notes import warn, warn_of_no_suv, warn_of_unknown_sides
from napari_sambas.io.nifti import header as nifti
from napari_sambas.io.nifti.voxels import NiftiSource
from napari_sambas.io.volumes.formats import Header, mark_in, mark_of, read_header, stem_of, volume_files
from napari_sambas.io.volumes.images import IMAGE_MARKS, IN_DOUBT, PET_WITHOUT_SUV
from napari_sambas.io.volumes.names import Role, dataset_channels, modality_named, role_of, roles_of

MOST_CHANNELS = 4
MOST_VOLUMES = 100_000
FIRST_TAKEN = "The first volume was taken; choose another with --series"
CHANNELS_TAKEN = "They open as channels, with volume 1 as the reference; name them with --contrasts"


def image_files(folder: Path) -> list[Path]:
    """The folder's images, a NIfTI pair counted once. Label files are not images."""
    files = (file for file in volume_files(folder) if not (role_of(file).is_labels or mark_of(file)))
    headers = (nifti.files_of(file)[0] if nifti.ENDING.search(file.name) else file for file in files)
    return list(dict.fromkeys(headers))


def folder_choices(files: Sequence[Path]) -> list[Choice]:
    roles = roles_of(files)
    proposed = _proposed(roles)
    choices = [
        Choice(file.name, "image file", proposed.get(file, role.contrast or role.modality), file in proposed)
        for file, role in roles.items()
    ]
    return sorted(choices, key=lambda choice: rank(choice.contrast))


def cases_among(files: Sequence[Path]) -> list[tuple[str, list[Path]]]:
    """A name and the files to open for each separate study among one folder's images."""
    roles = roles_of(files)
    if proposed := list(_proposed(roles)):
        case = roles[proposed[0]].case
        # One file of another name is a result that was saved here. Several are other patients.
        if sum(not f"{role.case} ".startswith(f"{case} ".lstrip()) for role in roles.values()) < 2:
            return [(case, proposed)]
    cases: list[tuple[str, list[Path]]] = []
    for same in grouped(files, lambda file: roles[file].case):
        together = list(_proposed({file: roles[file] for file in same}))
        parts = [together] if together else [[file] for file in same]
        cases += [(roles[part[0]].case if part[1:] else stem_of(part[0]), part) for part in parts]
    return cases


def _proposed(roles: Mapping[Path, Role]) -> dict[Path, str | None]:
    """With their contrasts: one case's PET and CT, one case's MR contrasts, or the only image."""
    pets, cts = ([file for file, role in roles.items() if role.modality == kind] for kind in ("PET", "CT"))
    if pets and len(cts) == 1 and len({roles[file].case for file in pets + cts}) == 1:
        return {max(pets, key=lambda file: "suv" in file.name.lower()): "PET", cts[0]: "CT"}
    contrasts = [file for file in roles if roles[file].contrast]
    plain = {roles[file].contrast for file in contrasts if roles[file].is_plain}
    proposed = [file for file in contrasts if roles[file].is_plain or roles[file].contrast not in plain]
    proposed = proposed or [file for file in roles if roles[file].is_plain] or list(roles)
    kinds, cases = {roles[file].contrast for file in proposed}, {roles[file].case for file in proposed}
    clear = len(cases) == 1 and len(kinds) == len(proposed)
    proposed.sort(key=lambda file: rank(roles[file].contrast))
    return {file: roles[file].contrast for file in proposed if clear}


def file_choices(header: Header, all_named: bool = False) -> list[Choice]:
    """A few volumes are channels. More are a time series, of which the first is proposed."""
    path, count = header.files[0], header.volumes
    names: Sequence[str | None] = []
    with suppress(InputError) if count == 1 else nullcontext():  # One volume needs no names to open.
        names = [standard_name(name) for name in dataset_channels(path)]
    if len(names) != count:
        names = [role_of(path).contrast] if count == 1 else [None] * count
    opened = count if count <= MOST_CHANNELS or all_named or all(names) else 1
    return [
        Choice(str(n + 1), f"volume {n + 1} of {count}", names[n] or None, proposed=n < opened)
        for n in range(count)
    ]


def choices_at(path: Path) -> list[Choice]:
    file = _only_file(path)
    return file_choices(_image_header(file)) if file else folder_choices(image_files(path))


def open_files(
    path: Path, series: Series, contrasts: Contrasts, modality: Modality | None, progress: Progress
) -> Study:
    """The study in one file's volumes, or in a folder's files."""
    if file := _only_file(path):
        header = _image_header(file)
        named = contrasts.split(",") if isinstance(contrasts, str) else contrasts or ()
        chosen = select(file_choices(header, len(named) == header.volumes), series, contrasts, modality)
        wanted = [(header, [int(choice.key) - 1 for choice in chosen])]
    else:
        chosen = select(folder_choices(image_files(path)), series, contrasts, modality)
        wanted = [(_image_header(path / choice.key), [0]) for choice in chosen]
    volumes: list[Volume] = []
    progress(0, len(chosen))
    with ThreadPoolExecutor(MOST_CHANNELS) as pool:
        for header, read in pool.map(lambda each: (each[0], each[0].read(each[1])), wanted):
            name = header.files[0].name
            if header.volumes > 1 and not (file and (series or chosen[0].contrast)):
                use = CHANNELS_TAKEN if read[1:] else FIRST_TAKEN if file else "The first volume was taken"
                warn(f"{name} has {header.volumes} volumes. {use}.")
            volumes += [assemble.readable(volume, name) for volume in read]
            progress(len(volumes), len(chosen))
    header, beside = wanted[0][0], volume_files(path) if path.is_dir() else _same_case(path)
    # An earlier export beside the images may be exported again.
    inputs = [file for each, _ in wanted for file in each.files] + list(filterfalse(mark_of, beside))
    geometry = header.geometry if isinstance(header, nifti.NiftiHeader) else None
    source = NiftiSource(header.grid, tuple(dict.fromkeys(map(Path.absolute, inputs))), geometry)
    unknown, hint = "volume" if file else "", modality_named(header.files[0])
    marks = [mark_in(each.files[0]) for each, _ in wanted]
    # A header outranks a name. But "MR" is also what any scan is read as when nothing tells.
    if marks[0] in IMAGE_MARKS and not (chosen[1:] or contrasts or (hint and marks[0] == "MR")):
        hint = modality_in(marks[0])
        chosen = [replace(chosen[0], contrast=(chosen[0].contrast or marks[0]) if hint == "MR" else None)]
    if not (modality or hint or contrasts) and (modality := IN_DOUBT.get(marks[0])):
        warn_of_doubt(modality, "so was the scan that it was converted from")
    in_suv = False if PET_WITHOUT_SUV in marks else None
    study = assemble.study_of(chosen, volumes, source, unknown, modality, hint, in_suv=in_suv)
    if in_suv is False and (study.modality == "PET" or "PET" in study.images):
        warn_of_no_suv("The PET was converted from files that do not give SUV")
    return replace(study, oriented=header.oriented)


def _only_file(path: Path) -> Path | None:
    """The file whose volumes are the choices; None where a folder's files are."""
    if not path.is_dir():
        return path
    files = image_files(path)
    return files[0] if len(files) == 1 and read_header(files[0]).volumes > 1 else None


def _image_header(path: Path) -> Header:
    header = read_header(path)
    assemble.check_solid(header.grid, path.name)
    if header.volumes > MOST_VOLUMES:
        raise InputError(f"{path.name} has a damaged header: it claims {header.volumes:,} volumes.")
    if not header.has_voxel_size:
        raise InputError(f"{path.name} has no usable geometry: it does not give its voxel size.")
    if not header.oriented:
        cause = "has neither sform nor qform" if nifti.ENDING.search(path.name) else "states no orientation"
        warn_of_unknown_sides(f"{path.name} {cause}")
    if header.forms_differ:
        warn(
            f"The sform and qform of {path.name} differ. The sform is used, and masks keep both.",
            doubt="the scan's sform and qform differ",
        )
    return header


def _same_case(path: Path) -> list[Path]:
    """The other contrasts and the labels beside a file that is named like one of a case's."""
    role = role_of(path)
    if not ((role.is_plain or role.modality) and role.case):
        return []
    return [file for file in volume_files(path.parent) if role_of(file).case == role.case]
