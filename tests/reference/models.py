"""The networks and losses in plain numpy, as an independent check of `src/models`.

Writes `models.json` beside this file: run `python tests/reference/models.py`.
Weights and inputs come from `noise`, which `tests/models/main.rs` repeats, so the file holds only results.
"""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Pair = tuple[int, int]

WIDTH, BLOCKS, CLASSES = 2, 2, 3
IDENTITY, PAIR, CYCLE = 5.0, 3.0, 10.0


def noise(name: str, *shape: int) -> Array:
    """Values in [-0.5, 0.5) from a linear congruential generator seeded by `name`."""
    state = 0
    for byte in name.encode():
        state = (state * 31 + byte) % 2**32
    values = []
    for _ in range(int(np.prod(shape))):
        state = (state * 1664525 + 1013904223) % 2**32
        values.append((state >> 8) / 2**24 - 0.5)
    return np.array(values).reshape(shape)


def relu(x: Array) -> Array:
    return np.maximum(x, 0)


def same(length: int, size: int, stride: int) -> Pair:
    """TensorFlow's padding."""
    total = max(size - (length % stride or stride), 0)
    return total // 2, total - total // 2


def windows(x: Array, size: int, stride: Pair, padding: Pair | None = None, fill: float = 0) -> Array:
    """[clip, frame, band, channel] to [clip, frame, band, channel, size, size]."""
    margins = [padding or same(x.shape[axis + 1], size, stride[axis]) for axis in (0, 1)]
    padded = np.pad(x, [(0, 0), *margins, (0, 0)], constant_values=fill)
    return np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))[:, :: stride[0], :: stride[1]]


def conv(name: str, x: Array, outputs: int, size: int, stride: Pair, padding: Pair | None = None) -> Array:
    kernel = noise(f"{name}.kernel", size, size, x.shape[3], outputs)
    y: Array = np.einsum("ntfcij,ijco->ntfo", windows(x, size, stride, padding), kernel)
    return y


class Classifier:
    """Training updates `running`, which starts at mean 0 and variance 1."""

    def __init__(self) -> None:
        self.running: dict[str, tuple[Array, Array]] = {}
        self.training = True

    def norm(self, name: str, x: Array) -> Array:
        mean, variance = self.running.get(name, (np.zeros(1), np.ones(1)))
        if self.training:
            rows = x.reshape(-1, x.shape[3])
            self.running[name] = 0.9 * mean + 0.1 * rows.mean(0), 0.9 * variance + 0.1 * rows.var(0, ddof=1)
            mean, variance = rows.mean(0), rows.var(0)
        return (x - mean) / np.sqrt(variance + 1e-3)

    def unit(self, name: str, x: Array, outputs: int, size: int = 3, stride: int = 1) -> Array:
        return conv(name, relu(self.norm(name, x)), outputs, size, (stride, 1))

    def path(self, name: str, x: Array) -> Array:
        x = self.norm(name, x) * noise(f"{name}.scale", 3) + noise(f"{name}.shift", 3)
        x = conv(f"{name}.stem", x, WIDTH, 3, (2, 1))
        for index in range(4 * BLOCKS):
            stack, position = divmod(index, BLOCKS)
            shrinks = stack > 0 and position == 0
            y = self.unit(f"{name}.blocks.{index}.first", x, WIDTH * 2**stack, stride=2 if shrinks else 1)
            y = self.unit(f"{name}.blocks.{index}.second", y, WIDTH * 2**stack)
            if shrinks:
                x = np.nanmean(windows(x, 3, (2, 1), fill=np.nan), axis=(4, 5))
                x = np.concatenate([x, np.zeros_like(x)], axis=3)
            x = x + y
        return x

    def __call__(self, x: Array) -> Array:
        def deltas(x: Array) -> Array:
            return (x[:, 3:-1] - x[:, 1:-3]) / 10 + (x[:, 4:] - x[:, :-4]) / 5

        x = np.stack([x[:, 4:-4], deltas(x)[:, 2:-2], deltas(deltas(x))], axis=3)
        half = x.shape[2] // 2
        x = np.concatenate([self.path("low", x[:, :, :half]), self.path("high", x[:, :, half:])], axis=2)
        x = self.unit("mix", x, 32 * WIDTH, size=1)
        x = conv("score", self.norm("score", x), CLASSES, 1, (1, 1))
        logits: Array = self.norm("norm", x).mean(axis=(1, 2))
        return logits


def generator(index: int, x: Array, squashed: bool = False) -> Array:
    prefix = f"generators.{index}"

    def layer(name: str, x: Array, outputs: int, stride: int = 1) -> Array:
        y = conv(f"{prefix}.{name}", x, outputs, 3, (stride, stride), (1, 1))
        return y + noise(f"{prefix}.{name}.bias", outputs)

    def transposed(name: str, x: Array, like: Array) -> Array:
        clips, frames, bands, outputs = like.shape
        kernel = noise(f"{prefix}.{name}.kernel", 3, 3, outputs, x.shape[3])
        y = np.zeros((clips, frames + 2, bands + 2, outputs))
        for t, f in np.ndindex(x.shape[1], x.shape[2]):
            y[:, 2 * t : 2 * t + 3, 2 * f : 2 * f + 3] += np.einsum("nc,ijoc->nijo", x[:, t, f], kernel)
        return y[:, 1:-1, 1:-1] + noise(f"{prefix}.{name}.bias", outputs)

    def norm(x: Array) -> Array:
        y: Array = (x - x.mean(axis=(1, 2), keepdims=True)) / np.sqrt(x.var(axis=(1, 2), keepdims=True) + 1e-5)
        return y

    full = relu(layer("first", x[..., None], WIDTH))
    half = relu(norm(layer("down.0", full, 2 * WIDTH, 2)))
    y = relu(norm(layer("down.1", half, 4 * WIDTH, 2)))
    for block in range(BLOCKS):
        inner = relu(norm(layer(f"blocks.{block}.0", y, 4 * WIDTH)))
        y = y + norm(layer(f"blocks.{block}.1", inner, 4 * WIDTH))
    y = relu(norm(transposed("up.0", y, half)))
    y = relu(norm(transposed("up.1", y, full)))
    change = layer("last", y, 1)[..., 0]
    return np.tanh(x + change) if squashed else x + np.tanh(change)


def discriminator(index: int, x: Array) -> Array:
    prefix = f"discriminators.{index}"
    x = x[..., None]
    for depth, stride in enumerate([2, 2, 2, 1]):
        name, outputs = f"{prefix}.hidden.{depth}", WIDTH * 2**depth
        x = conv(name, x, outputs, 4, (stride, stride)) + noise(f"{name}.bias", outputs)
        x = np.where(x > 0, x, 0.2 * x)
    x = conv(f"{prefix}.last", x, 1, 4, (1, 1)) + noise(f"{prefix}.last.bias", 1)
    scores: Array = 1 / (1 + np.exp(-x[..., 0]))
    return scores


def direction(index: int, x: Array, real: Array) -> dict[str, float]:
    """Every term of the generator that makes `x` look like `real`."""
    fake = generator(index, x)
    real_scores, fake_scores = discriminator(index, real), discriminator(index, fake)
    return {
        "adversarial": float(np.mean((fake_scores - 1) ** 2)),
        "identity": float(np.mean(np.abs(generator(index, real) - real))),
        "pair": float(np.mean(np.abs(fake - real))),
        "cycle": float(np.mean(np.abs(generator(1 - index, fake) - x))),
        "discriminator": float(np.mean((real_scores - 1) ** 2) + np.mean(fake_scores**2)) / 2,
    }


def adaptation() -> dict[str, Array | float]:
    source, target = 2 * noise("source", 2, 11, 10), 2 * noise("target", 2, 11, 10)
    one, other = direction(0, target, source), direction(1, source, target)
    both = {term: one[term] + other[term] for term in one}
    regression = PAIR * one["pair"] + IDENTITY * one["identity"]
    cyclegan = both["adversarial"] + CYCLE * both["cycle"] + IDENTITY * both["identity"] + PAIR * both["pair"]
    return {
        "residual": generator(0, target),
        "squashed": generator(0, target, squashed=True),
        "scores": discriminator(0, target),
        **{f"generator.{term}": one[term] for term in ("identity", "pair")},
        "generator.loss": regression,
        **{f"gan.{term}": one[term] for term in ("adversarial", "identity", "pair", "discriminator")},
        "gan.loss": one["adversarial"] + regression,
        **{f"cyclegan.{term}": both[term] / 2 for term in ("adversarial", "identity", "pair", "cycle")},
        "cyclegan.discriminator": both["discriminator"],
        "cyclegan.loss": cyclegan / 2,
    }


def classification() -> dict[str, Array | float]:
    classifier = Classifier()
    clips = noise("clips", 2, 34, 7) + 0.5
    logits = classifier(clips)
    classifier.training = False
    targets = np.array([[0.7, 0.3, 0.0], [0.0, 0.0, 1.0]])
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    return {
        "training": logits,
        "frozen": classifier(clips),
        "cross-entropy": float(-(targets * np.log(probabilities)).sum(axis=1).mean()),
    }


def main() -> None:
    results = classification() | adaptation()
    lines = [f'  "{name}": {json.dumps(np.ravel(value).round(6).tolist())}' for name, value in results.items()]
    Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
