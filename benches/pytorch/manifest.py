"""A corpus's list of clips."""

import csv
from pathlib import Path


def read(corpus: Path) -> list[dict[str, str]]:
    """A row for each clip of a manifest or its folder, with the whole path in `file`."""
    path = corpus / "manifest.csv" if corpus.is_dir() else corpus
    with path.open(newline="", encoding="utf-8-sig") as lines:
        return [row | {"file": str(path.parent / row["file"])} for row in csv.DictReader(lines)]
