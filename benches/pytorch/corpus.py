"""Spectrograms, all held on the compute, and the draws that turn them into batches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class Corpus:
    """`spectrograms` is `[frames, bands]`, clip after clip. Each other tensor has a row for each clip."""

    spectrograms: Tensor
    lengths: Tensor
    labels: Tensor
    partners: Tensor
    is_source: Tensor
    is_training: Tensor
    classes: int

    def __post_init__(self) -> None:
        self.firsts = self.lengths.cumsum(0) - self.lengths

    @staticmethod
    def synthetic(frames: int, bands: int, dtype: torch.dtype, device: torch.device) -> "Corpus":
        """Noise in ten classes, in pairs of a source and a target clip."""
        clips = torch.arange(320, device=device)
        return Corpus(
            torch.rand(len(clips) * frames, bands, dtype=dtype, device=device),
            lengths=torch.full_like(clips, frames),
            labels=clips // 2 % 10,
            partners=clips // 2 * 2,
            is_source=clips % 2 == 0,
            is_training=clips >= 0,
            classes=10,
        )

    def starts(self, clips: Tensor, frames: int) -> Tensor:
        choices = (self.lengths[clips] - frames + 1).clamp_min(1)
        return (torch.rand_like(clips, dtype=torch.float32) * choices).long()

    def cut(self, clips: Tensor, starts: Tensor, frames: int) -> Tensor:
        """`[clips, frames, bands]`. A clip that is too short repeats."""
        times = starts[:, None] + torch.arange(frames, device=clips.device)
        return pick(self.spectrograms, self.firsts[clips, None] + times % self.lengths[clips, None])


def pick(table: Tensor, rows: Tensor) -> Tensor:
    """Rows of `table`, counted through all but its last axis. Faster than indexing, both ways."""
    return table.flatten(0, -2).index_select(0, rows.flatten()).unflatten(0, rows.shape)


def where(mask: Tensor) -> Tensor:
    return mask.nonzero().flatten()


def batches(clips: Tensor, batch: int) -> Iterator[Tensor]:
    """Epoch after epoch. Each sees every clip once, and a few twice to fill its last batch."""
    places = torch.arange(math.ceil(len(clips) / batch) * batch, device=clips.device) % len(clips)
    while True:
        yield from clips[torch.randperm(len(clips), device=clips.device)[places]].split(batch)
