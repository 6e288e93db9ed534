"""Writing results with the geometry of the study's reference image."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
from isal import igzip
from nibabel import Nifti1Header, Nifti2Header

from napari_sambas.core.grid import Grid
from napari_sambas.core.study import Mark
from napari_sambas.core.volume import Volume
from napari_sambas.io.atomic import atomic_path, check_ending, user_path
from napari_sambas.io.nifti.header import INTENT_PREFIX
from napari_sambas.io.volumes.itk import ITK_ENDINGS, MARK_KEY, write_itk

NIFTI_ENDINGS = (".nii.gz", ".nii")
VOLUME_ENDINGS = (*NIFTI_ENDINGS, *ITK_ENDINGS)
LONGEST_NIFTI1_SIDE = 32767


@dataclass(frozen=True, eq=False)
class NiftiSource:
    """A study's `Source`, as a NIfTI header states it. Other formats have only the grid of one."""

    stored: Grid
    """The reference image's grid, in its file's voxel order."""
    inputs: tuple[Path, ...] = ()
    geometry: Nifti1Header | None = None
    """The reference image's forms and codes. Without them, results are placed by ``stored`` alone."""

    def save(self, volume: Volume, path: str | Path, *, mark: str | None = None) -> None:
        path = user_path(path)
        check_ending(path, VOLUME_ENDINGS, "NIfTI, NRRD or MHA")
        if path.suffix.lower() in ITK_ENDINGS:
            write_itk([volume.stored_as(self.stored)], path, {MARK_KEY: mark} if mark else {}, self.inputs)
        else:
            self.save_nifti(volume, path, mark=mark)

    def save_nifti(self, volume: Volume, path: str | Path, *, mark: str | None = None) -> None:
        path = user_path(path)
        check_ending(path, NIFTI_ENDINGS, "NIfTI")
        array = volume.stored_as(self.stored).array
        array = array.view(np.uint8) if array.dtype == bool else array
        header = _geometry_for(self.stored) if self.geometry is None else self.geometry.copy()
        header.set_data_dtype(array.dtype)
        if mark:
            header.set_intent("label" if mark in get_args(Mark) else "none", name=INTENT_PREFIX + mark)
        with atomic_path(path, self.inputs) as draft, draft.open("wb") as file:
            compressed = path.suffix.lower() == ".gz"
            with igzip.IGzipFile("", "wb", 1, file, mtime=0) if compressed else nullcontext(file) as stream:
                header.write_to(stream)
                header.data_to_fileobj(array, stream, rescale=False)


def _geometry_for(grid: Grid) -> Nifti1Header:
    header = Nifti1Header() if max(grid.shape) <= LONGEST_NIFTI1_SIDE else Nifti2Header()
    header.set_data_shape(grid.shape)
    header.set_xyzt_units("mm")
    header.set_sform(grid.affine, "scanner")
    directions = grid.affine[:3, :3] / grid.spacing
    is_square = np.allclose(directions.T @ directions, np.eye(3), atol=1e-3)  # A qform cannot hold a shear.
    header.set_qform(grid.affine, "scanner" if is_square else 0)
    return header
