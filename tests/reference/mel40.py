"""Writes mel40.npy: librosa's features of the signal that tests/features.rs also makes.

Run it with numpy and librosa installed: python tests/reference/mel40.py
"""

from pathlib import Path

import librosa
import numpy as np
from numpy.typing import NDArray

RATE = 44_100


def signal() -> NDArray[np.float32]:
    """Half a second of a sweep over fading noise, with a gap of digital silence."""
    n = np.arange(RATE // 2, dtype=np.int64)
    t = n / RATE
    sweep = np.sin(2 * np.pi * (100 * t + 2_000 * t * t))
    noise = n * n * 7919 % 10_007 / 10_007 - 0.5
    samples = 0.9 * sweep + 0.2 * noise * np.exp(-40 * t)
    samples[12_000:16_000] = 0
    return np.asarray(samples, dtype=np.float32)


def mel40(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """[frames, bands] on the [0, 1] scale."""
    power = librosa.feature.melspectrogram(
        y=samples,
        sr=RATE,
        n_fft=2048,
        hop_length=1024,
        n_mels=40,
        pad_mode="reflect",
        htk=True,
        norm=None,
    )
    log = np.log(power.T + 1e-8)
    scaled = (log - log.min()) / (log.max() - log.min())
    return np.ascontiguousarray(scaled, dtype=np.float32)


if __name__ == "__main__":
    np.save(Path(__file__).with_suffix(".npy"), mel40(signal()))
