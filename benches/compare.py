#!/usr/bin/env python3
"""Times sceneshift and PyTorch in turn on the same work, and prints both as Markdown. Use an idle Linux machine.

It needs pytorch, torchaudio, librosa and soundfile:

    micromamba create -n bench -c conda-forge pytorch-cpu torchaudio librosa pysoundfile
    micromamba run -n bench python benches/compare.py --program target/release/sceneshift --corpus esc9

Both sides use all cores, or RAYON_NUM_THREADS. A ratio above 1 is in sceneshift's favour.
"""

import argparse
import platform
import re
from pathlib import Path

import compare_features
import compare_steps
import compare_table
from sides import Sides

PARTS = ["steps", "untuned", "features", "table"]
NEED_CORPUS = {"features", "table"}


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def compute(text: str) -> str:
    if not re.fullmatch(r"cpu|cuda:\d+", text):
        raise argparse.ArgumentTypeError("both sides must use the same hardware: name cpu or cuda:N")
    return text


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add, names = parser.add_argument, [*compare_steps.NAMES, *compare_features.LIBRARIES]
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all that can run")
    add("--program", type=existing, required=True, metavar="PATH", help="a release build of sceneshift")
    add("--corpus", type=existing, metavar="PATH", help="as `data simulate` writes one; for features and table")
    add("--compute", type=compute, default="cpu", metavar="C", help="cpu, or cuda:N for a free GPU")
    add("--only", action="append", default=[], choices=names, metavar="NAME", help="only the rows of this benchmark")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="changes a setting on both sides")
    add("--compile", action="store_true", help="also times the steps under torch.compile")
    arguments = parser.parse_args()
    possible = [part for part in PARTS if arguments.corpus or part not in NEED_CORPUS]
    for part in arguments.parts:
        if part not in possible:
            parser.error(f"{part} needs --corpus" if part in PARTS else f"{part} is none of {', '.join(PARTS)}")
    arguments.parts = arguments.parts or possible
    return arguments


def describe(sides: Sides) -> None:
    theirs, lines = sides.theirs("versions"), Path("/proc/cpuinfo").read_text().splitlines()
    cpu = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    print(f"- Hardware: {', '.join([cpu, f'{sides.threads} threads', *theirs['gpus']])}")
    print(f"- {sides.ours('--version').strip()} on `{sides.compute}`")
    libraries, back_ends = (", ".join(theirs[key]) for key in ("libraries", "back_ends"))
    print(f"- Python {platform.python_version()}, {libraries}; PyTorch has {back_ends}", flush=True)


def read_through(corpus: Path) -> None:
    """So that the side that goes first does not pay for the disk."""
    for file in (corpus if corpus.is_dir() else corpus.parent).rglob("*.wav"):
        file.read_bytes()


def main() -> None:
    arguments = parse()
    sides, corpus, only = Sides(arguments.program, arguments.compute, arguments.set), arguments.corpus, arguments.only
    describe(sides)
    for part in arguments.parts:
        if part in NEED_CORPUS:
            read_through(corpus)
        match part:
            case "steps":
                compare_steps.compare(sides, "The benchmark's shapes", compare_steps.TUNED, only, arguments.compile)
            case "untuned":
                compare_steps.compare(sides, "Untuned shapes", compare_steps.UNTUNED, only, arguments.compile)
            case "features":
                compare_features.compare(sides, corpus, only)
            case "table":
                compare_table.compare(sides, corpus)


if __name__ == "__main__":
    main()
