"""A trained network made quick, and run where it is quickest."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from napari_sambas.models.device import CPU, network_dtype, on_best_device
from napari_sambas.models.unet import UNet, Unit


class Runner:
    """Answers on the best device. Inputs and logits are on the CPU."""

    def __init__(self, network: UNet) -> None:
        self.network = network
        self._fused = cache(partial(fused, network))
        self._narrowed = cache(lambda device, channels: _narrowed(self._fused(device), channels))

    def __call__(self, blocks: Mapping[int, Tensor]) -> Tensor:
        """The logits for runs of (channels, *shape), each under its first channel. The others are zero."""
        channels = tuple(at for first, block in blocks.items() for at in range(first, first + len(block)))

        def answer(device: torch.device) -> Tensor:
            dtype, (inputs, *others) = network_dtype(device), blocks.values()
            if others:
                inputs = torch.cat([inputs, *others], out=torch.empty(0, dtype=dtype))
            return self._narrowed(device, channels)(inputs[None].to(device, dtype))[0].cpu()

        return on_best_device(answer)


def fused(network: UNet, device: torch.device = CPU, dtype: torch.dtype | None = None) -> UNet:
    """A copy for inference alone, in which every layer is one plain convolution."""
    result: Any = copy.deepcopy(network).eval().requires_grad_(False)
    result.down = nn.ModuleList(nn.Sequential(*map(_of_unit, units)) for *units, _dropout in result.down)
    result.up = nn.ModuleList(map(_Upsampling, result.up))
    result.merge = nn.ModuleList(map(_of_unit, result.merge))
    result.head = _Convolution(result.head.weight, result.head.bias)
    return result.placed(device, dtype or network_dtype(device))


def _of_unit(unit: Unit) -> _Convolution:
    layer: Any = fuse_conv_bn_eval(unit.convolution, unit.norm)  # type: ignore[arg-type]
    if unit.residual:
        layer.weight += nn.init.dirac_(torch.empty_like(layer.weight))
    return _Convolution(layer.weight, layer.bias, layer.stride[0], "relu")


def _narrowed(network: UNet, channels: tuple[int, ...]) -> UNet:
    """A fused network that takes only these input channels. It shares all layers but the first."""
    first, *others = (layer for layer in network.modules() if isinstance(layer, _Convolution))
    weight = first.weight[:, list(channels)].contiguous(memory_format=network.layout)
    narrow = _Convolution(weight, first.bias, first.stride, first.activation)
    return copy.deepcopy(network, {id(first): narrow} | {id(layer): layer for layer in others})


class _Convolution(nn.Module):
    """On a CPU it calls oneDNN itself: for one small volume, torch picks a kernel several times slower."""

    def __init__(self, weight: Tensor, bias: Tensor, stride: int = 1, activation: str = "none") -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(weight), nn.Buffer(bias)
        self.stride, self.activation = stride, activation
        self._run: Callable[[Tensor], Tensor] | None = None

    def forward(self, features: Tensor) -> Tensor:
        self._run = self._run or self._prepared(features.shape)
        return self._run(features)

    def _prepared(self, shape: torch.Size) -> Callable[[Tensor], Tensor]:
        weight, bias, activation, sides = self.weight, self.bias, self.activation, len(shape) - 2
        stride, padding = [self.stride] * sides, [weight.shape[-1] // 2] * sides
        if weight.is_cpu and torch.backends.mkldnn.is_available():
            form = padding, stride, [1] * sides, 1
            packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *form, shape)
            pointwise = torch.ops.mkldnn._convolution_pointwise.default
            return lambda features: pointwise(features, packed, bias, *form, activation, [], "")
        convolve = torch.conv2d if sides == 2 else torch.conv3d
        finish = torch.relu_ if activation == "relu" else nn.Identity()
        return lambda features: finish(convolve(features, weight, bias, stride, padding))


class _Upsampling(nn.Module):
    """A transposed convolution as a plain one with channels for each finer cell, which is quicker."""

    def __init__(self, transposed: Any) -> None:
        super().__init__()
        matrix = transposed.weight.movedim((0, 1), (-1, -2)).flatten(0, -2)
        weight = matrix[..., *[None] * len(transposed.stride)]
        self.convolution = _Convolution(weight, transposed.bias.repeat(2 ** len(transposed.stride)))

    def forward(self, features: Tensor) -> Tensor:
        batch, _, *sides = features.shape
        cells = self.convolution(features).movedim(1, -1).view(batch, *sides, *[2] * len(sides), -1)
        order = (0, 1, 3, 2, 4, 5) if len(sides) == 2 else (0, 1, 4, 2, 5, 3, 6, 7)
        return cells.permute(order).reshape(batch, *(2 * side for side in sides), -1).movedim(-1, 1)
