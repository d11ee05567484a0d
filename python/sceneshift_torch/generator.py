"""The generator of `src/models/generator.rs`, and how it is applied to a clip."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import initialised, repeated


def conv(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return initialised(nn.Conv2d(inputs, outputs, 3, stride, padding=1))


def instance_norm(x: Tensor) -> Tensor:
    """The same values, by the kernel that is faster in each layout."""
    return functional.layer_norm(x, x.shape[2:]) if x.is_contiguous() else functional.instance_norm(x)


def normalised(layer: nn.Conv2d, x: Tensor) -> Tensor:
    """Leaves out the bias, which the norm would remove."""
    return instance_norm(functional.conv2d(x, layer.weight, None, layer.stride, padding=1))


class Generator(nn.Module):
    def __init__(self, width: int, blocks: int, squashed: bool = False) -> None:
        super().__init__()
        self.squashed = squashed
        self.first, self.last = conv(1, width), conv(width, 1)
        self.down = nn.ModuleList(conv(n, 2 * n, stride=2) for n in (width, 2 * width))
        self.blocks = nn.ModuleList(nn.ModuleList(conv(4 * width, 4 * width) for _ in range(2)) for _ in range(blocks))
        self.up = nn.ModuleList(initialised(nn.ConvTranspose2d(2 * n, n, 3)) for n in (2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        y = self.first(x[:, None]).relu_()
        lost = []
        for layer in self.down:
            lost.append([1 - n % 2 for n in y.shape[2:]])
            y = normalised(layer, y).relu_()
        for first, second in self.blocks:
            y = normalised(second, normalised(first, y).relu_()).add_(y)
        for layer, extra in zip(self.up, reversed(lost)):
            y = functional.conv_transpose2d(y, layer.weight, stride=2, padding=1, output_padding=extra)
            y = instance_norm(y).relu_()
        change = self.last(y).squeeze(1)
        return (x + change).tanh() if self.squashed else x + change.tanh()


@dataclass
class Adapter:
    generator: nn.Module
    tile: int

    def __call__(self, x: Tensor) -> Tensor:
        """Tiles side by side, the last aligned to the clip's end."""
        clips, frames, bands = x.shape
        if frames < self.tile:
            return self(repeated(x, self.tile))[:, :frames]
        whole, rest = frames - frames % self.tile, frames % self.tile
        tiles = torch.cat([x[:, :whole], x[:, -self.tile :]], dim=1) if rest else x
        y = (self.generator(2 * tiles.reshape(-1, self.tile, bands) - 1).reshape(clips, -1, bands) + 1) / 2
        return torch.cat([y[:, : frames - self.tile], y[:, -self.tile :]], dim=1) if rest else y
