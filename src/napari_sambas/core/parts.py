"""The parts of a brain tumour."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Grid
from napari_sambas.core.maps import ENHANCING, NECROSIS, OEDEMA
from napari_sambas.core.mask import Mask
from napari_sambas.core.volume import Volume

Scheme = Literal["2021", "2023"]

ENHANCING_IN: dict[Scheme, int] = {"2021": ENHANCING, "2023": 3}
"""BraTS gave enhancing tumour label 4 until 2021, and 3 from 2023. Necrosis is 1 and oedema 2 in both."""


@dataclass(frozen=True, eq=False)
class Parts:
    """Enhancing tumour and necrosis together are exactly the lesion; its oedema lies outside it."""

    enhancing: Mask
    necrosis: Mask
    """All of the core that does not enhance, as in BraTS."""
    oedema: Mask


def parts_volume(grid: Grid, parts: Sequence[Parts], scheme: Scheme = "2021") -> Volume:
    """All the lesions' parts as BraTS labels. Where lesions overlap, the earlier keeps the voxel.

    Parameters
    ----------
    grid
        The study's grid.
    parts
        What `split_parts` returned.
    scheme
        Enhancing tumour is 4 in ``"2021"`` and 3 in ``"2023"``. Necrosis is 1 and oedema 2 in both.

    Returns
    -------
    Volume
        Of uint8, for ``study.source.save_nifti``.

    Examples
    --------
    >>> from napari_sambas.anatomy.parts import parts_volume, split_parts
    >>> parts = split_parts(study, sambas.analyze(study), [sambas.segment(study, [axis]).mask])
    >>> study.source.save_nifti(parts_volume(study.grid, parts, "2023"), "parts.nii.gz")
    """
    if scheme not in ENHANCING_IN:
        raise InputError(f"The BraTS label scheme is {' or '.join(ENHANCING_IN)}, not {scheme!r}.")
    labels = np.zeros(grid.shape, np.uint8)
    painted = [(each.oedema, OEDEMA) for each in parts]
    for each in reversed(parts):
        painted += [(each.necrosis, NECROSIS), (each.enhancing, ENHANCING_IN[scheme])]
    for mask, label in painted:
        labels[mask.box][mask.voxels] = label
    return Volume(labels, grid)
