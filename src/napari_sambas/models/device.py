"""Where tensors live, and in what precision."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any, TypeVar

import torch
from torch.overrides import TorchFunctionMode

from napari_sambas.core.errors import InputError

Result = TypeVar("Result")

CPU = torch.device("cpu")

_failed: set[torch.device] = set()

# OpenMP's threads do not survive a fork, and a child that waited for them would hang.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def best_device() -> torch.device:
    gpu = torch.device("cuda")
    return gpu if gpu not in _failed and torch.cuda.is_available() else CPU


def on_best_device(work: Callable[[torch.device], Result]) -> Result:
    """Run ``work`` on CUDA where there is one, and on the CPU if that fails.

    A GPU that is only short of memory is tried again next time. After any other failure it is not.
    """
    default, device = torch.get_default_dtype(), best_device()
    if default.itemsize < 4:
        raise InputError(f"Other code has set torch's default type to {default}. Set it back to float32.")
    with torch.inference_mode(), nullcontext() if default == torch.float32 else _SinglePrecision():
        if device == CPU:
            return work(CPU)
        try:
            return work(device)
        except (RuntimeError, AssertionError) as error:
            cause = str(error).partition("\n")[0]
        # A fault of our own is raised again here, so the GPU is not blamed for it.
        result = work(CPU)
    if "out of memory" not in cause:
        _failed.add(device)
        warnings.warn(f"The GPU cannot be used, so the processor is: {cause}", RuntimeWarning, stacklevel=2)
    return result


@cache
def network_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.float16
    capabilities = torch.cpu.get_capabilities()
    return (
        torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else torch.float32
    )


class _SinglePrecision(TorchFunctionMode):
    """Undoes a default of float64 in this thread alone, so the plugin that set it keeps it."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        return (
            result.float() if isinstance(result, torch.Tensor) and result.dtype == torch.float64 else result
        )
