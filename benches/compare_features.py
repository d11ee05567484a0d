"""Features from audio files, into an empty cache."""

import sys
from collections.abc import Sequence
from pathlib import Path

import markdown
from sides import Sides

LIBRARIES = {"mel40": ["librosa", "torchaudio"], "fbank128": ["torchaudio"]}
TARGETS = {"librosa": "5x", "torchaudio": "2x"}


def compare(sides: Sides, corpus: Path, only: Sequence[str]) -> None:
    columns = ["Name", "Clips", "Library", "sceneshift", "Python", "Ratio", "Target"]
    markdown.table("Features of the whole corpus, ms", *columns)
    for kind, libraries in LIBRARIES.items():
        if only and kind not in only:
            continue
        ours = sides.bench(kind, "--corpus", corpus)
        request = {"corpus": str(corpus), "settings": ours["settings"]["features"], "threads": ours["threads"]}
        for library in libraries:
            theirs = sides.theirs("features", kind=kind, library=library, device="cpu", **request)
            if theirs["clips"] != ours["clips"]:
                sys.exit(f"sceneshift read {ours['clips']} clips, but the manifest lists {theirs['clips']}")
            figures = markdown.versus(ours["ms"], *theirs["ms"])
            markdown.row(f"`{kind}`", f"{ours['clips']:,}", library, *figures, TARGETS[library])
