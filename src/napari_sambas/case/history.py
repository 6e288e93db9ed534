"""Undo and redo, as whole cases: a step restores every mask and number exactly."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from napari_sambas.case.case import Case
from napari_sambas.case.merging import stamped
from napari_sambas.case.packing import PackableMask

MOST_STEPS = 500
FEWEST_STEPS = 50
MOST_BYTES = 32 * 2**20


class History:
    """Cases share the records that a step leaves alone, so a step costs one lesion's masks, packed.

    Past `FEWEST_STEPS`, the oldest steps go once their masks exceed `MOST_BYTES`.
    """

    def __init__(self, case: Case) -> None:
        self.case = case
        self._past: deque[tuple[str, Case]] = deque(maxlen=MOST_STEPS)
        self._future: list[tuple[str, Case]] = []

    @property
    def undoable(self) -> str | None:
        """What `undo` would take back, in words."""
        return self._past[-1][0] if self._past else None

    @property
    def redoable(self) -> str | None:
        return self._future[-1][0] if self._future else None

    def push(self, what: str, case: Case) -> None:
        self._past.append((what, self.case))
        self._future.clear()
        self.case = stamped(self.case, case)
        while self._pack() > MOST_BYTES and len(self._past) > FEWEST_STEPS:
            self._past.popleft()

    def undo(self) -> None:
        if self._past:
            what, earlier = self._past.pop()
            self._future.append((what, self.case))
            self.case = earlier
            self._pack()

    def redo(self) -> None:
        if self._future:
            what, later = self._future.pop()
            self._past.append((what, self.case))
            self.case = later
            self._pack()

    def _pack(self) -> int:
        """Pack the masks that are more than a step away, and count their bytes."""
        past, future = ([case for _, case in steps] for steps in (self._past, self._future))
        near = _masks([self.case, *past[-1:], *future[-1:]])
        return sum(mask.pack() for mask in _masks(past + future) - near)


def _masks(cases: Iterable[Case]) -> set[PackableMask]:
    records = {record for case in cases for record in (*case.lesions, *case.rejected)}
    masks = (mask for each in records for mask in (each.mask, each.seeds.inside, each.seeds.outside))
    return {mask for mask in masks if isinstance(mask, PackableMask)}
