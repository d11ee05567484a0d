"""From an audio file to `[frames, bands]`. Filters are made once, and torchaudio is imported only where it is used."""

from collections.abc import Callable
from functools import cache

import librosa
import numpy as np
import soundfile
import torch
from numpy.typing import NDArray
from torch import Tensor

from job import Json

Array = NDArray[np.floating]
Extractor = Callable[[str], Array]
FBANK_RATE = 16_000


def read(file: str) -> tuple[Array, int]:
    samples, rate = soundfile.read(file, dtype="float32")
    return samples if samples.ndim == 1 else samples.mean(axis=1), rate


def log_scaled(power: Array) -> Array:
    log = np.log(power.T + 1e-8)
    return np.ascontiguousarray((log - log.min()) / (np.ptp(log) or 1))


def librosa_mel(settings: Json) -> Extractor:
    rate, fft, hop = settings["rate"], settings["fft"], settings["hop"]
    filters = librosa.filters.mel(sr=rate, n_fft=fft, n_mels=settings["bands"], htk=True, norm=None)

    def extract(file: str) -> Array:
        samples, own_rate = read(file)
        if own_rate != rate:
            samples = librosa.resample(samples, orig_sr=own_rate, target_sr=rate)
        return log_scaled(filters @ np.abs(librosa.stft(samples, n_fft=fft, hop_length=hop, pad_mode="reflect")) ** 2)

    return extract


def reader(rate: int) -> Callable[[str], Tensor]:
    from torchaudio.transforms import Resample

    resampler = cache(Resample)

    def resampled(file: str) -> Tensor:
        samples, own_rate = read(file)
        return resampler(own_rate, rate)(torch.from_numpy(samples))

    return resampled


def torchaudio_mel(settings: Json) -> Extractor:
    from torchaudio.transforms import MelSpectrogram

    load = reader(settings["rate"])
    mel = MelSpectrogram(settings["rate"], settings["fft"], hop_length=settings["hop"], n_mels=settings["bands"])
    return lambda file: log_scaled(mel(load(file)).numpy())


def torchaudio_fbank(_: Json) -> Extractor:
    from torchaudio.compliance.kaldi import fbank

    load = reader(FBANK_RATE)

    def extract(file: str) -> Array:
        samples = load(file)[None]
        bands = fbank(samples - samples.mean(), sample_frequency=FBANK_RATE, num_mel_bins=128, window_type="hanning")
        return np.asarray(bands.half())

    return extract
