"""A study's images as files that say what they show, since values alone cannot always tell."""

from __future__ import annotations

from pathlib import Path

from napari_sambas.core.study import MR_CONTRASTS, Modality, Study
from napari_sambas.io.images.modality import doubt_of

# NIfTI's intent name has eight letters left for these.
PET_WITHOUT_SUV = "PET raw"
IMAGE_MARKS = ("CT", "PET", PET_WITHOUT_SUV, "MR", *MR_CONTRASTS)
IN_DOUBT: dict[str, Modality] = {"CT?": "CT", "MR?": "MR"}


def save_image(study: Study, path: Path, name: str | None = None) -> None:
    """Write one of the study's images, by default the reference."""
    image = study.images[name] if name else study.reference
    name = name or next(iter(study.images))
    mark = name if name in IMAGE_MARKS else study.modality if image is study.reference else None
    if mark == "PET" and not study.in_suv:
        mark = PET_WITHOUT_SUV
    if doubt_of(study.modality) in study.doubts:
        mark = f"{study.modality}?"
    study.source.save(image, path, mark=mark)
