"""Times one model's training step and inference, in each memory layout, and answers with the faster."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from corpus import Corpus
from gan import Discriminator
from job import Json, serve
from lessons import LAYOUTS, Adapt, Classify, Finetune, Lesson, Pretrain
from pretrainer import Decoder
from sceneshift_torch.eat import BANDS, Encoder
from sceneshift_torch.generator import Generator
from sceneshift_torch.resnet import DELTA_FRAMES, Classifier

SECONDS = 3.0
LESSONS: dict[str, Callable[[Json, Corpus, torch.memory_format], Lesson]] = {
    "classifier": Classify,
    "cyclegan": Adapt,
    "finetune": Finetune,
    "pretrain": Pretrain,
}


def check_paper_sizes() -> None:
    with torch.device("meta"):
        models: dict[int, nn.Module] = {
            12_966_444: Classifier(48, 2, 10, torch.contiguous_format),
            2_841_729: Generator(32, 9),
            2_762_689: Discriminator(64),
            85_254_144: Encoder(768, 12, 12, 1024),
            2_585_856: Decoder(768, 6, 16, torch.contiguous_format),
        }
    for expected, model in models.items():
        count = sum(weight.numel() for weight in model.parameters())
        assert count == expected, f"{type(model).__name__} has {count} weights, not {expected}"


def median_ms(work: Callable[[], object], seconds: float, device: torch.device) -> float:
    def repeat(at_least: int, seconds: float) -> list[float]:
        times: list[float] = []
        while len(times) < at_least or sum(times) < seconds:
            start = time.perf_counter()
            work()
            if device.type == "cuda":
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return times

    repeat(1, seconds / 5)
    return 1000 * statistics.median(repeat(3, seconds))


def corpus_for(model: str, tree: Json, device: torch.device) -> Corpus:
    """Clips twice as long as what is cut from them, at the precision of sceneshift's cache."""
    if model in ("finetune", "pretrain"):
        return Corpus.synthetic(2 * tree["eat"]["frames"], BANDS, torch.float16, device)
    frames = tree["classifier"]["crop"] + DELTA_FRAMES if model == "classifier" else tree["adapt"]["frames"]
    return Corpus.synthetic(2 * frames, tree["features"]["bands"], torch.float32, device)


def inference(lesson: Lesson) -> Callable[[Tensor], Tensor] | None:
    if isinstance(lesson, Pretrain):
        return None
    if isinstance(lesson, Adapt):
        return lambda x: lesson.model.generators[0](x)
    return lambda x: lesson.model(x).softmax(1)


def measure(lesson: Lesson, compiled: bool, seconds: float) -> Json:
    infer = inference(lesson)
    if compiled:
        torch.compiler.reset()
        lesson.model.compile(dynamic=False)
        infer = infer and torch.compile(infer, dynamic=False)
    times = {"ms": median_ms(lesson.step, seconds, lesson.device)}
    if infer:
        x = lesson.crop(torch.randint(len(lesson.corpus.labels), (lesson.settings["batch"],), device=lesson.device))
        lesson.model.eval()
        with torch.inference_mode():
            times["inference_ms"] = median_ms(partial(infer, x.float()), seconds / 3, lesson.device)
    return times


def answer(request: Json) -> Json:
    """For `ms` and for `inference_ms`, the best time and its layout."""
    check_paper_sizes()
    model, tree = request["model"], request["settings"]
    corpus = corpus_for(model, tree, torch.device(request["device"]))
    # The tagger has no convolution to lay out.
    layouts = {"": torch.contiguous_format} if model == "finetune" else LAYOUTS
    times = {
        name: measure(LESSONS[model](tree, corpus, layout), request["compile"], SECONDS / len(layouts))
        for name, layout in layouts.items()
    }
    return {key: min((times[name][key], name) for name in times) for key in next(iter(times.values()))}


if __name__ == "__main__":
    serve(answer)
