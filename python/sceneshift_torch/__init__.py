"""sceneshift's models in PyTorch. `load` opens what `sceneshift export RUN --weights FILE` wrote."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from .eat import Encoder, Tagger
from .equaliser import Equaliser
from .generator import Adapter, Generator
from .resnet import Classifier

Json = dict[str, Any]


class Resnet(nn.Module):
    """From mel spectrograms `[clips, frames, bands]` to probabilities: adaptation, if any, then the classifier."""

    def __init__(self, settings: Json, classes: list[str]) -> None:
        super().__init__()
        shape, self.adapt, self.classes = settings["classifier"], settings.get("adapt"), classes
        self.classifier = Classifier(shape["width"], shape["blocks"], len(classes), torch.contiguous_format)
        self.generator: nn.Module
        match self.adapt:
            case {"model": "generator" | "gan" | "cyclegan", "width": width, "blocks": blocks, "output": output}:
                self.generator = Generator(width, blocks, output == "squashed")
            case {"model": "equaliser", "width": width}:
                self.generator = Equaliser(settings["features"]["bands"], width)
            case {"model": model}:
                raise ValueError(f"{model} has no PyTorch form here; read its tensors with safetensors")

    def adapted(self, x: Tensor) -> Tensor:
        if not self.adapt:
            return x
        tile = x.shape[1] if isinstance(self.generator, Equaliser) else self.adapt["frames"]
        return Adapter(self.generator, tile)(x)

    def embed(self, x: Tensor) -> Tensor:
        return self.classifier.mixed(self.adapted(x)).mean((2, 3))

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.adapted(x)).softmax(1)


class Eat(nn.Module):
    """From fbank128 `[clips, frames, 128]` to probabilities. After pre-training alone it can only embed."""

    def __init__(self, settings: Json, features: Json, classes: list[str], banked: int) -> None:
        super().__init__()
        shape = [settings["eat"][key] for key in ("width", "blocks", "heads", "frames")]
        self.classes, self.features, self.frames = classes, features, shape[3]
        self.model = Tagger(shape[0], shape[1], shape[2], shape[3], len(classes)) if classes else Encoder(*shape)
        self.neighbours = min(settings.get("knn", {}).get("neighbours", 0), banked)
        if self.neighbours:
            self.bank = nn.Module()
            self.bank.embeddings = nn.Buffer(torch.empty(banked, shape[0]))
            self.bank.labels = nn.Buffer(torch.empty(banked, len(classes)))

    def embed(self, x: Tensor) -> Tensor:
        """A short clip is padded. A long one gets the mean over its tiles, the last aligned to its end."""
        # Training read its features from a cache in half precision.
        x = functional.pad(x.half().float(), (0, 0, 0, max(self.frames - x.shape[1], 0)))
        x = (x - self.features["mean"]) / (2 * self.features["std"])
        starts = [min(start, x.shape[1] - self.frames) for start in range(0, x.shape[1], self.frames)]
        return torch.stack([self.model.summarise(x[:, start : start + self.frames]) for start in starts]).mean(0)

    def forward(self, x: Tensor) -> Tensor:
        if not self.neighbours:
            return self.model.classify(self.embed(x)).softmax(1)
        cosines, nearest = (functional.normalize(self.embed(x)) @ self.bank.embeddings.T).topk(self.neighbours)
        return (cosines[:, :, None] * self.bank.labels[nearest]).sum(1).softmax(1)


def load(file: str | Path) -> Resnet | Eat:
    with safe_open(file, "pt") as stored:
        settings, features, classes = (
            json.loads(stored.metadata()[key]) for key in ("settings", "features", "classes")
        )
    weights = load_file(file)
    banked = len(weights.get("bank.labels", []))
    model = Eat(settings, features, classes, banked) if "eat" in settings else Resnet(settings, classes)
    # The position table is fixed. The file has as many rows as EAT's own model, and this one only those that it uses.
    model.load_state_dict(weights | {key: table for key, table in model.named_buffers() if key.endswith(".positions")})
    model.eval()
    return model
