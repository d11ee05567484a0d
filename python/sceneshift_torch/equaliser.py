"""The equaliser of `src/train/adapt/equaliser.rs`."""

import torch
from torch import Tensor, nn


class Equaliser(nn.Module):
    def __init__(self, bands: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(nn.Linear(inputs, 16 * width) for inputs in (3 * bands, 16 * width))
        self.last = nn.Linear(16 * width, 2 * bands)

    def forward(self, x: Tensor) -> Tensor:
        y = torch.cat([x.mean(1), (x.var(1, correction=0) + 1e-6).sqrt(), x.amax(1)], dim=1)
        for layer in self.hidden:
            y = layer(y).relu()
        gain, offset = self.last(y)[:, None].chunk(2, dim=2)
        return x * (1 + gain) + offset
