"""Writes fbank128.npy: torchaudio's features of the signal that tests/features.rs also makes.

Run it with numpy and torchaudio installed: python tests/reference/fbank128.py
Given the program and a folder of recordings, it compares and times the two instead, which also needs soundfile:
python tests/reference/fbank128.py target/release/sceneshift ESC-10
"""

import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

# Imported by name, so that type checking needs neither.
torch = import_module("torch")
torchaudio = import_module("torchaudio")

RATE = 16_000
# A band holds signal within 60 dB of its frame's loudest. Further down, torchaudio's single precision shows.
SIGNAL_RANGE = np.log(1e6)


def signal() -> NDArray[np.float32]:
    """A fifth of a second of a sweep over noise and an offset, with a gap of digital silence."""
    n = np.arange(RATE // 5, dtype=np.int64)
    t = n / RATE
    sweep = np.sin(2 * np.pi * (100 * t + 15_000 * t * t))
    noise = n * n * 7919 % 10_007 / 10_007 - 0.5
    samples = 0.5 * sweep + 0.4 * noise + 0.1
    samples[1_600:2_200] = 0
    return np.asarray(samples, dtype=np.float32)


def fbank128(samples: NDArray[np.floating]) -> NDArray[np.floating]:
    """[frames, bands], by the call that EAT makes, at the precision of `samples`."""
    waveform = torch.from_numpy(samples - samples.mean())[None]
    bands = torchaudio.compliance.kaldi.fbank(
        waveform,
        htk_compat=True,
        sample_frequency=RATE,
        use_energy=False,
        window_type="hanning",
        num_mel_bins=128,
        dither=0.0,
        frame_shift=10,
    )
    return np.asarray(bands.numpy())


def compare(program: str, recordings: Path) -> None:
    """Gives both the same samples at 16 kHz, so that decoders and resamplers play no part."""
    soundfile = import_module("soundfile")
    torch.set_num_threads(1)
    rows, clips, seconds = [], [], []
    with TemporaryDirectory() as folder:
        wav, npy = Path(folder, "clip.wav"), Path(folder, "clip.npy")

        def run(samples: NDArray[np.float32]) -> float:
            """The program's CPU time."""
            soundfile.write(wav, samples, RATE, subtype="FLOAT")
            before = os.times()
            subprocess.run([program, "features", wav, "--kind", "fbank128", "-o", npy], check=True)
            after = os.times()
            return after.children_user + after.children_system - before.children_user - before.children_system

        for path in sorted(recordings.rglob("*.ogg")):
            channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
            samples = torchaudio.functional.resample(torch.from_numpy(channels.mean(axis=1)), rate, RATE).numpy()
            clips.append(samples)
            run(samples)
            start = time.process_time()
            theirs = fbank128(samples)
            seconds.append(time.process_time() - start)
            error = np.abs(np.load(npy) - theirs)
            holds_signal = theirs > theirs.max(axis=1, keepdims=True) - SIGNAL_RANGE
            own_error = np.abs(theirs - fbank128(samples.astype(np.float64)))
            rows.append((error[holds_signal].max(), error.max(), own_error.max(), holds_signal.mean()))
        # Joined, so that starting the program does not count.
        ours = run(np.concatenate(clips)) / len(clips)
    table = np.array(rows)
    with_signal, anywhere, own = table[:, :3].max(axis=0)
    print(f"{len(rows)} clips; {table[:, 3].mean():.1%} of the values hold signal")
    print(f"worst difference: {with_signal:.1e} with signal, {anywhere:.1e} anywhere")
    print(f"torchaudio's float32 differs from its float64 by up to {own:.1e}")
    print(f"ms a clip: torchaudio {np.median(seconds) * 1e3:.2f}, ours {ours * 1e3:.2f} with reading and writing")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        compare(sys.argv[1], Path(sys.argv[2]))
    else:
        np.save(Path(__file__).with_suffix(".npy"), fbank128(signal()))
