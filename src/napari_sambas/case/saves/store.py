"""Where cases are kept: in the user's data folder, by the scan's content, never beside the scan."""

from __future__ import annotations

import hashlib
import os
import secrets
import threading
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from platformdirs import user_data_path

from napari_sambas.case.case import Case
from napari_sambas.case.saves.case_file import SUFFIX, Save, read_case, read_save, write_case
from napari_sambas.case.saves.private import make_private
from napari_sambas.core.errors import InputError
from napari_sambas.core.progress import Progress, no_progress
from napari_sambas.core.study import Study

_KEYS: WeakKeyDictionary[Study, str] = WeakKeyDictionary()
_LOCKS: WeakKeyDictionary[Study, threading.Lock] = WeakKeyDictionary()


def cases_folder() -> Path:
    return Path(os.environ.get("SAMBAS_CASES") or user_data_path("napari-sambas", appauthor=False) / "cases")


def scan_key(study: Study, progress: Progress = no_progress) -> str:
    """A digest of every voxel of the reference image, and of where they lie. It is computed once a study."""
    with _LOCKS.setdefault(study, threading.Lock()):
        if study not in _KEYS:
            array, grid = (study.as_stored or study.reference).array, study.grid
            digest = hashlib.sha256(repr((grid.shape, (grid.affine.round(3) + 0).tolist())).encode())
            for done, section in enumerate(array):
                progress(done, len(array))
                digest.update(np.ascontiguousarray(section, "<f4").data)
            _KEYS[study] = digest.hexdigest()[:32]
        return _KEYS[study]


class Store:
    """One window's view of a scan's saves.

    It writes only a file of its own and deletes none, so neither a second window nor a declined offer can
    cost an earlier save.
    """

    def __init__(self, study: Study, root: Path | None = None) -> None:
        self._study = study
        self._root = root or cases_folder()
        self._name = secrets.token_hex(8) + SUFFIX

    @property
    def key(self) -> str:
        return scan_key(self._study)

    @property
    def path(self) -> Path:
        return self._root / self.key / self._name

    def save(self, case: Case, path: Path | None = None) -> None:
        write_case(case, self.key, path or self.path, self._study.source.inputs if path else ())

    def load(self, path: Path) -> Case:
        return read_case(path, self.key, self._study.grid)

    def offers(self, superseded: bool = False) -> tuple[list[Save], list[str]]:
        """Other windows' saves, newest first, and why any cannot be read.

        A save that was restored into a later one is left out, unless the ``superseded`` are asked for.
        """
        saves, problems = [], []
        make_private(self._root.glob(f"{'?' * len(self.key)}/*{SUFFIX}"))
        # A file whose name starts with a dot is a save in progress, or one that was cut short.
        for path in self.path.parent.glob(f"[!.]*{SUFFIX}"):
            try:
                saves.append(read_save(path, self.key))
            except InputError as error:
                problems.append(str(error))
        included = set() if superseded else {save_id for save in saves for save_id in save.includes}
        wanted = (save for save in saves if save.names and save.id not in included and save.path != self.path)
        return sorted(wanted, key=lambda save: save.time, reverse=True), problems
