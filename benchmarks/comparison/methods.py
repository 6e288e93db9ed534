"""The product and its peers behind one face."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from unittest import mock

import torch
from peers.peer import Peer

import napari_sambas as sambas
from napari_sambas.core.lesion import Outline
from napari_sambas.core.mask import Mask
from napari_sambas.models.device import CPU, network_dtype

OURS = "napari-sambas"


@dataclass(frozen=True)
class Method:
    title: str
    outline: Callable[[sambas.Study, sambas.Axis], Mask | Outline]
    segment: Callable[[sambas.Study, sambas.Axis], Mask] | None
    in_force: Callable[[], AbstractContextManager[None]] = nullcontext


def ours() -> list[Method]:
    """The first is the product as it runs on this processor."""
    as_shipped = sambas.outline, lambda study, axis: sambas.segment(study, axis).mask
    in_float32 = Method(f"{OURS}, float32", *as_shipped, float32_networks)
    paper = Method(
        f"{OURS}, no networks",
        partial(sambas.outline, learned=False),
        lambda study, axis: sambas.segment(study, axis, learned=False).mask,
    )
    has_bfloat16 = network_dtype(CPU) == torch.bfloat16
    return [*[Method(f"{OURS}, bfloat16", *as_shipped)] * has_bfloat16, in_float32, paper]


def of_peer(peer: Peer, kind: str) -> Method:
    runs = {task.flat: partial(peer.run, task=task, settings=peer.tuned(task)) for task in peer.tasks(kind)}
    return Method(peer.title, runs[True], runs.get(False))


@contextmanager
def float32_networks() -> Iterator[None]:
    """As on a processor without bfloat16."""
    with mock.patch("torch.cpu.get_capabilities", dict):
        _forget_networks()
        if network_dtype(CPU) != torch.float32:
            sys.exit("The networks could not be switched to float32.")
        yield
    _forget_networks()


def _forget_networks() -> None:
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("napari_sambas.models.") else ():
            if hasattr(value, "cache_clear"):
                value.cache_clear()
