"""Loading large libraries in a worker without holding up the UI thread."""

from __future__ import annotations

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path

BINARIES = {"torch": "lib/libtorch_cpu.*", "SimpleITK": "_SimpleITK*.so"}


def preload(package: str) -> None:
    """Have the system load the package's largest binary. An import holds the GIL for that: 0.3 s for torch.

    A call through ctypes releases it. On Windows torch loads its libraries that way itself.
    """
    if sys.platform != "win32" and (spec := find_spec(package)) and spec.origin:
        for binary in Path(spec.origin).parent.glob(BINARIES[package]):
            ctypes.CDLL(None).dlopen(os.fsencode(binary), sys.getdlopenflags())
