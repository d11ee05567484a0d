"""The wall time and peak memory of a job, whose processes are known by their working folder. Linux only."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

SAMPLE_SECONDS = 0.25


@dataclass
class Usage:
    seconds: float = 0.0
    megabytes: float = 0.0


def megabytes_in(folder: Path) -> float:
    """Proportional set sizes, so a page that the processes share counts once."""
    kibibytes = 0
    for process in Path("/proc").glob("[0-9]*"):
        # A process may end at any moment, or be another user's.
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                lines = (process / "smaps_rollup").read_text().splitlines()
                kibibytes += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return kibibytes * 1024 / 1e6


@contextmanager
def watch(folder: Path) -> Iterator[Usage]:
    usage, done = Usage(), Event()

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            usage.megabytes = max(usage.megabytes, megabytes_in(folder))

    sampler, start = Thread(target=sample), time.perf_counter()
    sampler.start()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - start
        done.set()
        sampler.join()


def wait_until_idle(folder: Path) -> None:
    while megabytes_in(folder):
        time.sleep(SAMPLE_SECONDS)
