"""What the last step added to a lesion and took from it, shown for a moment in every plane."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import ndimage

from napari_sambas.core.contour import on_slices
from napari_sambas.core.grid import Slice
from napari_sambas.core.mask import Mask
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import Overlay, ViewState
from napari_sambas.ui.views.crosshair import Crosshair
from napari_sambas.ui.workers.timers import postponed

SHOWN_MS = 1200
GAINED, LOST = 1, 2
COLOURS = {GAINED: (95, 224, 160, 130), LOST: (255, 107, 107, 130)}


class Changes:
    def __init__(self, session: Session, view: ViewState, crosshair: Crosshair) -> None:
        self._session, self._view, self._crosshair = session, view, crosshair
        self._worker = session.workers.new("changes")
        self._before = session.case
        self._edited: tuple[Slice, np.ndarray] | None = None
        self._fading = postponed(lambda: view.show_overlay(self, None))
        self._fading.setInterval(SHOWN_MS)
        session.cleanup.callback(self._fading.stop)
        session.shown.connect(self._compare)

    def look_from(self, place: Slice) -> None:
        """The next step edits this slice. Planes that would miss its change are taken there."""
        self._edited = place, self._view.point

    def _compare(self) -> None:
        before, self._before = self._before, self._session.case
        edited, self._edited = self._edited, None
        new = self._session.case.current
        if new and (old := before.find(new.id)) and old.mask and new.has_contour and old.mask is not new.mask:
            job = partial(_difference, old.mask, new.mask, edited[0] if edited else None)
            self._worker.start(lambda _: job(), lambda found: self._show(*found, edited))

    def _show(
        self, overlay: Overlay, place: np.ndarray | None, edited: tuple[Slice, np.ndarray] | None
    ) -> None:
        view = self._view
        view.show_overlay(self, overlay)
        self._fading.start()
        if place is not None and edited and edited[1] is view.point and view.mouse_is_up.is_set():
            is_seen = [overlay.section(across, at).any() for across, at in enumerate(view.point)]
            self._crosshair.move_to(np.where(is_seen, view.point, place))


def _difference(old: Mask, new: Mask, edited: Slice | None) -> tuple[Overlay, np.ndarray | None]:
    """The change, and the index of its deepest voxel on the edited slice."""
    changed = (new - old) | (old - new)
    values = np.where(new.within(changed.box), np.uint8(GAINED), np.uint8(LOST)) * changed.voxels
    overlay = Overlay(values, changed.box, COLOURS)
    if not (edited and (section := on_slices(changed, [edited]))):
        return overlay, None
    depth = ndimage.distance_transform_edt(np.pad(section.voxels.squeeze(edited[0]), 1))[1:-1, 1:-1]
    deepest = np.unravel_index(depth.argmax(), section.voxels.shape)
    return overlay, np.add(deepest, [part.start for part in section.box])
