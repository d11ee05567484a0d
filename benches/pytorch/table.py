"""The first paper's whole job: from audio files to each experiment's accuracy and LSD.

The manifest must give every clip a label, a split and a partner.
"""

import copy
from collections.abc import Callable
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

import torch
from torch import Tensor

import manifest
from corpus import Corpus, where
from exam import Scores, score
from job import Json, serve
from lessons import LAYOUTS, Adapt, Classify, EpochLesson
from sceneshift_torch.generator import Adapter
from spectrograms import librosa_mel


def spectrograms(files: list[str], settings: Json) -> tuple[Tensor, list[int]]:
    """All frames, and each file's count. They grow in one buffer, since joining them would hold them twice."""
    values, lengths, threads = bytearray(), [], torch.get_num_threads()
    with ThreadPool(threads, torch.set_num_threads, [1]) as pool:
        for spectrogram in pool.imap(librosa_mel(settings), files, chunksize=16):
            values += spectrogram.tobytes()
            lengths.append(len(spectrogram))
    torch.set_num_threads(threads)
    return torch.frombuffer(values, dtype=torch.float32).view(-1, settings["bands"]), lengths


def load(rows: list[dict[str, str]], tree: Json, device: torch.device) -> Corpus:
    source = tree["corpus"]["source_device"] or "a"
    classes = sorted({row["label"] for row in rows})
    sources = {row["pair"]: clip for clip, row in enumerate(rows) if row["device"] == source}
    column = partial(torch.tensor, device=device)
    frames, lengths = spectrograms([row["file"] for row in rows], tree["features"])
    return Corpus(
        frames.to(device),
        lengths=column(lengths),
        labels=column([classes.index(row["label"]) for row in rows]),
        partners=column([sources[row["pair"]] for row in rows]),
        is_source=column([row["device"] == source for row in rows]),
        is_training=column([row["split"] == "train" for row in rows]),
        classes=len(classes),
    )


def train(lesson: EpochLesson, validate: Callable[[], Scores]) -> None:
    """Leaves the model with the weights that validated best; of equals, the later."""
    epochs, best, weights = lesson.settings["epochs"], 0.0, {}
    for epoch in range(1, epochs + 1):
        lesson.model.train()
        for step in range(lesson.steps_per_epoch):
            for group in lesson.optimizer.param_groups:
                group["lr"] = lesson.rate(epoch - 1 + step / lesson.steps_per_epoch)
            lesson.step()
        is_due = epoch % lesson.settings["validate_every"] == 0 or epoch == epochs
        if is_due and (accuracy := validate().accuracy()) >= best:
            best, weights = accuracy, copy.deepcopy(lesson.model.state_dict())
    lesson.model.load_state_dict(weights)


def answer(request: Json) -> Json:
    """For each measure and experiment, the `source`, `target` and `new` columns on the test split."""
    experiments, layouts, device = request["experiments"], request["layouts"], torch.device(request["device"])
    rows, shared = manifest.read(Path(request["corpus"])), experiments["na"]
    corpus = load(rows, shared, device)
    seen = {row["device"] for row in rows if row["split"] != "test"}
    is_new = torch.tensor([row["device"] not in seen for row in rows], device=device)
    is_validation = torch.tensor([row["split"] == "validation" for row in rows], device=device)
    groups = {"source": corpus.is_source, "target": ~corpus.is_source, "new": is_new}

    classify = Classify(shared, corpus, LAYOUTS[layouts["classifier"]])
    train(classify, partial(score, corpus, where(is_validation & corpus.is_source), classify.model, None))
    tables: Json = {"accuracy": {}, "lsd": {}}
    for name, tree in experiments.items():
        adapter = None
        if "adapt" in tree:
            adapt = Adapt(tree, corpus, LAYOUTS[layouts["cyclegan"]])
            adapter = Adapter(adapt.model.generators[0], adapt.frames)
            train(adapt, partial(score, corpus, where(is_validation), classify.model, adapter))
        tested = score(corpus, where(~corpus.is_training), classify.model, adapter).among(~is_validation)
        columns = {key: tested.among(group) for key, group in groups.items() if group.any()}
        for table, measure in (("accuracy", Scores.accuracy), ("lsd", Scores.lsd)):
            tables[table][name] = {key: measure(scores) for key, scores in columns.items()}
    return tables


if __name__ == "__main__":
    serve(answer)
