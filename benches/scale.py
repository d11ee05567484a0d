#!/usr/bin/env python3
"""Checks and caches a corpus of TAU 2020's clips and one of ten times as many, then watches a long run's memory.

The clips are a quarter second of noise, so that 230,350 of them take 1 GB. Linux only. It fails if a cost grows half
again as fast as the corpus, or if the second half of the run has 5% more memory than its second quarter.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import time
import wave
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

import markdown
from sides import output

SIZES = [23_035, 230_350]
DEVICES = ["a", "b", "c", "s1", "s2"]
SAMPLE_SECONDS = 5


def write_corpus(root: Path, clips: int) -> None:
    """In TAU 2022's layout, with every fourth location in the test list."""
    (root / "audio").mkdir(parents=True)
    (root / "evaluation_setup").mkdir()
    lists: dict[str, list[str]] = {"fold1_train": [], "fold1_evaluate": []}
    noise = random.Random(1)
    for location, scene, part, device in islice(product(range(clips), range(10), range(10), DEVICES), clips):
        file = f"audio/scene{scene}-city-{location}-{location}-{part}-{device}.wav"
        with wave.open(str(root / file), "wb") as audio:
            audio.setparams((1, 2, 8000, 0, "NONE", ""))
            audio.writeframes(noise.randbytes(4000))
        lists["fold1_train" if location % 4 else "fold1_evaluate"].append(f"{file}\tscene{scene}\n")
    header = "filename\tscene_label\n"
    for name, rows in lists.items():
        (root / "evaluation_setup" / f"{name}.csv").write_text(header + "".join(rows))
    (root / "meta.csv").write_text(header + "".join(row for rows in lists.values() for row in rows))


def cost(*command: str | Path) -> tuple[float, float]:
    """Processor seconds, which other work on the machine hardly moves, and peak megabytes."""
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def grows_in_proportion(program: Path, corpora: list[Path]) -> bool:
    markdown.table("Processor seconds / peak MB", "Work", *(f"{clips:,} clips" for clips in SIZES), "Growth")
    jobs = {"Check": ["data", "check"], "Check and cache mel40": ["bench", "mel40", "--compute=cpu", "--corpus"]}
    worst = 0.0
    for name, job in jobs.items():
        small, large = (cost(program, *job, corpus) for corpus in corpora)
        growth = [more / less for less, more in zip(small, large, strict=True)]
        markdown.row(name, *(f"{seconds:.1f} / {megabytes:.1f}" for seconds, megabytes in (small, large, growth)))
        worst = max(worst, *growth)
    return worst < 1.5 * SIZES[1] / SIZES[0]


def status(pid: int, key: str) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))


def stays_flat(program: Path, corpus: Path, workspace: Path, minutes: float) -> bool:
    """Mapped features are the page cache's, so only anonymous memory counts."""
    output([program, "init", workspace, "--corpus", corpus, "--size", "small"])
    settings = ["--set=classifier.epochs=1000000", "--set=classifier.validate_every=1", "--compute=cpu", "--detach"]
    attempt = workspace / "runs" / output([program, "run", "na", *settings], cwd=workspace).strip() / "attempt-1"
    samples, end = [], time.monotonic() + 60 * minutes
    try:
        while time.monotonic() < end:
            time.sleep(SAMPLE_SECONDS)
            heartbeat = json.loads((attempt / "status.json").read_text())
            processes = heartbeat["pid"], status(heartbeat["pid"], "PPid")
            samples.append([status(pid, "RssAnon") * 1024 / 1e6 for pid in processes])
    finally:
        output([program, "stop", "na"], cwd=workspace)

    title = f"Peak MB over {minutes:g} minutes, {heartbeat['step']:,} steps and {heartbeat['epoch']:,} epochs"
    markdown.table(title, "Process", "First quarter", "Second", "Third", "Fourth")
    quarter, flat = len(samples) // 4, True
    for name, series in zip(["The run", "The worker"], zip(*samples, strict=True), strict=True):
        peaks = [max(series[start : start + quarter]) for start in range(0, 4 * quarter, quarter)]
        markdown.row(name, *(f"{peak:.1f}" for peak in peaks))
        flat &= max(peaks[2:]) < 1.05 * peaks[1]
    return flat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, required=True, metavar="PATH", help="a release build of sceneshift")
    parser.add_argument("--minutes", type=float, default=30, help="of the long run; at least 1")
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    # So that the run is stopped and the corpora are deleted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TemporaryDirectory() as scratch:
        corpora = [Path(scratch, str(clips)) for clips in SIZES]
        for corpus, clips in zip(corpora, SIZES, strict=True):
            write_corpus(corpus, clips)
        verdicts = {
            "a cost grew faster than the corpus": grows_in_proportion(program, corpora),
            "memory grew": stays_flat(program, corpora[1], Path(scratch, "workspace"), arguments.minutes),
        }
    sys.exit("; ".join(fault for fault, passed in verdicts.items() if not passed) or None)


if __name__ == "__main__":
    main()
