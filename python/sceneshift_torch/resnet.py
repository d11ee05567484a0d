"""The two-path residual network of `src/models/classifier.rs`."""

import math
from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import initialised, repeated, same_conv

DELTA_FRAMES = 8


class Unit(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, size: int = 3, stride: int = 1, relu: bool = True, affine: bool = False
    ) -> None:
        super().__init__()
        self.relu = relu
        self.norm = nn.BatchNorm2d(inputs, eps=1e-3, affine=affine)
        conv = nn.Conv2d(inputs, outputs, size, (stride, 1), bias=False)
        self.conv = initialised(conv, math.sqrt(2 / (size * size * inputs)))

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        return same_conv(x.relu_() if self.relu else x, self.conv.weight, None, self.conv.stride)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.added = outputs - inputs
        self.first, self.second = Unit(inputs, outputs, stride=2 if self.added else 1), Unit(outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.first(x))
        if self.added:
            x = functional.avg_pool2d(x, 3, (2, 1), (x.shape[2] % 2, 1), ceil_mode=True, count_include_pad=False)
            x = functional.pad(x, (0, 0, 0, 0, 0, self.added))
        return y.add_(x)


def path(width: int, blocks: int) -> nn.Module:
    widths = [width << stack for stack in range(4) for _ in range(blocks)]
    stem = Unit(3, width, stride=2, relu=False, affine=True)
    return nn.Sequential(OrderedDict(stem=stem, blocks=nn.Sequential(*map(Block, [width, *widths], widths))))


def deltas(x: Tensor) -> Tensor:
    return (x[:, 3:-1] - x[:, 1:-3]) / 10 + (x[:, 4:] - x[:, :-4]) / 5


class Classifier(nn.Module):
    def __init__(self, width: int, blocks: int, classes: int, layout: torch.memory_format) -> None:
        super().__init__()
        self.layout = layout
        self.low, self.high = path(width, blocks), path(width, blocks)
        self.mix, self.score = Unit(8 * width, 32 * width, size=1), Unit(32 * width, classes, size=1, relu=False)
        self.norm = nn.BatchNorm2d(classes, eps=1e-3, affine=False)

    def mixed(self, x: Tensor) -> Tensor:
        x = repeated(x, DELTA_FRAMES + 1)
        first = deltas(x)
        x = torch.stack([x[:, 4:-4], first[:, 2:-2], deltas(first)], dim=1)
        low, high = (half.contiguous(memory_format=self.layout) for half in x.tensor_split([x.shape[3] // 2], dim=3))
        return self.mix(torch.cat([self.low(low), self.high(high)], dim=3))

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.score(self.mixed(x))).mean((2, 3))
