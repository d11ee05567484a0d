"""Training steps and inference, at the benchmark's shapes and at some that nobody tuned."""

from collections.abc import Sequence

import markdown
from sides import Sides

MODELS = ["classifier", "cyclegan", "finetune", "pretrain"]
NAMES = [f"{model}-{size}" for size in ("small", "paper") for model in MODELS]

# A benchmark's name, and the settings that change it.
Case = tuple[str, Sequence[str]]

TUNED: list[Case] = [(name, []) for name in NAMES]
UNTUNED: list[Case] = [
    ("classifier-small", ["classifier.width=11"]),
    ("classifier-small", ["classifier.batch=7"]),
    ("classifier-small", ["classifier.crop=36"]),
    ("cyclegan-small", ["adapt.width=11", "adapt.discriminator_width=13"]),
    ("cyclegan-small", ["adapt.batch=7"]),
    ("cyclegan-small", ["adapt.frames=44"]),
    ("finetune-small", ["eat.width=84", "eat.heads=3"]),
    ("finetune-small", ["finetune.batch=7"]),
    ("finetune-small", ["eat.frames=112"]),
    ("pretrain-small", ["eat.width=84", "eat.heads=3"]),
    ("pretrain-small", ["pretrain.batch=7"]),
    ("pretrain-small", ["eat.frames=112"]),
]


def target(name: str, compute: str) -> str:
    doubles = name.endswith("small") if compute == "cpu" else name.startswith("cyclegan")
    return "2x" if doubles else "1x"


def compare(sides: Sides, title: str, cases: Sequence[Case], only: Sequence[str], compiled: bool) -> None:
    modes = {"PyTorch": False, "torch.compile": True} if compiled else {"PyTorch": False}
    columns = ["Name", "sceneshift", *(column for mode in modes for column in (mode, "Ratio"))]
    markdown.table(f"{title}: a training step, ms", *columns, "Target")
    inferences: list[list[str]] = []
    for name, settings in cases:
        if only and name not in only:
            continue
        ours = sides.bench(name, settings=settings)
        request = {"model": name.partition("-")[0], "settings": ours["settings"], "threads": ours["threads"]}
        answers = [sides.theirs("steps", compile=mode, **request) for mode in modes.values()]
        rows = {}
        for key in answers[0]:
            eager, *others = (markdown.versus(ours[key], *answer[key]) for answer in answers)
            label = " ".join(f"`{word}`" for word in (name, *settings))
            rows[key] = [label, *eager, *(cell for other in others for cell in other[1:])]
        markdown.row(*rows.pop("ms"), target(name, sides.compute))
        inferences.extend(rows.values())
    if inferences:
        markdown.table(f"{title}: inference on that batch, ms", *columns)
    for cells in inferences:
        markdown.row(*cells)
