"""The networks' weight files. This module does not load torch."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Literal

Name = Literal["ui-net-2d", "ui-net-3d", "brain"]

UI_NETS: tuple[Name, ...] = ("ui-net-2d", "ui-net-3d")
SHIPPED = Path(__file__).parent / "weights"


def weights_file(name: Name, folder: Path = SHIPPED) -> Path:
    return folder / f"{name}.safetensors"


def weights_digest(name: Name, folder: Path = SHIPPED) -> str:
    """A short hash that changes whenever the network's weights do."""
    return hashlib.sha256(weights_file(name, folder).read_bytes()).hexdigest()[:12]
