"""Lesions and other structures, as they come from files and go to them."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

from napari_sambas.core.axis import Axis
from napari_sambas.core.mask import Mask

Code = tuple[str, str, str]
"""A coded concept: its value, its scheme and its meaning."""

LESION: Code = ("52988006", "SCT", "Lesion")
ABNORMAL_STRUCTURE: Code = ("49755003", "SCT", "Morphologically Abnormal Structure")
TISSUE: Code = ("85756007", "SCT", "Tissue")
LYMPH_NODE: Code = ("59441001", "SCT", "Lymph node")
SITE_CODES: dict[str, Code] = {
    "node": LYMPH_NODE,
    "brain": ("12738006", "SCT", "Brain"),
    "lung": ("39607008", "SCT", "Lung"),
    "liver": ("10200004", "SCT", "Liver"),
}


@dataclass(frozen=True)
class StructureType:
    """What a structure is, in the terms of each format. By default, a lesion."""

    use: str = "GTV"
    """An RTSTRUCT's interpreted type, such as ``GTV``, ``ORGAN`` or ``EXTERNAL``. It may be empty."""
    category: Code = ABNORMAL_STRUCTURE
    code: Code = LESION
    """With the category, the type of a segment in a DICOM SEG or in 3D Slicer."""
    modifier: Code | None = None
    """Such as left or right."""

    def __str__(self) -> str:
        return self.code[2] if self.code != TISSUE and self.use in ("", "ORGAN") else self.use

    @property
    def is_lesion(self) -> bool:
        return self.use == "GTV" or self.code == LESION


@dataclass(frozen=True, eq=False)
class Finding:
    """A lesion, or another structure, to export.

    Examples
    --------
    >>> from napari_sambas.io.finding import Finding
    >>> node = Finding("Subcarinal", axes=[axis], number=3, site="node")
    """

    name: str
    mask: Mask | None = None
    """None for a lesion that has only axes."""
    axes: Sequence[Axis] = ()
    """As drawn; the first is the long axis."""
    uid: str | None = None
    """Any text that stays the same for this lesion, over exports and visits. It gives the tracking UID."""
    number: int | None = None
    """Its label in every format. By default, its place in the list, from 1."""
    colour: str | None = None
    """As ``#rrggbb``."""
    type: StructureType = StructureType()
    site: str = ""
    """The organ, such as ``liver``; ``node`` for a lymph node."""
    doubts: tuple[str, ...] = ()
    """What its file left uncertain, as clauses to add to the lesion's flags."""
    is_one_lesion: bool = True
    """False for another program's label, whose separate pieces may be separate lesions."""

    @property
    def is_node(self) -> bool:
        return self.site == "node"

    def rgb(self, number: int) -> tuple[int, ...]:
        """Its colour from 0 to 255. Without one, numbers get hues that are a golden angle apart."""
        if self.colour:
            return tuple(bytes.fromhex(self.colour[1:7]))
        return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(0.382 * (number - 1) % 1, 0.75, 1))


@dataclass(frozen=True, eq=False)
class NamedMask(Finding):
    """A finding that was read from a mask file, and so has a mask."""

    mask: Mask


def colour_of(rgb: Sequence[float]) -> str | None:
    """Three values from 0 to 255 as ``#rrggbb``; None for anything else."""
    return f"#{bytes(map(round, rgb)).hex()}" if len(rgb) == 3 and all(0 <= x <= 255 for x in rgb) else None
