"""The networks' designs, and loading and saving their weights."""

from __future__ import annotations

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from napari_sambas.core.errors import InputError
from napari_sambas.models.channels import CONTEXT_SLICES, GUIDES, OUTPUTS, SLOTS
from napari_sambas.models.files import SHIPPED, Name, weights_file
from napari_sambas.models.migration import migrated
from napari_sambas.models.unet import Design, UNet

DESIGNS: dict[Name, Design] = {
    "ui-net-2d": Design(dimensions=2, inputs=GUIDES + SLOTS * CONTEXT_SLICES, outputs=OUTPUTS),
    "ui-net-3d": Design(dimensions=3, inputs=GUIDES + SLOTS, outputs=OUTPUTS, dropout=0.05),
    "brain": Design(dimensions=3, inputs=8, outputs=4, dropout=0.15),
}


def read_network(name: Name, folder: Path = SHIPPED) -> UNet:
    """The network as it was trained, in float32 on the CPU."""
    with torch.device("meta"):
        network = UNet(DESIGNS[name])
    file = weights_file(name, folder)
    try:
        state = load(file.read_bytes())
        network.load_state_dict(state if name == "brain" else migrated(state), assign=True)
    except (OSError, SafetensorError, RuntimeError, KeyError) as error:
        raise InputError(
            f"{file.name} in {folder} is missing or does not hold weights for {name}."
        ) from error
    # The format has no checksum, but damage to half-precision numbers soon makes one that is not finite.
    if not all(weights.sum().isfinite() for weights in network.float().state_dict().values()):
        raise InputError(f"{file.name} in {folder} is damaged: some of its weights are not numbers.")
    return network


def weights_bytes(network: UNet) -> bytes:
    """The content of a weights file. Half precision halves the wheel and costs no accuracy."""
    state = network.state_dict().items()
    return save({key: (t.half() if t.is_floating_point() else t).contiguous().cpu() for key, t in state})
