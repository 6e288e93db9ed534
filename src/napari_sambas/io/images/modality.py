"""Whether an image is CT, MR or PET, from what is said of it and from its values; and CT in HU."""

from __future__ import annotations

import re

import numpy as np

from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Grid
from napari_sambas.core.study import MODALITIES, Modality
from napari_sambas.core.volume import Volume
from napari_sambas.io.images.contrasts import contrast_named
from napari_sambas.io.images.notes import warn
from napari_sambas.io.images.values import rescaled, thinned

AIR_HU = -1024
STORED_OFFSET = 1024
"""What scanners add to HU to store them unsigned, and some converters forget to take off."""
HU_LIMIT = 3100
"""Twelve bits reach 3071 HU, and scanners pad down to -3024."""
LARGEST_CROP_MM = 130

# "pt" before a number is a patient, and "ct" before 1 is a contrast-enhanced T1.
_NAMES: dict[Modality, str] = {
    "CT": r"(ce|nc|nce|ld|cb|p)?ct(a|res|ac)?",
    "PET": r"pet|spect|suv(bw)?|pt$",
    "MR": r"mri?|adc|dwi",
}


def checked_modality(name: str | None) -> Modality | None:
    """The modality that the user gave, in any case."""
    if name is None:
        return None
    for modality in MODALITIES:
        if str(name).strip().upper() == modality:
            return modality
    raise InputError(f"The modality is one of {', '.join(MODALITIES)}, not {name!r}.")


def modality_in(name: str) -> Modality | None:
    """What the last telling word of a file's, layer's or channel's name says."""
    words = re.findall(r"[^\W_]+", name.lower())
    for at in reversed(range(len(words))):
        if contrast_named(words[at]):
            return "MR"
        for modality, pattern in _NAMES.items():
            if re.match(rf"({pattern})(0\d+)?\b", " ".join(words[at:])):
                return modality
    return None


def identified(
    image: Volume, stated: Modality | None, named: Modality | None, calibrated: bool = False
) -> tuple[Modality, Volume]:
    """The image's modality, and the image with a CT's values in HU.

    What the user or DICOM ``stated`` is final. What a name says yields to values that clearly say otherwise.
    The values of a ``calibrated`` CT, as DICOM's is, are changed only if they are clearly not HU.
    """
    if stated in ("MR", "PET"):
        return stated, image
    values = _unpadded(thinned(image.array))
    said = stated or named
    if _is_shifted_ct(values, named_ct=said == "CT" and not calibrated) and said in ("CT", None):
        warn(f"The CT is stored as HU + {STORED_OFFSET}, and is read as HU.")
        if said is None:
            warn_of_doubt("CT", f"its values look like HU + {STORED_OFFSET}")
        return "CT", _in_hu(image, STORED_OFFSET)
    if stated and calibrated:
        return stated, image
    if said == "CT":
        # Normalised values have a narrow range, and those of a windowed picture start at zero.
        plausible = np.ptp(values) > 20 and _tissue_share(values) > 0.25
        modality: Modality = "CT" if stated or plausible else "MR"
        if not (stated or (plausible and values.min() != 0)):
            warn_of_doubt(modality, "it is named as a CT, but its values may not be Hounsfield units")
        return modality, _in_hu(image) if modality == "CT" else image
    # "t1" in a CT's name is a time point, and "pet" the examination that it was part of.
    if _is_ct(values) and (said is None or _shows_air(values)):
        if _share(values, -1100, -300) < 0.1 and _without_fill(values).size < 0.7 * values.size:
            warn_of_doubt("CT", "it has negative values, but a blank background in place of air")
        return "CT", _in_hu(image)
    if said is None and _is_suv(values):
        return "PET", image
    if said is None and np.percentile(values, 0.1) < -30:
        warn_of_doubt("MR", "it has negative values, but not those of a CT")
    elif said is None and _may_be_shifted_crop(values, image.grid):
        warn_of_doubt("MR", f"it could also be a crop of a CT, stored as HU + {STORED_OFFSET}")
    return said or "MR", image


def looks_like_ct(array: np.ndarray) -> bool:
    return _is_ct(_unpadded(thinned(array)))


def looks_like_suv(array: np.ndarray) -> bool:
    """Whether a PET's brighter part lies where SUVs do. Becquerels and counts are in the thousands.

    One that peaks at 1 or just under it was normalised: a healthy liver alone reaches 2.
    """
    if 0.999 < array.max() <= 1:
        return False
    sample = thinned(array).astype(float)
    return bool(sample[sample >= sample.min() / 2 + sample.mean() / 2].mean() < 50)


def doubt_of(modality: Modality) -> str:
    return f"the scan is read as {modality}, which is in doubt"


def warn_of_doubt(modality: Modality, why: str) -> None:
    warn(
        f"The scan is read as {modality}, which is in doubt: {why}. Set it with --modality.",
        doubt=doubt_of(modality),
    )


def _unpadded(sample: np.ndarray) -> np.ndarray:
    kept = sample[(sample > -1100) & ~_is_high_padding(sample, sample)]
    return np.asarray(kept if kept.size else sample.ravel(), np.float32)


def _is_high_padding(values: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Such as 32767, or -2000 read as unsigned. Metal is as bright, but never so much of a scan."""
    top = sample.max()
    return (values == top) & bool(top > HU_LIMIT and np.mean(sample == top) > 0.02)


def _in_hu(image: Volume, offset: int = 0) -> Volume:
    """Padding beyond what scanners write becomes air."""
    sample = thinned(image.array)
    if not offset and sample.min() > -HU_LIMIT and not _is_high_padding(sample, sample).any():
        return image
    hounsfield = np.maximum(image.array - np.float32(offset), AIR_HU, dtype=np.float32)
    hounsfield[_is_high_padding(image.array, sample)] = AIR_HU
    whole = image.array.dtype.kind != "f"
    return Volume(rescaled(hounsfield.astype(np.int32) if whole else hounsfield), image.grid)


def _share(values: np.ndarray, low: float, high: float) -> float:
    return float(np.mean((values >= low) & (values < high)))


def _tissue_share(values: np.ndarray) -> float:
    """Of all that would be denser than lung, the share that would be fat or soft tissue."""
    dense = _share(values, -300, np.inf)
    return _share(values, -300, 300) / dense if dense else 1.0


def _commonest_tissue(values: np.ndarray) -> float:
    counts, edges = np.histogram(values, 120, (-300, 300))
    return float(edges[np.convolve(counts, [1, 4, 6, 4, 1], "same").argmax()] + 2.5)


def _without_fill(values: np.ndarray) -> np.ndarray:
    """Backgrounds are filled with zero or with the lowest value, in any modality."""
    rest = values[(values > values.min()) & (values != 0)]
    return rest if rest.size else values


def _shows_air(values: np.ndarray) -> bool:
    """A subtraction MR reaches as far below zero, but equally far above."""
    rest = _without_fill(values)
    return _share(rest, -1100, -300) > 2 * _share(rest, 300, np.inf) + 0.01


def _is_ct(values: np.ndarray) -> bool:
    """Air or fat below zero, and tissue where it belongs. MR with negative values is commonest at zero."""
    rest = _without_fill(values)
    if np.percentile(values, 0.1) > -30 or _tissue_share(rest) < 0.5:
        return False
    in_air = _share(values, -1100, -900) > 0.1 and rest.min() < 0
    is_tissue = in_air or abs(_commonest_tissue(rest)) > 15
    # Without fat, all that a CT shows is soft tissue, whose range is narrow.
    is_narrow = _share(rest, -300, -30) > 0 or np.ptp(np.percentile(rest, [10, 90])) < 120
    return _shows_air(values) or bool(is_tissue and is_narrow and _tissue_share(rest) > 0.85)


def _is_shifted_ct(values: np.ndarray, named_ct: bool) -> bool:
    """Unnamed, it must show air, fat and soft tissue, and CT's gap between air and fat."""
    shifted = _without_fill(values) - STORED_OFFSET
    if _share(shifted, -np.inf, -1100) > 0.001 or _tissue_share(shifted) < 0.5:
        return False
    if named_ct:
        return _share(shifted, -700, np.inf) > 0.01
    tissue = _share(shifted, -200, 250)
    parts = _share(shifted, -1100, -700), _share(shifted, -150, -50), _share(shifted, 10, 200)
    gap = _share(shifted, -700, -300)
    return tissue > 0.1 and gap < min(tissue / 4, 2 * parts[0]) and min(parts) > tissue / 50


def _may_be_shifted_crop(values: np.ndarray, grid: Grid) -> bool:
    """Whether it could be lung or an organ at HU + 1024. Muscle and fat may give the same values on MR."""
    shifted = values - STORED_OFFSET
    lung, tissue = _share(shifted, -1100, -650), _share(shifted, -30, 120)
    beside = max(_share(shifted, -330, -180), _share(shifted, 150, 300), 0.002)
    is_lung = _share(shifted, -980, -650) > 0.2 and tissue > beside
    is_organ = _share(shifted, -200, 250) > 0.9 and 20 < _commonest_tissue(shifted) < 160
    # A small crop has too little tissue for a second peak. It is enough that values run up towards it.
    is_small = (grid.spacing * grid.shape).max() < LARGEST_CROP_MM
    between = min(_share(shifted, low, low + 150) for low in (-700, -550, -400, -250))
    return bool(
        is_lung or is_organ or (is_small and between > 0.0005 and (lung > 0.2 or tissue > 2 * beside))
    )


def _is_suv(values: np.ndarray) -> bool:
    """Most of a body is near 1 or below, and a little of it is many times that."""
    if values.min() < -0.1 or not 2 < values.max() < 500 or (values == values.round()).all():
        return False
    body = values[values > 0.1]
    usual = np.median(body)
    return bool(usual < 1.5 and values.max() > 7 * usual)
