"""Where the selected lesion's long and short axis were measured, which need not be on the drawn slice."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from napari_sambas.core.mask import Mask
from napari_sambas.core.measures import chords
from napari_sambas.ui.state.desk import Chords, Desk
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.workers.lane import Lane


class Calipers:
    def __init__(self, session: Session, desk: Desk) -> None:
        self._session, self._desk = session, desk
        self.lane = Lane("calipers")
        session.shown.connect(self.find)
        session.closed.connect(self.lane.forget)
        self.find()

    def find(self, then: Callable[[np.ndarray], object] | None = None) -> None:
        """Put the chords on the desk. ``then`` is given the middle of the long one, in RAS."""
        current, known = self._session.case.current, self._desk.chords
        if current and current.has_contour and (then or not known or known.mask is not current.mask):
            self.lane.run(partial(_chords_of, current.mask), partial(self._show, then))

    def _show(self, then: Callable[[np.ndarray], object] | None, chords: Chords) -> None:
        self._desk.chords = chords
        self._desk.redrawn.emit()
        if then:
            then(chords.mask.grid.to_world(chords.ends[0].mean(axis=0)))


def _chords_of(mask: Mask) -> Chords:
    return Chords(mask, mask.grid.to_index(np.array(chords(mask))))
