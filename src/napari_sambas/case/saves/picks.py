"""Which series of a DICOM study were opened last. A case is found only on the series that it was drawn on."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from napari_sambas.case.saves.private import private_path
from napari_sambas.case.saves.store import cases_folder
from napari_sambas.core.errors import InputError
from napari_sambas.io.images.choices import Choice


def remember_pick(choices: Sequence[Choice], picked: Mapping[str, str]) -> None:
    """``picked`` has each contrast's key. A NIfTI file's is its name, which may be the patient's."""
    if all(choice.uid for choice in choices):
        with suppress(InputError), private_path(_file_for(choices)) as draft:
            draft.write_text(json.dumps(dict(picked)), "ascii")


def last_pick(choices: Sequence[Choice]) -> dict[str, str]:
    try:
        return dict(json.loads(_file_for(choices).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _file_for(choices: Sequence[Choice]) -> Path:
    digest = hashlib.sha256(repr(sorted((choice.key, choice.uid) for choice in choices)).encode())
    return cases_folder() / "series" / f"{digest.hexdigest()[:32]}.json"
