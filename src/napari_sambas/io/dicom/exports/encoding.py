"""Nested DICOM content, written quickly.

A report of 50 lesions has thousands of nested items, mostly of the same attributes, and pydicom takes seconds
to build and write an object for each. So items are plain dictionaries here. pydicom encodes each distinct
attribute once, and this module frames the results as items and sequences (PS3.5, section 7.5).
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from pydicom import uid
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import DataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element

Item = Mapping[str, Any]
"""Attributes by keyword. A list is a sequence, a tuple several values, and None is left out."""

CHARACTER_SET = "ISO_IR 192"
ITEM = b"\xfe\xff\x00\xe0"


def file_of(dataset: Item) -> list[bytes]:
    """The parts of a little-endian file in UTF-8 (PS3.10, section 7.1)."""
    # With explicit VRs, a contour could not be longer than 64 kB.
    implicit = dataset["Modality"] == "RTSTRUCT"
    meta = {
        "FileMetaInformationVersion": b"\0\1",
        "MediaStorageSOPClassUID": dataset["SOPClassUID"],
        "MediaStorageSOPInstanceUID": dataset["SOPInstanceUID"],
        "TransferSyntaxUID": uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian,
        "ImplementationClassUID": uid.PYDICOM_IMPLEMENTATION_UID,
    }
    meta["FileMetaInformationGroupLength"] = sum(map(len, _encoded(meta, False)))
    return [bytes(128), b"DICM", *_encoded(meta, False), *_encoded(dataset, implicit)]


def _encoded(dataset: Item, implicit: bool) -> Iterator[bytes]:
    # By identity, since items share their codes and references. The dataset keeps each list alive.
    sequences: dict[int, bytes] = {}

    @cache
    def element(keyword: str, value: Any) -> bytes:
        stream, value = DicomBytesIO(), list(value) if isinstance(value, tuple) else value
        stream.is_implicit_VR, stream.is_little_endian = implicit, True
        write_data_element(stream, DataElement(keyword, dictionary_VR(keyword), value), CHARACTER_SET)
        return stream.getvalue()

    def sequence(items: list[Item]) -> bytes:
        if id(items) not in sequences:
            encoded = [b"".join(parts(each)) for each in items]
            sequences[id(items)] = b"".join([ITEM + _length(each) + each for each in encoded])
        return sequences[id(items)]

    def parts(item: Item) -> Iterator[bytes]:
        for keyword in sorted(item, key=keyword_dict.__getitem__):
            value, vr = item[keyword], b"OB\0\0"
            if isinstance(value, list):
                value, vr = sequence(value), b"SQ\0\0"
            if isinstance(value, bytes):
                tag = struct.pack("<HH", *divmod(keyword_dict[keyword], 2**16))
                yield from (tag + vr * (not implicit) + _length(value), value)
            elif value is not None:
                yield element(keyword, value)

    return parts(dataset)


def _length(value: bytes) -> bytes:
    return struct.pack("<I", len(value))
