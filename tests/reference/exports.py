"""Exports each run of a workspace, and holds what TensorBoard and PyTorch make of that against the run's own files."""

import csv
import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sceneshift_torch

PROGRAM, WORKSPACE = sys.argv[1:]
CLIPS = 40


def call(*args: str | Path) -> str:
    return subprocess.run([PROGRAM, "-C", WORKSPACE, *args], stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def features(file: Path, kind: str) -> torch.Tensor:
    with tempfile.NamedTemporaryFile(suffix=".npy") as array:
        call("features", file, "--kind", kind, "-o", array.name)
        return torch.from_numpy(np.load(array.name))[None]


def check_events(run: str, attempt: Path, scratch: Path) -> int:
    logged: dict[str, list[tuple[int, float]]] = {}
    for record in map(json.loads, (attempt / "metrics.jsonl").read_text().splitlines()):
        values = {f"loss/{term}": loss for term, loss in record.get("losses", {}).items()}
        values["learning_rate"] = record.get("learning_rate")
        if validation := record.get("validation"):
            values["validation_accuracy/all"] = validation["accuracy"]
            for name, accuracy, lsd in validation["devices"]:
                values |= {f"validation_accuracy/device_{name}": accuracy, f"validation_lsd/device_{name}": lsd}
        for tag, value in values.items():
            if value is not None:
                logged.setdefault(tag, []).append((record["step"], value))

    events = EventAccumulator(call("export", run, "--tensorboard", scratch).strip(), {"scalars": 0}).Reload()
    read = {tag: [(event.step, event.value) for event in events.Scalars(tag)] for tag in events.Tags()["scalars"]}
    assert read.keys() == logged.keys() and logged
    for tag, points in logged.items():
        # Event files hold single precision.
        np.testing.assert_allclose(read[tag], points, rtol=2e-7, err_msg=tag)
    return sum(map(len, read.values()))


def check_model(run: str, attempt: Path, scratch: Path) -> tuple[float, float]:
    """The largest errors of the probabilities and of the embeddings."""
    call("export", run, "--weights", scratch / "model", "--embeddings", scratch / "clips.npy", "--split", "test")
    model, listing = sceneshift_torch.load(scratch / "model"), json.loads((attempt / "clips.json").read_text())
    assert model.classes == listing["classes"]
    saved = dict(
        zip((clip["file"] for clip in listing["clips"]), load_file(attempt / "outputs.safetensors")["probabilities"])
    )
    corpus = Path(WORKSPACE, json.loads((attempt.parent / "run.json").read_text())["settings"]["corpus"]["path"])
    rows = list(zip(csv.DictReader((scratch / "clips.clips.csv").open()), np.load(scratch / "clips.npy"), strict=True))

    errors = []
    for clip, embedding in rows[:: len(rows) // CLIPS + 1]:
        x = features(corpus / clip["file"], "fbank128" if isinstance(model, sceneshift_torch.Eat) else "mel40")
        errors.append(
            [
                np.abs(model(x)[0].numpy() - saved[clip["file"]]).max(),
                np.abs(model.embed(x)[0].numpy() - embedding).max(),
            ]
        )
    probabilities, embeddings = np.max(errors, axis=0)
    assert probabilities < 1e-4 and embeddings < 1e-3, (probabilities, embeddings)
    return probabilities, embeddings


with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
    for run in json.loads(call("list", "--format", "json")):
        if run["seed"] != 1:
            continue
        name, attempt = run["id"], max(Path(run["path"]).glob("attempt-*"))
        values = check_events(name, attempt, Path(folder)) if run["stage"] != "knn" else 0
        if run["stage"] == "pretrain":
            call("export", name, "--weights", Path(folder, "model"))
            assert sceneshift_torch.load(Path(folder, "model")).embed(torch.zeros(1, 50, 128)).isfinite().all()
            continue
        print(f"{run['stage']}: {values} logged values equal; errors", *check_model(name, attempt, Path(folder)))
