"""Where tensors live, and in what precision."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TypeVar

import torch

Result = TypeVar("Result")

CPU = torch.device("cpu")


@cache
def best_device() -> torch.device:
    return torch.device("cuda") if torch.cuda.is_available() else CPU


def on_best_device(work: Callable[[torch.device], Result]) -> Result:
    """Run ``work`` on CUDA where there is one, and again on the CPU if the GPU's memory runs out."""
    with torch.inference_mode():
        try:
            return work(best_device())
        except (torch.OutOfMemoryError, torch.AcceleratorError) as error:
            # A GPU too full to start on raises the second kind, which also stands for real faults.
            if "out of memory" not in str(error):
                raise
        return work(CPU)


@cache
def network_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.float16
    capabilities = torch.cpu.get_capabilities()
    return (
        torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else torch.float32
    )
