"""A coarse map of a CT's lungs, liver and brain: enough to say where a lesion is, not to outline it."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from napari_sambas.core.cached import cached_property
from napari_sambas.core.mask import bounding_box
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.morphology import IN_SLICE, holes_filled

CELL_MM = 5.0
AERATED_HU = -500
# Lung holds some tissue, so it is denser than the air around the patient or in the bowel.
GAS_HU = -965
BONE_HU = 250
SMALLEST_LUNG_ML = 60
EMPHYSEMA_ML = 1500
LIVER_HU = (25, 200)
LIVER_TOLERANCE_HU = 18
LIVER_CORE_MM = 9
LIVER_DEPTH_MM = 20
BRAIN_HU = (0, 70)
BRAIN_SECTION_MM2 = 4000


def coarse(scan: Volume) -> Volume:
    """Cells of about `CELL_MM`, each the mean of nine of its voxels, which tames the noise of a CT."""
    steps = np.clip(np.rint(CELL_MM / scan.grid.spacing), 1, scan.grid.shape).astype(int)
    counts = scan.grid.shape // steps
    offsets = [(step * np.array([1, 3, 5])) // 6 for step in steps]

    def box(*starts: int) -> tuple[slice, ...]:
        return tuple(slice(at, n * step, step) for at, n, step in zip(starts, counts, steps, strict=True))

    total = np.zeros(counts, np.float32)
    for row in offsets[1]:
        for column in offsets[2]:
            total += scan.array[box(offsets[0][1], row, column)]
    return Volume(total / 9, scan.grid.crop(box(*(each[1] for each in offsets))))


class Survey:
    """Each organ is a boolean array on ``grid``, found on first use."""

    def __init__(self, scan: Volume) -> None:
        cells = coarse(scan)
        self.hounsfield, self.grid = cells.array, cells.grid

    @cached_property
    def lung(self) -> np.ndarray:
        """Aerated pieces between the body's tissues, unless they are small or hold nothing but gas."""
        tissue = self.hounsfield > AERATED_HU
        between = _between(tissue, 1) | _between(tissue, 2)
        outside = ~holes_filled(self.hounsfield >= GAS_HU)
        aerated = ~tissue & between & ~ndimage.binary_dilation(outside, IN_SLICE)
        pieces, count = ndimage.label(aerated)
        cores = pieces[ndimage.binary_erosion(aerated, IN_SLICE)]
        gas = pieces[self.hounsfield < GAS_HU]
        size, core, gas = (np.bincount(each.ravel(), minlength=count + 1) for each in (pieces, cores, gas))
        ml = size * self.grid.voxel_volume_mm3 / 1000
        smallest = SMALLEST_LUNG_ML * min(1, self.grid.shape[0] * self.grid.spacing[0] / 100)
        is_lung = (ml > EMPHYSEMA_ML) | ((ml > smallest) & (gas < core / 2))
        return aerated & is_lung[pieces]

    @cached_property
    def near_lung(self) -> np.ndarray:
        return ndimage.maximum_filter(self.lung, 3)

    @cached_property
    def brain(self) -> np.ndarray:
        """Large sections of brain density, with bone nearly all round."""
        soft = (self.hounsfield > BRAIN_HU[0]) & (self.hounsfield < BRAIN_HU[1])
        filled = holes_filled(ndimage.binary_erosion(soft, IN_SLICE))
        pieces, count = ndimage.label(filled, IN_SLICE)
        rim = filled & ~ndimage.binary_erosion(filled, IN_SLICE)
        by_bone = ndimage.maximum_filter(self.hounsfield > BONE_HU, (1, 7, 7))
        counted = (filled, rim, rim & by_bone)
        size, edge, bony = (np.bincount(pieces[each], minlength=count + 1) for each in counted)
        large = size * self.grid.spacing[1:].prod() > BRAIN_SECTION_MM2
        vault = (large & (bony > 0.85 * edge))[pieces]
        return ndimage.binary_dilation(ndimage.binary_propagation(vault, mask=filled), IN_SLICE, 2)

    @cached_property
    def liver(self) -> np.ndarray:
        """The deepest even tissue on the patient's right, with the lesions and vessels in it."""
        nothing = np.zeros(self.grid.shape, bool)
        soft = (self.hounsfield > LIVER_HU[0]) & (self.hounsfield < LIVER_HU[1])
        leftward, backward = self._from_middle()
        right = soft & (leftward < -40)
        inner = ndimage.binary_erosion(right, IN_SLICE, 2)
        if not inner.any():
            return nothing
        smooth = ndimage.uniform_filter(self.hounsfield, (1, 3, 3))
        counts, edges = np.histogram(smooth[inner], 35, LIVER_HU)
        level = edges[ndimage.gaussian_filter1d(counts.astype(float), 1).argmax()] + 2.5
        even = np.abs(self.hounsfield - level) < LIVER_TOLERANCE_HU + 0.06 * level
        # Vessels are brighter than the liver and lesions mostly darker, but neither is fat, gas or bone.
        even |= soft & (ndimage.binary_closing(even, IN_SLICE) | holes_filled(even))
        # The left lobe lies in front; behind it are the stomach, the spleen and the aorta.
        even &= leftward < np.clip(-1.6 * backward - 15, -15, 65)
        box = bounding_box(even)
        if not even[box].size:
            return nothing
        depth = np.zeros(self.grid.shape, np.float32)
        padded = np.pad(even[box], [(0, 0), (1, 1), (1, 1)])
        depth[box] = ndimage.distance_transform_edt(padded, self.grid.spacing)[:, 1:-1, 1:-1]
        deepest = np.unravel_index((depth * right).argmax(), depth.shape)
        if depth[deepest] < LIVER_DEPTH_MM:
            return nothing
        pieces, _ = ndimage.label(depth > LIVER_CORE_MM)
        core = pieces == pieces[deepest]
        # Without contrast the heart continues the liver, but only the liver reaches far to the right.
        core &= (core & (leftward < -55)).any(axis=(1, 2), keepdims=True)
        liver = ndimage.binary_dilation(core, iterations=4, mask=even)
        return nothing if self._is_paired(liver, level, leftward) else self._with_lesions(liver, soft)

    def _from_middle(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's millimetres to the left of, and behind, the middle of the body."""
        tissue = self.hounsfield > AERATED_HU
        body = (_between(tissue, 1) & _between(tissue, 2)).sum(axis=0) + 1e-6
        offsets = np.array([index - np.average(index, weights=body) for index in np.indices(body.shape)])
        return offsets[1] * self.grid.spacing[2], offsets[0] * self.grid.spacing[1]

    def _is_paired(self, organ: np.ndarray, level: float, leftward: np.ndarray) -> bool:
        """Muscles of the hip or thigh are deep and even too, but the other side has their like."""
        slices, rows, columns = np.nonzero(organ)
        mirrored = np.rint(2 * np.abs(leftward[0]).argmin() - columns).astype(int).clip(0, organ.shape[2] - 1)
        alike = np.abs(self.hounsfield[slices, rows, mirrored] - level) < LIVER_TOLERANCE_HU
        return not alike.size or (alike.mean() > 0.6 and not self.lung.any())

    def _with_lesions(self, liver: np.ndarray, soft: np.ndarray) -> np.ndarray:
        """A lesion at the capsule is a bay in the even tissue."""
        bays = _between(liver, 0).astype(int) + _between(liver, 1) + _between(liver, 2) >= 2
        near = ndimage.binary_dilation(liver, iterations=4)
        return liver | (bays & near & (soft | (self.hounsfield > -10)))


def _between(cells: np.ndarray, along: int) -> np.ndarray:
    """The cells from the first to the last true one of each line."""
    forward = np.logical_or.accumulate(cells, along)
    return forward & np.flip(np.logical_or.accumulate(np.flip(cells, along), along), along)
