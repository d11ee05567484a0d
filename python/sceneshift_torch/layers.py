"""What the convolutional networks share. Maps are `[clips, channels, frames, bands]`."""

from collections.abc import Sequence
from typing import TypeVar

from torch import Tensor, nn
from torch.nn import functional

Layer = TypeVar("Layer", bound=nn.Module)


def initialised(layer: Layer, deviation: float = 0.02) -> Layer:
    nn.init.normal_(layer.weight, std=deviation)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def same_conv(x: Tensor, kernel: Tensor, bias: Tensor | None, stride: Sequence[int]) -> Tensor:
    """With TensorFlow's "same" padding. Only an odd zero at the end costs a copy."""
    frames, bands = (max(kernel.shape[2] - 1 - (n - 1) % step, 0) for n, step in zip(x.shape[2:], stride))
    if frames % 2 or bands % 2:
        x = functional.pad(x, (0, bands % 2, 0, frames % 2))
    return functional.conv2d(x, kernel, bias, stride, (frames // 2, bands // 2))


def repeated(x: Tensor, frames: int) -> Tensor:
    """Clips that have fewer frames start again until they have that many."""
    return x if x.shape[1] >= frames else x.repeat(1, frames, 1)[:, :frames]
