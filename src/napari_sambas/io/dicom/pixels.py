"""Frames' stored values, decoded."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, islice, pairwise
from typing import BinaryIO

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.encaps import generate_frames

from napari_sambas.core.errors import InputError
from napari_sambas.io.dicom.elements import UNDEFINED_LENGTH, DamagedError
from napari_sambas.io.dicom.files import Files
from napari_sambas.io.dicom.frames import Frame
from napari_sambas.io.dicom.instance import Pixels, pixel_stream

DECODING_THREADS = 4
FRAMES_AT_ONCE = 16
MOST_PADDING = 16
JPEG_2000_START = b"\xff\x4f\xff\x51"
JPEG_LS_START = b"\xff\xf7"
END_OF_IMAGE = b"\xff\xd9"

# imagecodecs loads a codec when it is first named, and decodes without holding the GIL.
DECODERS: dict[str, str] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}


def decoded(files: Files, frames: Sequence[Frame]) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each frame with its stored values, in the order that is quickest to read."""
    stored = _stored(files, frames)
    if all(frame.pixels.length != UNDEFINED_LENGTH for frame in frames):
        yield from map(_decode, stored)
        return
    with ThreadPoolExecutor(DECODING_THREADS) as pool:
        while batch := list(islice(stored, FRAMES_AT_ONCE)):
            yield from pool.map(_decode, batch)


def _stored(files: Files, frames: Sequence[Frame]) -> Iterator[tuple[Frame, bytes]]:
    in_file_order = sorted(frames, key=lambda frame: (frame.instance.name, frame.index))
    for name, group in groupby(in_file_order, key=lambda frame: frame.instance.name):
        wanted = list(group)
        pixels = wanted[0].pixels
        _check_supported(pixels)
        read = _compressed if pixels.length == UNDEFINED_LENGTH else _native
        try:
            with pixel_stream(files, name, pixels) as stream:
                yield from zip(wanted, read(stream, pixels, [frame.index for frame in wanted]), strict=True)
                if files.archive:
                    stream.read()  # A zip compares its checksum only at the end.
        except Exception:
            raise _damaged(wanted[0]) from None


def _check_supported(pixels: Pixels) -> None:
    if pixels.length == UNDEFINED_LENGTH and pixels.syntax not in (*DECODERS, uid.RLELossless):
        known = uid.UID(pixels.syntax).name if pixels.syntax in uid.AllTransferSyntaxes else "unknown"
        raise InputError(f"The images' compression is not supported: its transfer syntax is {known}.")
    if pixels.bits_allocated not in ((32, 64) if pixels.kind == "f" else (1, 8, 16, 32, 64)):
        raise InputError(f"Pixels of {pixels.bits_allocated} bits are not supported.")


def _native(stream: BinaryIO, pixels: Pixels, indices: list[int]) -> Iterator[bytes]:
    """Single bits, which run on from frame to frame, come as a byte each."""
    bits = math.prod(pixels.shape) * pixels.bits_allocated
    _check_count(8 * pixels.length // (pixels.bits_allocated * pixels.frames), pixels)
    for index in indices:
        start, skipped = divmod(index * bits, 8)
        size = math.ceil((skipped + bits) / 8)
        stream.seek(pixels.offset + start)
        content = stream.read(size)
        if len(content) < size:
            raise EOFError
        if pixels.bits_allocated == 1:
            unpacked = np.unpackbits(np.frombuffer(content, np.uint8), bitorder="little")
            content = unpacked[skipped : skipped + bits].tobytes()
        yield content


def _check_count(count: int, pixels: Pixels) -> None:
    """Too few values, or so many more that a side is wrong and the frames would come out scrambled.

    A single frame may be padded: its series' other files would show a wrong side.
    """
    surplus = count - math.prod(pixels.shape)
    if surplus < 0 or (pixels.frames > 1 and surplus >= max(min(pixels.shape), MOST_PADDING)):
        raise DamagedError


def _compressed(stream: BinaryIO, pixels: Pixels, indices: list[int]) -> Iterator[bytes]:
    wanted = set(indices)
    frames = generate_frames(stream, number_of_frames=pixels.frames)
    return (content for index, content in enumerate(frames) if index in wanted)


def _decode(stored: tuple[Frame, bytes]) -> tuple[Frame, np.ndarray]:
    frame, content = stored
    pixels, dtype, bits = frame.pixels, frame.pixels.dtype, frame.pixels.bits_stored
    try:
        if pixels.length != UNDEFINED_LENGTH:
            values = np.frombuffer(content, dtype.newbyteorder("<" if pixels.little_endian else ">"))
        elif pixels.syntax == uid.RLELossless:
            values = _run_length_decoded(content, dtype, pixels)
        else:
            values, bits = _picture_decoded(content, pixels)
        values = values.reshape(pixels.shape)
    except Exception:
        raise _damaged(frame) from None
    values = values.astype(dtype, copy=False)
    # Bits above the stored ones may hold an overlay, or lack the sign.
    if dtype.kind != "f" and pixels.bits_allocated > 1 and (spare := 8 * dtype.itemsize - bits) > 0:
        values = values << spare
        values >>= spare
    return frame, values


def _picture_decoded(content: bytes, pixels: Pixels) -> tuple[np.ndarray, int]:
    """The values, and how many of their bits count.

    A picture states its own size, and a decoder would fill gigabytes for a false one. JPEG 2000 and JPEG-LS
    also state their precision, which as in pydicom decides where the sign is.
    """
    if END_OF_IMAGE not in content[-16:] and not content.rstrip(b"\0").endswith(END_OF_IMAGE):
        raise EOFError  # JPEG decoders would fill in the rest with grey.
    decode, count = getattr(imagecodecs, DECODERS[pixels.syntax]), math.prod(pixels.shape)
    if pixels.syntax not in uid.JPEG2000TransferSyntaxes:
        is_ls = pixels.syntax in uid.JPEGLSTransferSyntaxes
        bits = content[content.index(JPEG_LS_START) + 4] if is_ls else pixels.bits_stored
        return decode(content, out=bytearray(2 * count)), min(bits, pixels.bits_stored)
    start = content.index(JPEG_2000_START)
    right, bottom, left, top, parts, depth = struct.unpack_from(">8x4I16xHB", content, start)
    if (right - left) * (bottom - top) * parts != count:
        raise DamagedError
    values, bits = decode(content), (depth & 0x7F) + 1
    return values, bits if values.dtype.kind == pixels.kind else min(bits, pixels.bits_stored)


def _run_length_decoded(content: bytes, dtype: np.dtype, pixels: Pixels) -> np.ndarray:
    """A PackBits segment for each byte of a value, the highest first.

    imagecodecs' own DICOM decoder trusts the segments' offsets, and a damaged one ends the process.
    """
    segments, *offsets = struct.unpack_from("<16I", content)
    parts = [content[start:stop] for start, stop in pairwise([*offsets[:segments], len(content)])]
    unpacked = [imagecodecs.packbits_decode(part) for part in parts]
    _check_count(max(map(len, unpacked)), pixels)
    planes = [np.frombuffer(plane, np.uint8, math.prod(pixels.shape)) for plane in unpacked]
    return np.stack(planes[::-1], axis=1).view(dtype.newbyteorder("<"))


def _damaged(frame: Frame) -> DamagedError:
    return DamagedError(f"The pixel data of DICOM instance {frame.number:g} is truncated or damaged.")
