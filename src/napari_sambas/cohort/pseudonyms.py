"""Names for patients in a data set that may be passed on."""

from __future__ import annotations

import hmac
import secrets

from napari_sambas.case.saves.private import make_private, private_path
from napari_sambas.case.saves.store import cases_folder


def pseudonym(patient_key: str) -> str:
    """The same for one patient on this computer.

    Anyone can compute a patient's key from a hospital number, so it is mixed with a secret that stays here.
    """
    file = cases_folder() / ".pseudonym-secret"
    if not file.is_file():
        with private_path(file) as draft:
            draft.write_bytes(secrets.token_bytes(32))
    make_private([file])
    return hmac.new(file.read_bytes(), patient_key.encode(), "sha256").hexdigest()[:32]
