"""Times filling an empty cache with a corpus's features, by processes and by threads, and answers with the faster."""

import multiprocessing
import time
from collections.abc import Callable
from multiprocessing.pool import Pool, ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

import manifest
from job import Json, serve
from spectrograms import Extractor, librosa_mel, torchaudio_fbank, torchaudio_mel

EXTRACTORS = {
    ("mel40", "librosa"): librosa_mel,
    ("mel40", "torchaudio"): torchaudio_mel,
    ("fbank128", "torchaudio"): torchaudio_fbank,
}
POOLS: dict[str, Callable[..., Pool]] = {"processes": multiprocessing.get_context("fork").Pool, "threads": ThreadPool}

# A closure cannot be pickled, so forked workers find it here.
extract: Extractor


def save(file: str, path: Path) -> None:
    np.save(path, extract(file))


def fill_ms(files: list[str], make_pool: Callable[..., Pool], workers: int) -> float:
    with TemporaryDirectory() as cache:
        start = time.perf_counter()
        with make_pool(workers, torch.set_num_threads, [1]) as pool:
            pool.starmap(save, [(file, Path(cache, str(index))) for index, file in enumerate(files)], chunksize=16)
            return 1000 * (time.perf_counter() - start)


def answer(request: Json) -> Json:
    global extract
    torch.set_num_threads(1)
    files = [row["file"] for row in manifest.read(Path(request["corpus"]))]
    extract = EXTRACTORS[request["kind"], request["library"]](request["settings"])
    # Lazy imports and compilation are not timed.
    extract(files[0])
    best = min((fill_ms(files, make_pool, request["threads"]), name) for name, make_pool in POOLS.items())
    return {"ms": best, "clips": len(files)}


if __name__ == "__main__":
    serve(answer)
