"""Scoring clips: adaptation in tiles, if any, then the frozen classifier."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from corpus import Corpus
from sceneshift_torch.generator import Adapter

FRAMES_AT_ONCE = 4096


@dataclass
class Scores:
    """Each tensor has a row for each clip."""

    clips: Tensor
    labels: Tensor
    right: Tensor
    distances: Tensor

    def among(self, mask: Tensor) -> "Scores":
        """`mask` has a row for each clip of the corpus."""
        chosen = mask[self.clips]
        return Scores(self.clips[chosen], self.labels[chosen], self.right[chosen], self.distances[chosen])

    def accuracy(self) -> float:
        """The mean over the classes that have clips, in per cent."""
        return float(100 * (self.labels.bincount(self.right.double()) / self.labels.bincount()).nanmean())

    def lsd(self) -> float:
        return float(self.distances.mean())


def passes(corpus: Corpus, clips: Tensor) -> Iterator[tuple[Tensor, int]]:
    """Batches of clips of one length, with that length."""
    lengths = corpus.lengths[clips]
    for frames in lengths.unique().tolist():
        for batch in clips[lengths == frames].split(FRAMES_AT_ONCE // frames + 1):
            yield batch, frames


def score(corpus: Corpus, clips: Tensor, classifier: nn.Module, adapter: Adapter | None) -> Scores:
    parts = []
    classifier.eval()
    with torch.inference_mode():
        for batch, frames in passes(corpus, clips):
            x, partners = (corpus.cut(each, torch.zeros_like(each), frames) for each in (batch, corpus.partners[batch]))
            x, labels = adapter(x) if adapter else x, corpus.labels[batch]
            right = classifier(x).softmax(1).argmax(1) == labels
            parts.append((batch, labels, right, 10 * (x - partners).square().mean(2).sqrt().mean(1)))
    return Scores(*map(torch.cat, zip(*parts)))
