"""EAT's encoder and classifier, as in `src/models/eat`, under the names of the published checkpoints."""

import math
from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import initialised

PATCH, BANDS = 16, 128
COLUMNS = BANDS // PATCH


def linear(inputs: int, outputs: int) -> nn.Linear:
    return initialised(nn.Linear(inputs, outputs))


def layer_norm(width: int) -> nn.LayerNorm:
    return nn.LayerNorm(width, eps=1e-6)


class Block(nn.Module):
    def __init__(self, width: int, heads: int, drop_path: float) -> None:
        super().__init__()
        self.heads, self.keep = heads, 1 - drop_path
        self.attn = nn.ModuleDict({"qkv": linear(width, 3 * width), "proj": linear(width, width)})
        self.mlp = nn.Sequential(OrderedDict(fc1=linear(width, 4 * width), act=nn.GELU(), fc2=linear(4 * width, width)))
        self.norm1, self.norm2 = layer_norm(width), layer_norm(width)

    def forward(self, x: Tensor, only_cls: bool = False) -> tuple[Tensor, Tensor]:
        """The block's output, and its MLP's."""
        query, key, value = self.attn.qkv(x).unflatten(2, (3, self.heads, -1)).transpose(1, 3).unbind(2)
        if only_cls:
            x, query = x[:, :1], query[:, :, :1]
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        x = self.norm1(self.add(x, self.attn.proj(attended)))
        mlp = self.mlp(x)
        return self.norm2(self.add(x, mlp)), mlp

    def add(self, x: Tensor, branch: Tensor) -> Tensor:
        if self.keep == 1 or not self.training:
            return x + branch
        return torch.addcmul(x, branch, x.new_empty(len(x), 1, 1).bernoulli_(self.keep) / self.keep)


class Encoder(nn.Module):
    def __init__(self, width: int, blocks: int, heads: int, frames: int, drop_path: float = 0.0) -> None:
        super().__init__()
        patch = initialised(nn.Conv2d(1, width, PATCH, PATCH), math.sqrt(2 / (PATCH * PATCH + width)))
        self.local_encoder = nn.ModuleDict({"proj": patch})
        self.extra_tokens = nn.Parameter(torch.randn(1, 1, width))
        self.pre_norm = layer_norm(width)
        rise = drop_path / max(blocks - 1, 1)
        self.blocks = nn.ModuleList(Block(width, heads, rise * depth) for depth in range(blocks))
        rates = 10_000 ** (-4 * torch.arange(width // 4) / width)
        patches = torch.arange(frames // PATCH * COLUMNS)
        column, time = torch.outer(patches % COLUMNS, rates), torch.outer(patches // COLUMNS, rates)
        self.fixed_positional_encoder = nn.Module()
        table = torch.cat([column.sin(), column.cos(), time.sin(), time.cos()], dim=1)
        self.fixed_positional_encoder.positions = nn.Buffer(table[None])

    def embed(self, x: Tensor) -> Tensor:
        """`[clips, patches, width]`, time first."""
        patches = x.reshape(len(x), -1, PATCH, COLUMNS, PATCH).transpose(2, 3).reshape(len(x), -1, PATCH * PATCH)
        # The convolution's patches do not overlap, and as a product it is faster.
        proj = self.local_encoder.proj
        return functional.linear(patches, proj.weight.flatten(1), proj.bias) + self.fixed_positional_encoder.positions

    def encode(self, patches: Tensor, only_cls: bool = False) -> tuple[Tensor, list[Tensor]]:
        """The tokens, CLS first, and each block's MLP output."""
        x, mlps = self.pre_norm(torch.cat([self.extra_tokens.expand(len(patches), 1, -1), patches], dim=1)), []
        for depth, block in enumerate(self.blocks, start=1):
            x, mlp = block(x, only_cls and depth == len(self.blocks))
            mlps.append(mlp)
        return x, mlps

    def summarise(self, x: Tensor) -> Tensor:
        """Each clip's CLS output."""
        return self.encode(self.embed(x), only_cls=True)[0].squeeze(1)


class Tagger(Encoder):
    def __init__(self, width: int, blocks: int, heads: int, frames: int, classes: int, drop_path: float = 0.0) -> None:
        super().__init__(width, blocks, heads, frames, drop_path)
        self.fc_norm, self.head = layer_norm(width), linear(width, classes)

    def classify(self, summary: Tensor) -> Tensor:
        return self.head(self.fc_norm(summary))

    def forward(self, x: Tensor) -> Tensor:
        return self.classify(self.summarise(x))
