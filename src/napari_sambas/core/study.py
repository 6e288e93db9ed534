"""A scan: one or more contrasts on one grid."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, get_args

from napari_sambas.core.acquisition import Acquisition
from napari_sambas.core.grid import Grid
from napari_sambas.core.mask import Mask
from napari_sambas.core.volume import Volume

Modality = Literal["CT", "MR", "PET"]
Mark = Literal["lesions", "labels"]
"""What a written file holds: numbered lesions, or labels of another kind, such as parts or tissues."""

MODALITIES: tuple[Modality, ...] = get_args(Modality)
MR_CONTRASTS = ("T1", "T1c", "T2", "FLAIR")


class Source(Protocol):
    """Where a study came from, which decides how results are written."""

    @property
    def stored(self) -> Grid:
        """The reference image's grid, in its file's voxel order. For DICOM: columns, rows, slices."""

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The study's files, which no result may replace."""

    def save_nifti(self, volume: Volume, path: str | Path, *, mark: str | None = None) -> None:
        """Write a volume on the study's grid with the reference image's own voxel order and header.

        The header keeps the ``mark``: a `Mark`, or for an image what it shows. A file with a `Mark` is never
        taken for an image, and a later result may replace it.
        """

    def save(self, volume: Volume, path: str | Path, *, mark: str | None = None) -> None:
        """The same as NIfTI, NRRD or MHA, by the path's ending."""


@dataclass(frozen=True, eq=False)
class Study:
    """A scan, as `open_study` gives it.

    Attributes
    ----------
    images
        Volumes by contrast name, the reference first, on one grid whose axes run superior, posterior, left.
        CT is in HU and PET in body-weight SUV.
        A name other than T1, T1c, T2, FLAIR, CT or PET is a contrast of unknown kind.
    modality
        ``"CT"``, ``"MR"`` or ``"PET"``.
    in_suv
        Whether it has a PET in SUV. False, with a warning, for a PET whose files do not give SUV.
    ct
        The CT that was acquired with a PET, in HU on a grid of its own, to show under it. Otherwise None.
    acquisition
        What DICOM files say of the scan and the patient.
    oriented
        False if the files do not say which side is left.
    warnings
        What opening it issued as `InputWarning`.
    doubts
        The warnings that bear on measures, as clauses that name no file. They flag each lesion.
    as_stored
        The reference with its file's own values, if those were converted. Saved cases know a scan by them.

    Examples
    --------
    >>> study = sambas.open_study("sample_data/brain")
    >>> voxel_mm, t2 = study.grid.spacing, study.images["T2"].array
    """

    images: Mapping[str, Volume]
    modality: Modality
    source: Source
    acquisition: Acquisition = field(default_factory=Acquisition)
    oriented: bool = True
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    as_stored: Volume | None = None
    in_suv: bool = False
    ct: Volume | None = None

    @property
    def reference(self) -> Volume:
        return next(iter(self.images.values()))

    @property
    def grid(self) -> Grid:
        return self.reference.grid

    @property
    def slice_thickness_mm(self) -> float:
        """As acquired where the files say so, otherwise the voxels' longest side."""
        return self.acquisition.slice_thickness_mm or float(self.grid.spacing.max())

    def crosses_gap(self, mask: Mask) -> bool:
        """Whether part of the mask lies where slices are missing, so that its measures are estimates."""
        return any(gap.reached_by(mask) for gap in self.acquisition.gaps)

    def same_patient_as(self, other: Study) -> bool | None:
        """None if either scan names nobody, as NIfTI never does."""
        return self.acquisition.patient.is_same(other.acquisition.patient)
