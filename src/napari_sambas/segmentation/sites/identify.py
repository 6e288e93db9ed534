"""The site of a scan and of a lesion: from the tags where they tell, and otherwise from the image."""

from __future__ import annotations

import re
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from napari_sambas.core.axis import Axis
from napari_sambas.core.cached import cached_property
from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.pieces import largest_piece
from napari_sambas.core.site import Site
from napari_sambas.core.study import Study
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.morphology import IN_SLICE, holes_filled
from napari_sambas.segmentation.sites.survey import AERATED_HU, Survey, coarse

BODY_PARTS: dict[Site, str] = {
    "brain": r"BRAIN|CEREB|SKULL|CRANI|^HEAD$",
    "lung": r"LUNG|^(CHEST|THORAX)$",
    "liver": r"LIVER|HEPAT|^(UPPER ?)?ABDOMEN$",
    "other": r"BREAST|PROSTATE|PELVIS$|SPINE|^NECK|KIDNEY|PANCREAS|RECTUM|UTERUS|BLADDER|EXTREMITY|THIGH|LEG"
    r"|ARM|KNEE|HIP|SHOULDER|FOOT|HAND|HEART",
}
SEVERAL_PARTS = r"WHOLE|CHEST.*ABD|ABD.*PELV|NECK.*CHEST|HEAD.*NECK"
# A narrower scan is a crop: it has no room for a body's outline, nor for sides to tell apart.
NARROWEST_BODY_MM = 200
LUNG_SHARE = 0.28
LIVER_SHARE = 0.35
CROP_LIVER_HU = (55, 200)
SHELL_MM = np.array([2.0, 5.0])

_turns = np.arange(96) + 0.5
_heights, _angles = 1 - _turns / 48, np.pi * (1 + 5**0.5) * _turns
_widths = np.sqrt(1 - _heights**2)
DIRECTIONS = np.column_stack([_widths * np.cos(_angles), _widths * np.sin(_angles), _heights])


def site_of(study: Study) -> Site:
    """What the scan as a whole shows most of."""
    return _body_of(study).site


def site_at(study: Study, lesion: Axis | Mask) -> Site:
    """Where the lesion under this long axis, or this mask, lies. A chest CT holds some liver too."""
    if isinstance(lesion, Axis):
        return _body_of(study).site_around(lesion.midpoint, lesion.length_mm / 2)
    if not lesion:
        return site_of(study)
    corners = lesion.corners
    return _body_of(study).site_around(corners.mean(axis=0), np.ptp(corners, axis=0).max() / 2)


def is_seen(study: Study, site: Site) -> bool:
    """Whether an identified site rests on anatomy. In a crop, a kidney or spleen has the liver's density."""
    return site != "liver" or not _body_of(study).is_crop


class _Body:
    """What is known of one scan. It holds no reference to the study, whose end frees it."""

    def __init__(self, study: Study) -> None:
        self.scan, self.is_ct, self.is_mr = study.reference, study.modality == "CT", study.modality == "MR"
        self.has_flair = "FLAIR" in study.images
        part = study.acquisition.body_part
        named = (site for site, words in BODY_PARTS.items() if re.search(words, part))
        self.tagged = None if re.search(SEVERAL_PARTS, part) else next(named, None)
        self.is_crop = (study.grid.spacing * study.grid.shape)[1:].max() < NARROWEST_BODY_MM

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.scan)

    @cached_property
    def site(self) -> Site:
        if self.tagged:
            return self.tagged
        if not self.is_ct:
            # On PET the outline is that of the uptake, and a large tumour has a head's size and shape.
            return "brain" if self.has_flair or (self.is_mr and _is_head(coarse(self.scan))) else "other"
        survey = self.survey
        if survey.brain.any() and not survey.lung.any():
            return "brain"
        if self.is_crop:
            return _site_in_crop(survey.hounsfield.ravel(), LUNG_SHARE / 4)
        # Lungs hold three times a liver's volume, and every abdominal scan shows their bases.
        lung, liver = survey.lung.sum(), survey.liver.sum()
        return "lung" if lung > 1.8 * liver else "liver" if liver else "other"

    def site_around(self, centre: np.ndarray, radius_mm: float) -> Site:
        if not self.is_ct or self.tagged == "brain":
            # A scan of the chest or abdomen shows many organs, and only CT's values tell them apart.
            return "brain" if self.site == "brain" else "other"
        shell = (centre + (radius_mm + SHELL_MM)[:, None, None] * DIRECTIONS).reshape(-1, 3)
        values = self.scan.array[_nearest(self.scan.grid, shell)]
        if self.is_crop:
            return "brain" if self.site == "brain" else _site_in_crop(values, LUNG_SHARE / 2)
        survey = self.survey
        cells = _nearest(survey.grid, shell)
        lung = np.mean((values < AERATED_HU) & survey.near_lung[cells])
        if lung > 0.55:
            return "lung"
        if survey.liver[cells].mean() > max(LIVER_SHARE, lung):
            return "liver"
        if lung > LUNG_SHARE:
            return "lung"
        return "brain" if survey.brain[cells].mean() > 0.3 else "other"


_bodies: WeakKeyDictionary[Study, _Body] = WeakKeyDictionary()


def _body_of(study: Study) -> _Body:
    return _bodies.get(study) or _bodies.setdefault(study, _Body(study))


def _nearest(grid: Grid, points: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(np.rint(grid.to_index(points)).astype(int).clip(0, np.array(grid.shape) - 1).T)


def _site_in_crop(values: np.ndarray, lung_share: float) -> Site:
    if np.mean(values < AERATED_HU) > lung_share:
        return "lung"
    parenchyma = values[(values > CROP_LIVER_HU[0]) & (values < CROP_LIVER_HU[1])]
    return "liver" if parenchyma.size > values.size / 2 else "other"


def _is_head(scan: Volume) -> bool:
    """Whether the MR's top is a dome or a long oval of a head's size, as no trunk or limb is."""
    if np.ptp(scan.array) == 0:
        return False
    low = scan.array.min()
    signal = scan.array > low + 0.4 * (threshold_otsu(scan.array.ravel()) - low)
    body = largest_piece(ndimage.binary_opening(holes_filled(signal), IN_SLICE))
    if not body.any():
        return False
    # Below the skull's widest part come the face and the shoulders.
    top = np.flatnonzero(body.any(axis=(1, 2)))[-1]
    vault = body[max(0, top - int(90 / scan.grid.spacing[0])) :].any(axis=0)
    length, width = (np.ptp(np.argwhere(vault), axis=0) + 1) * scan.grid.spacing[1:]
    fill = vault.sum() * scan.grid.spacing[1:].prod() / (length * width)
    is_oval = 1.03 < length / width < 1.6
    is_dome = body[top].sum() < 0.4 * vault.sum() and 0.9 < length / width < 1.6
    return bool(105 < width < 195 and 125 < length < 245 and fill < 0.9 and (is_oval or is_dome))
