"""A study in the viewer, with its case. Its layers carry it, so it outlives the dock."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pint
from napari.layers import Image, Layer

from napari_sambas.case.reading import Reading
from napari_sambas.case.saves.autosave import Autosave
from napari_sambas.case.saves.store import Store
from napari_sambas.case.windows import windows_for
from napari_sambas.core.grid import PLANES, Grid
from napari_sambas.core.study import Study
from napari_sambas.io.open import study_from_array
from napari_sambas.segmentation.sites.identify import site_of

if TYPE_CHECKING:
    from napari_sambas.ui.cohort.review import Review

SCAN, CONTRAST = "sambas_scan", "sambas_contrast"

# napari shows a volume's first axis as slices, its second downwards and its third rightwards.
_AS_SHOWN = np.array([[0, 0, -1], [0, -1, 0], [1, 0, 0]])


class Scan:
    def __init__(
        self,
        study: Study,
        name: str,
        notes: Sequence[str] = (),
        path: Path | None = None,
        picked: Mapping[str, str] | None = None,
        store: Store | None = None,
    ) -> None:
        self.study, self.name, self.path = study, name, path
        self.picked = picked or {}
        """Each contrast's series, if the user chose them."""
        self.notes = tuple(notes)
        """What the reader should know about the images."""
        self.point = np.array(study.grid.shape) // 2
        """The voxel that the views open on: where the reader left them."""
        self.is_foreign = False
        """Whether another plugin's layer holds the image. It carries the scan only while that is read."""
        self.follows: Scan | None = None
        """The earlier scan that this one is compared with."""
        self.units = (pint.Unit("mm"),) * 3
        """Made here, in a worker, since the first unit takes half a second."""
        self.reading = Reading(study)
        self.review: Review | None = None
        """Its place in the batch that it was opened from."""
        self.store = store or Store(study)
        self.autosave = Autosave(self.store)
        site = site_of(study)
        self.windows = {
            name: windows_for(each.array, study.modality, site) for name, each in study.images.items()
        }

    def __deepcopy__(self, _: object) -> Scan:
        # napari copies a layer's metadata whenever it duplicates the layer.
        return self

    @property
    def title(self) -> str:
        """Folders of DICOM often have the same name, so the date tells visits apart."""
        date = self.study.acquisition.date
        return f"{date} · {self.name}" if date else self.name

    @property
    def sides_known(self) -> bool:
        return not any("left and right are unknown" in note for note in self.notes)

    def layer_data(self) -> list[tuple[np.ndarray, dict[str, Any], str]]:
        """An Image layer for each contrast, over the study's own arrays. Only the reference is visible."""
        return [
            (
                volume.array,
                {
                    "name": name,
                    "scale": self.study.grid.spacing,
                    "units": self.units,
                    "axis_labels": PLANES,
                    "contrast_limits": next(iter(self.windows[name].values())),
                    "interpolation2d": "linear",
                    "rgb": False,
                    "visible": volume is self.study.reference,
                    "metadata": {SCAN: self, CONTRAST: name},
                },
                "image",
            )
            for name, volume in self.study.images.items()
        ]


def scan_of(layer: Layer) -> Scan | None:
    return layer.metadata.get(SCAN)


def is_volume(layer: Layer) -> bool:
    return isinstance(layer, Image) and layer.ndim == 3 and not layer.rgb


def images_of(scan: Scan, layers: Iterable[Layer]) -> list[Image]:
    return [layer for layer in layers if scan_of(layer) is scan and CONTRAST in layer.metadata]


def placement_of(layer: Layer, shape: Sequence[int]) -> Grid:
    """From a layer's indices to napari's world, which is not patient space."""
    origin, *steps = (np.array(layer.data_to_world(point)) for point in np.eye(4, 3, k=-1))
    affine = np.eye(4)
    affine[:3] = np.column_stack([*(step - origin for step in steps), origin])
    return Grid(tuple(shape), affine)


def foreign_scan(layer: Image) -> Scan:
    """A 3D layer that another plugin opened, taken to be axial slices as napari shows them."""
    array = layer.data[0] if layer.multiscale else layer.data
    to_mm = [(1 * unit).m_as("mm") if unit.is_compatible_with("mm") else 1.0 for unit in layer.units]
    spacing = np.linalg.norm(placement_of(layer, array.shape).affine[:3, :3].T * to_mm, axis=1)
    affine = np.eye(4)
    affine[:3, :3] = _AS_SHOWN * spacing
    size = " x ".join(f"{side:.3g}" for side in spacing)
    note = f"Another plugin opened this image: left and right are unknown, and voxels are taken as {size} mm."
    scan = Scan(study_from_array(array, affine), layer.name, [note])
    scan.is_foreign = True
    return scan
