"""The segments of a DICOM SEG: binary, fractional or a label map."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_sambas.core.errors import InputError
from napari_sambas.core.grid import Box
from napari_sambas.core.mask import Mask, bounding_box
from napari_sambas.imaging.placement import sampled
from napari_sambas.io.dicom.described import from_lab, site_of, type_of
from napari_sambas.io.dicom.files import Files
from napari_sambas.io.dicom.frames import Frame, Groups, frames_of, groups_of
from napari_sambas.io.dicom.instance import Instance
from napari_sambas.io.dicom.masks.slabs import SAME_PLANE_MM, THICKEST_SLICE_MM, Slabs, planes_of
from napari_sambas.io.dicom.pixels import decoded
from napari_sambas.io.dicom.series.phases import are_even
from napari_sambas.io.dicom.series.stack import Stack
from napari_sambas.io.dicom.tags import NO_TAGS, Tags
from napari_sambas.io.images.limits import check_voxels
from napari_sambas.io.structures import MaskFile, Pieces, Structure, check_count

TYPE = "SegmentedPropertyTypeCodeSequence"
BACKGROUND = "125040"
MISSTATED = "the mask's frames lie further apart than it states, so each stands for the space around it"


class Section(NamedTuple):
    """One segment's values on one frame, in the box around them."""

    frame: Frame
    box: Box
    values: np.ndarray


class Slices(NamedTuple):
    slabs: Slabs
    are_uneven_source: bool = False
    """Whether they are those of an unevenly spaced study."""
    doubts: tuple[str, ...] = ()


def read_seg(files: Files, instance: Instance, tags: Tags, stack: Stack | None) -> MaskFile:
    frames, groups = frames_of(instance, tags), groups_of(tags)
    # Frames are read one at a time, and a segment keeps only the box around its pixels.
    check_voxels(len(frames) * math.prod(frames[0].pixels.shape) // 8, "The DICOM SEG")
    stated_mm = abs(groups[0]["PixelMeasuresSequence"].number("SpacingBetweenSlices"))
    segments = {int(item.number("SegmentNumber")): item for item in tags.items("SegmentSequence")}
    kind = tags.code("SegmentationType")
    coded = (number for number, item in segments.items() if item.first(TYPE).code("CodeValue") == BACKGROUND)
    background = next(coded, int(tags.number("PixelPaddingValue"))) if kind == "LABELMAP" else None
    # By position too, so that a frame which is stored twice counts once.
    sections: dict[int, dict[tuple[float, ...], list[Section]]] = defaultdict(lambda: defaultdict(list))
    for frame, values in decoded(files, frames):
        for number, pixels in _by_segment(values[None], groups[frame.index], background):
            if pixels[box := bounding_box(pixels)].size:
                sections[number][frame.position].append(Section(frame, box, pixels[box].copy()))
        check_count(len(sections))
    slices = _slices(frames, stated_mm, stack, [[at[0] for at in own.values()] for own in sections.values()])
    full = (tags.number("MaximumFractionalValue") or 255) if kind == "FRACTIONAL" else None
    structures = []
    for number in sorted({*segments, *sections} - {background}):
        item = segments.get(number, NO_TAGS)
        places = list(sections.get(number, {}).values())
        structure = Structure(
            item.text("SegmentLabel") or f"Segment {number}",
            number=number if number > 0 else max(0, *segments, *sections) + 1,
            read=partial(_pieces, places, full, slices),
            type=type_of(item, TYPE),
            colour=from_lab(item.numbers("RecommendedDisplayCIELabValue")),
            site=site_of(item),
            uid=item.code("TrackingUID") or None,
            is_empty=not places,
        )
        structures.append(structure)
    doubts = ("the mask's frames lie elsewhere than the images that they refer to",)
    return MaskFile(structures, doubts=doubts if stack and _contradicts(frames, groups, stack) else ())


def _by_segment(
    values: np.ndarray, groups: Groups, background: int | None
) -> Iterator[tuple[int, np.ndarray]]:
    if background is not None:
        yield from ((label, values == label) for label in np.unique(values[values != background]).tolist())
    else:
        yield int(groups["SegmentIdentificationSequence"].number("ReferencedSegmentNumber", 1)), values


def _pieces(places: list[list[Section]], full: float | None, slices: Slices) -> Pieces:
    least, doubts = (1.0, ()) if full is None else _threshold([each for at in places for each in at], full)
    masks = []
    for sections in places:
        first, *copies = (
            Mask.of(slices.slabs.grid(frame.pixels.shape, frame.steps, frame.origin), values >= least, box)
            for frame, box, values in sections
        )
        masks += [first, *(each - sampled(first, each.grid) for each in copies)]
    return Pieces(masks, doubts + slices.doubts, slices.are_uneven_source)


def _threshold(sections: list[Section], full: float) -> tuple[float, tuple[str, ...]]:
    """Fractions count from one half. Some programs store 1 or 100 for inside, whatever maximum they state."""
    values = np.unique(np.concatenate([np.unique(each.values) for each in sections]))
    highest = int(values[-1])
    if highest == 1 or full / 2 <= highest <= full:
        return min(full / 2, highest), ()
    if highest < full and np.count_nonzero(values) > 1:
        raise InputError(
            f"A segment's fractions never reach one half: the highest is {highest} of {full:g}. "
            "Choose the other segments with --structures, or save it as a binary SEG."
        )
    doubt = f"the mask's fractions peak at {highest} of {full:g}, which was taken as wholly inside"
    return highest / 2, (doubt,)


def _slices(
    frames: list[Frame], stated_mm: float, stack: Stack | None, segments: list[list[Section]]
) -> Slices:
    origins, normal = np.array([frame.origin for frame in frames]), frames[0].normal
    slabs = Slabs.of_stack(stack, origins, normal)
    if stack and slabs and stated_mm <= 1.5 * np.diff(stack.heights).max():
        return Slices(slabs, not are_even(stack.heights))
    # Empty frames may be left out, so the planes' distances are only multiples of the true one.
    heights = planes_of(origins @ normal)
    steps = np.diff(heights)
    step_mm = stated_mm or frames[0].thickness or float(min(steps, default=1.0))
    multiple = min(steps, default=step_mm) / step_mm
    if multiple < 1.05 or abs(multiple - round(multiple)) > 0.05:
        step_mm *= multiple
    # A lesion is never a pile of separate discs, so then the frames' own distances overrule the stated one.
    wide = _are_neighbours(heights, normal, segments) & (steps > 1.5 * step_mm)
    narrowest = wide & (steps < min(steps, default=0) + SAME_PLANE_MM)
    is_misstated = narrowest.sum() > 1 or (steps[narrowest] < THICKEST_SLICE_MM).any()
    slabs = Slabs.of_planes(normal, heights, steps.min() if is_misstated else step_mm)
    if is_misstated or (stated_mm and np.isclose(slabs.highs[:-1], slabs.lows[1:])[wide].any()):
        return Slices(slabs, doubts=(MISSTATED,) * bool(stated_mm))
    return Slices(Slabs.even(normal, heights, step_mm) if stated_mm else slabs)


def _are_neighbours(heights: np.ndarray, normal: np.ndarray, segments: list[list[Section]]) -> np.ndarray:
    """For each plane and the next, whether a segment lies over itself there, or one was stored empty."""
    linked, is_empty = np.zeros(len(heights) - 1, bool), np.ones(len(heights), bool)
    for sections in segments:
        planes = {np.abs(heights - each.frame.origin @ normal).argmin(): each for each in sections}
        is_empty[list(planes)] = False
        for at in planes.keys() & {at - 1 for at in planes}:
            linked[at] = linked[at] or _overlap(planes[at], planes[at + 1])
    return linked | is_empty[:-1] | is_empty[1:]


def _overlap(a: Section, b: Section) -> bool:
    first, second = (Mask(a.frame.grid, each.box, each.values > 0) for each in (a, b))
    return bool(first & second)


def _contradicts(frames: list[Frame], groups: list[Groups], stack: Stack) -> bool:
    """Whether a frame lies away from the one slice of the study that it refers to."""
    keys = ((frame.instance.uid, frame.frame_number or 1) for frame in stack.frames)
    heights = dict(zip(keys, stack.heights, strict=True))
    for frame, group in zip(frames, groups, strict=True):
        source, *others = group["DerivationImageSequence"].items("SourceImageSequence") or [NO_TAGS]
        key = source.code("ReferencedSOPInstanceUID"), int(source.number("ReferencedFrameNumber", 1))
        claims_its_place = key in heights and not others and source.code("SpatialLocationsPreserved") != "NO"
        if claims_its_place and abs(frame.origin @ stack.normal - heights[key]) > 0.75 * stack.step_mm:
            return True
    return False
