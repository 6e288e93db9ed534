"""From the chosen images to a study's: named, finite, in reading order and on one grid."""

from __future__ import annotations

from collections.abc import Sequence

from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Grid
from napari_sambas.core.study import MODALITIES, MR_CONTRASTS, Modality, Source, Study
from napari_sambas.core.volume import Volume
from napari_sambas.io.images.choices import Choice
from napari_sambas.io.images.contrasts import EMISSION
from napari_sambas.io.images.modality import identified, looks_like_suv, modality_in
from napari_sambas.io.images.notes import warn, warn_of_no_suv
from napari_sambas.io.images.values import finite


def check_solid(grid: Grid, what: str) -> None:
    if min(grid.shape) < 2:
        size = " x ".join(map(str, grid.shape))
        raise InputError(f"{what} is a 2D image ({size}): only one slice, where a 3D volume is needed.")


def study_of(
    chosen: Sequence[Choice],
    volumes: Sequence[Volume],
    source: Source,
    unknown: str,
    stated: Modality | None,
    named: Modality | None = None,
    calibrated: bool = False,
    in_suv: bool | None = None,
) -> Study:
    """One study from the chosen images.

    ``stated`` is the user's or DICOM's word for the modality, and ``named`` what a file's name says.
    ``calibrated`` and ``in_suv`` are what DICOM knows of the values. Other files' values are judged.
    """
    kinds = [modality_in(choice.contrast or "") for choice in chosen]
    # Several contrasts are MR whatever their values, while one "t1" may be a CT's time point.
    stated = stated or (kinds[0] if kinds[0] != "MR" or len(chosen) > 1 else None)
    modality, reference = identified(volumes[0], stated, kinds[0] or named, calibrated)
    ct = None
    if modality == "PET" and kinds[1:] == ["CT"]:
        chosen, ct, volumes = chosen[:1], identified(volumes[1], "CT", None, calibrated)[1], volumes[:1]
    images = on_one_grid(names_of(chosen, modality, unknown), [reference, *volumes[1:]])
    pet = next(iter(images.values())) if modality == "PET" else images.get("PET")
    if pet and in_suv is None and not (in_suv := looks_like_suv(pet.array)):
        warn_of_no_suv(
            "The PET's values are too high to be SUV, or scaled to 1, and only DICOM's tags give it"
        )
    as_stored = None if reference is volumes[0] else volumes[0]
    return Study(images, modality, source, as_stored=as_stored, in_suv=bool(pet and in_suv), ct=ct)


def names_of(chosen: Sequence[Choice], modality: Modality, unknown: str) -> list[str]:
    """A different name for each. Images of no known contrast are ``unknown`` and their key."""
    if len(chosen) == 1:
        name = chosen[0].contrast
        if modality != "MR" and name in (None, *MR_CONTRASTS, *MODALITIES):
            return [modality]
        return [name if name and name not in MODALITIES else "image"]
    names: list[str] = []
    for choice in chosen:
        free = choice.contrast not in names
        names.append(choice.contrast if choice.contrast and free else f"{unknown} {choice.key}".strip())
    return names


def readable(volume: Volume, what: str) -> Volume:
    return Volume(finite(volume.array, what), volume.grid).in_reading_order()


def on_one_grid(names: Sequence[str], volumes: Sequence[Volume]) -> dict[str, Volume]:
    """The volumes by name, all on the grid of the first."""
    reference, images, moved = volumes[0], {}, []
    for name, volume in zip(names, volumes, strict=True):
        if not volume.grid.matches(reference.grid):
            # These load SimpleITK, which most studies never need.
            from napari_sambas.imaging.registration import aligned
            from napari_sambas.imaging.regrid import regrid

            # The scanner has aligned a PET with its CT, and they look too unlike to do better.
            is_aligned = names[0] == "CT" and name in EMISSION
            volume = regrid(volume, reference.grid) if is_aligned else aligned(volume, reference)
            moved += [name] * (not is_aligned)
        images[name] = Volume(volume.array, reference.grid)
    if moved:
        which = f"{', '.join(moved[:-1])} and {moved[-1]} were" if moved[1:] else f"{moved[0]} was"
        warn(f"{which} registered to {names[0]} and resampled to its grid.")
    return images
