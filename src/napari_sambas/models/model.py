"""A model: the two UI-Nets, as a value that is known by its content."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from torch import Tensor

from napari_sambas.models.catalogue import read_network
from napari_sambas.models.files import SHIPPED, UI_NETS, Name, weights_digest
from napari_sambas.models.inference import Runner


@dataclass(frozen=True)
class Model:
    """The network for the live contour and the one for the lesion. Models with one digest are equal."""

    digest: str
    runners: Mapping[Name, Runner] = field(compare=False, repr=False)

    @staticmethod
    def load(folder: Path | None = None) -> Model:
        """Read the model that a folder holds now.

        Parameters
        ----------
        folder
            As ``sambas train`` writes it. By default, the shipped weights.

        Raises
        ------
        InputError
            If a network's file is missing or damaged.
        """
        folder = folder or SHIPPED
        return _read(folder, " ".join(f"{name}:{weights_digest(name, folder)}" for name in UI_NETS))

    def __call__(self, blocks: Mapping[int, Tensor]) -> Tensor:
        """The logits for a square or a cube; see `Runner`."""
        is_flat = next(iter(blocks.values())).shape[1] == 1
        return self.runners["ui-net-2d" if is_flat else "ui-net-3d"](blocks)


@lru_cache(maxsize=4)
def _read(folder: Path, digest: str) -> Model:
    return Model(digest, {name: Runner(read_network(name, folder)) for name in UI_NETS})
