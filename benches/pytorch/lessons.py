"""The four training steps, from drawing a batch to updating the weights."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from augment import augment
from corpus import Corpus, batches, where
from gan import Networks
from job import Json
from pretrainer import Decoder, Pretrainer, draw_masks
from sceneshift_torch.eat import COLUMNS, PATCH, Encoder, Tagger
from sceneshift_torch.resnet import DELTA_FRAMES, Classifier

LAYOUTS = {"channels first": torch.contiguous_format, "channels last": torch.channels_last}
# Of the synthetic corpus, on which alone EAT trains here.
NOISE_MEAN, NOISE_STD = 0.5, 0.29


class Lesson(ABC):
    optimizer: torch.optim.Optimizer
    frames: int

    def __init__(self, settings: Json, corpus: Corpus, model: nn.Module, layout: torch.memory_format) -> None:
        self.settings, self.corpus, self.device = settings, corpus, corpus.labels.device
        self.model = model.to(self.device, memory_format=layout)

    @abstractmethod
    def losses(self) -> Iterator[Tensor]:
        """The parts whose sum is the loss of a new batch. Each is differentiated before the next is made."""

    def update(self) -> None:
        self.optimizer.step()

    def step(self) -> None:
        self.optimizer.zero_grad()
        for loss in self.losses():
            loss.backward()
        self.update()

    def crop(self, clips: Tensor) -> Tensor:
        return self.corpus.cut(clips, self.corpus.starts(clips, self.frames), self.frames)

    def augmented(self, x: Tensor, clips: Tensor) -> tuple[Tensor, Tensor]:
        targets = functional.one_hot(self.corpus.labels[clips], self.corpus.classes).float()
        return augment(x, targets, self.settings["augment"])


class EpochLesson(Lesson):
    """A stage of the first paper."""

    def go_through(self, clips: Tensor) -> None:
        self.batches = batches(clips, self.settings["batch"])
        self.steps_per_epoch = math.ceil(len(clips) / self.settings["batch"])

    @abstractmethod
    def rate(self, epochs: float) -> float: ...


class Classify(EpochLesson):
    def __init__(self, tree: Json, corpus: Corpus, layout: torch.memory_format) -> None:
        settings = tree["classifier"]
        model = Classifier(settings["width"], settings["blocks"], corpus.classes, layout)
        super().__init__(settings, corpus, model, layout)
        clips = where(corpus.is_training & corpus.is_source)
        self.frames = min(settings["crop"] + DELTA_FRAMES, int(corpus.lengths[clips].max()))
        self.go_through(clips)
        kernels, others = ([weight for weight in model.parameters() if weight.dim() == rank] for rank in (4, 1))
        groups = [{"params": kernels, "weight_decay": settings["weight_decay"]}, {"params": others}]
        self.optimizer = torch.optim.SGD(groups, settings["learning_rate"], settings["momentum"], fused=True)

    def rate(self, epochs: float) -> float:
        period, peak, floor = (self.settings[key] for key in ("first_restart", "learning_rate", "final_learning_rate"))
        while epochs >= period:
            epochs, period = epochs - period, 2 * period
        return float(floor + (peak - floor) * (1 + math.cos(math.pi * epochs / period)) / 2)

    def losses(self) -> Iterator[Tensor]:
        clips = next(self.batches)
        x, targets = self.augmented(self.crop(clips), clips)
        yield functional.cross_entropy(self.model(x), targets)


class Adapt(EpochLesson):
    def __init__(self, tree: Json, corpus: Corpus, layout: torch.memory_format) -> None:
        settings = tree["adapt"]
        super().__init__(settings, corpus, Networks(settings), layout)
        self.frames = settings["frames"]
        self.go_through(where(corpus.is_training & ~corpus.is_source))
        self.sources = where(corpus.is_training & corpus.is_source)
        betas = settings["beta1"], settings["beta2"]
        self.optimizer = torch.optim.Adam(self.model.parameters(), settings["learning_rate"], betas, fused=True)

    def rate(self, epochs: float) -> float:
        last, flat, peak = (self.settings[key] for key in ("epochs", "flat_epochs", "learning_rate"))
        return float(peak * min((last - epochs) / (last - flat), 1) if last > flat else peak)

    def losses(self) -> Iterator[Tensor]:
        corpus, targets = self.corpus, next(self.batches)
        if self.settings["batches"] == "paired":
            starts = corpus.starts(targets, self.frames).repeat(2)
            patches = corpus.cut(torch.cat([corpus.partners[targets], targets]), starts, self.frames)
        else:
            alike = corpus.labels[targets, None] == corpus.labels[self.sources]
            patches = self.crop(torch.cat([self.sources[alike.float().multinomial(1).flatten()], targets]))
        yield self.model(*(2 * patches - 1).chunk(2))


class EatLesson(Lesson):
    """A stage of the second paper. Its schedules cost no time, so the rate and the teacher's decay stay fixed."""

    def adamw(self, pace: Callable[[str], float]) -> torch.optim.Optimizer:
        """Decays no bias or norm, and gives the weight of each name the share `pace` of the rate."""
        settings = self.settings
        kinds: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
        for name, weight in self.model.named_parameters():
            if weight.requires_grad:
                kinds[settings["learning_rate"] * pace(name), settings["weight_decay"] * (weight.dim() > 1)] += [weight]
        groups = [{"params": weights, "lr": rate, "weight_decay": decay} for (rate, decay), weights in kinds.items()]
        return torch.optim.AdamW(groups, betas=(settings["beta1"], settings["beta2"]), fused=True)

    def draw(self) -> tuple[Tensor, Tensor]:
        """Normalised spectrograms, and their clips."""
        clips = torch.randint(len(self.corpus.labels), (self.settings["batch"],), device=self.device)
        return self.crop(clips).float().sub_(NOISE_MEAN).div_(2 * NOISE_STD), clips

    def update(self) -> None:
        weights = [weight for group in self.optimizer.param_groups for weight in group["params"]]
        nn.utils.clip_grad_norm_(weights, self.settings["gradient_limit"], foreach=True)
        super().update()


def shape(eat: Json) -> tuple[int, int, int, int]:
    if eat["precision"] != "f32":
        raise NotImplementedError("only f32 is benchmarked")
    return eat["width"], eat["blocks"], eat["heads"], eat["frames"]


class Finetune(EatLesson):
    def __init__(self, tree: Json, corpus: Corpus, layout: torch.memory_format) -> None:
        settings, eat = tree["finetune"], tree["eat"]
        super().__init__(settings, corpus, Tagger(*shape(eat), corpus.classes, settings["drop_path"]), layout)
        self.frames = eat["frames"]

        def pace(name: str) -> float:
            depth = int(name.split(".")[1]) if name.startswith("blocks.") else eat["blocks"]
            return float(settings["layer_decay"] ** (eat["blocks"] - depth))

        self.optimizer = self.adamw(pace)

    def losses(self) -> Iterator[Tensor]:
        batch = self.augmented(*self.draw())
        for x, targets in zip(*(part.split(self.settings["at_once"]) for part in batch)):
            yield functional.cross_entropy(self.model(x), targets) * (len(x) / self.settings["batch"])


class Pretrain(EatLesson):
    def __init__(self, tree: Json, corpus: Corpus, layout: torch.memory_format) -> None:
        settings, eat = tree["pretrain"], tree["eat"]
        decoder = Decoder(eat["width"], settings["decoder_layers"], settings["decoder_groups"], layout)
        super().__init__(
            settings, corpus, Pretrainer(Encoder(*shape(eat)), decoder, settings["utterance_weight"]), layout
        )
        self.frames = eat["frames"]
        self.optimizer = self.adamw(lambda _: 1.0)

    def losses(self) -> Iterator[Tensor]:
        settings, patches = self.settings, self.frames // PATCH * COLUMNS
        for x in self.draw()[0].split(settings["at_once"]):
            loss, _ = self.model(x, *draw_masks(len(x) * settings["masks"], patches, settings, self.device))
            yield loss * (len(x) / settings["batch"])

    def update(self) -> None:
        super().update()
        teacher, student = (list(network.parameters()) for network in (self.model.teacher, self.model.student))
        with torch.no_grad():
            torch._foreach_lerp_(teacher, student, 1 - self.settings["ema"])
