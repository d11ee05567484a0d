"""Times the workbench in a pseudo-terminal, and every command, on a small and a large workspace. Linux only.

    python3 benches/workbench.py --program target/release/sceneshift

A few tiny runs are really trained. The others are clones of them, with made-up outputs of TAU's size.
"""

import argparse
import fcntl
import itertools
import json
import math
import os
import pty
import random
import resource
import select
import shutil
import signal
import socket
import statistics
import struct
import subprocess
import tempfile
import termios
import time
import wave
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TINY = """
classifier = { width = 4, blocks = 1, epochs = 6, batch = 6, crop = 8 }
adapt = { width = 4, blocks = 1, discriminator_width = 4, epochs = 4, batch = 6 }
eat = { width = 16, blocks = 2, heads = 2, frames = 64 }
pretrain = { steps = 20, batch = 4, masks = 2, mask_block = 2, decoder_layers = 1, decoder_groups = 2, ema = 0.9, allow_random_teacher = true }
finetune = { labels = 0.5, steps = 20, batch = 6, learning_rate = 0.01, validate_every = 20 }
"""
SWEEPS = {
    "gan-sweep": f"""extends = "cyclegan"
        sweep.seed = [1, 2, 3, 4, 5]
        sweep.adapt.identity = {[n + 0.5 for n in range(10)]}
        sweep.adapt.cycle = {[n + 0.5 for n in range(10)]}""",
    "eat-sweep": f"""extends = "eat-self-training"
        sweep.seed = [1, 2, 3, 4, 5]
        sweep.finetune.learning_rate = [0.001, 0.002, 0.005]
        sweep.self_train.threshold = {[n / 100 for n in range(45, 100, 5)]}""",
}
CLIPS, CLASSES = 3000, 10
DEVICES = {"a": "source"} | dict.fromkeys(["b", "c", "s1", "s2", "s3"], "target")
DEVICES |= dict.fromkeys(["s4", "s5", "s6"], "new")
# The key that shows each view, and keys that change what it shows.
VIEWS = {
    "Runs": ("1", "lh"),
    "Curves": ("2", "a,+yhwz"),
    "Confusion": ("3", "jlbkhbw\r"),
    "Compare": ("4", "jlvvkh"),
    "Compare, baseline and sorting": ("4", "bjllodd]]][[[kb"),
    "Thresholds": ("5", "ljhk"),
    "Spectra": ("6", "ldh]g["),
    "Log": ("7", "kj"),
    "Filter and launch form": ("1", "/gan\x7f\x7f\x7f\rnid\x15\x1b"),
    "Help": ("1", "?jk"),
}
# Every frame ends by hiding the cursor.
END_OF_FRAME = b"\x1b[?25l"
PATIENCE = 600
WATCH_SECONDS = 8
TURNS, TURN_SECONDS = 8, 3


@dataclass(frozen=True, order=True)
class Cost:
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{1000 * self.wall:,.1f} ms (CPU {1000 * self.cpu:,.1f})"


def cpu_seconds(pid: int) -> float:
    """Of all its threads, by the clock that clock_getcpuclockid names."""
    return time.clock_gettime(~pid << 3 | 2)


@dataclass
class Workspace:
    program: Path
    root: Path

    def call(self, *args: str | Path) -> str:
        done = subprocess.run([self.program, *args], cwd=self.root, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{args}: {done.stderr}")
        return done.stdout

    def cost(self, *args: str | Path) -> Cost:
        def clocks() -> tuple[float, float]:
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            return time.perf_counter(), used.ru_utime + used.ru_stime

        wall, cpu = clocks()
        self.call(*args)
        end_wall, end_cpu = clocks()
        return Cost(end_wall - wall, end_cpu - cpu)

    def runs(self, experiment: str | None = None) -> list[dict[str, Any]]:
        runs = json.loads(self.call("list", "--format", "json"))
        return [run for run in runs if experiment is None or experiment in run["experiments"]]

    def attempt(self, experiment: str) -> Path:
        return Path(self.runs(experiment)[-1]["path"]) / "attempt-1"

    def write(self, experiment: str, text: str) -> None:
        (self.root / "experiments" / f"{experiment}.toml").write_text(text)

    def discard(self, experiment: str) -> None:
        self.call("remove", experiment, "--yes")
        (self.root / "experiments" / f"{experiment}.toml").unlink()

    def experiments(self) -> list[str]:
        return sorted(file.stem for file in self.root.glob("experiments/*.toml") if file.stem != "base")

    @contextmanager
    def without_worker(self) -> Iterator[None]:
        lock = self.root / "runs" / "workers" / f"{socket.gethostname()}.lock"
        lock.parent.mkdir(parents=True, exist_ok=True)
        with lock.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


class Workbench:
    """The program in a terminal of 160x48."""

    def __init__(self, workspace: Workspace) -> None:
        self.terminal, inner = pty.openpty()
        termios.tcsetwinsize(inner, (48, 160))
        env = os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "XDG_STATE_HOME": str(workspace.root)}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [workspace.program], cwd=workspace.root, env=env, stdin=inner, stdout=inner, start_new_session=True
        )
        os.close(inner)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)

    def read(self, timeout: float) -> bytes:
        return os.read(self.terminal, 1 << 16) if select.select([self.terminal], [], [], max(timeout, 0))[0] else b""

    def so_far(self) -> Cost:
        return Cost(time.perf_counter() - self.started, cpu_seconds(self.process.pid))

    def see(self, word: bytes = b"") -> Cost:
        """Waits for the end of a frame that has `word`."""
        seen, deadline = b"", time.perf_counter() + PATIENCE
        while word not in seen or END_OF_FRAME not in seen[seen.index(word) :]:
            if time.perf_counter() > deadline:
                raise TimeoutError(f"never saw {word!r}")
            seen += self.read(1)
        return self.so_far()

    def settle(self, quiet: float) -> Cost:
        """Waits until nothing has been sent for `quiet` seconds, and tells when the last byte was."""
        last = self.so_far()
        while self.read(quiet):
            last = self.so_far()
        return last

    def press(self, key: str, word: bytes = b"") -> Cost:
        before = self.so_far()
        os.write(self.terminal, key.encode())
        after = self.see(word)
        return Cost(after.wall - before.wall, after.cpu - before.cpu)

    def key_to_frame(self, view: str, keys: str) -> Cost:
        """The 90th percentile, over entering the view and moving in it."""
        costs = []
        for key in (view + keys) * 4:
            self.settle(0.03)
            costs.append(self.press(key))
        rank = len(costs) * 9 // 10
        return Cost(sorted(cost.wall for cost in costs)[rank], sorted(cost.cpu for cost in costs)[rank])

    def watch(self) -> tuple[float, float]:
        """The percentage of a core that it takes while left alone, and the bytes that it sends a second."""
        before, sent = self.so_far(), 0
        while (left := before.wall + WATCH_SECONDS - self.so_far().wall) > 0:
            sent += len(self.read(left))
        return 100 * (self.so_far().cpu - before.cpu) / WATCH_SECONDS, sent / WATCH_SECONDS


def write_corpus(root: Path) -> None:
    root.mkdir()
    lines = ["file,label,device,pair,group,split"]
    splits = ["train"] * 4 + ["validation", "test"]
    for label, (take, split), device in itertools.product(range(3), enumerate(splits), "ab"):
        name = f"{label}-{take}-{device}.wav"
        samples = (6000 * (math.sin(0.05 * 3**label * t) + random.uniform(-1, 1)) for t in range(26_000))
        with wave.open(str(root / name), "wb") as file:
            file.setparams((1, 2, 44_100, 0, "NONE", ""))
            file.writeframes(array("h", map(int, samples)).tobytes())
        lines.append(f"{name},scene{label},{device},{label}-{take},{label}-{take},{split}")
    (root / "manifest.csv").write_text("\n".join(lines))


def write_outputs(attempt: Path, splits: Sequence[str]) -> None:
    clips = [
        {
            "file": f"audio/street_pedestrian-barcelona-{n // 30}-{n}-a.wav",
            "split": splits[n * len(splits) // CLIPS],
            "label": n % CLASSES,
            "device": n % len(DEVICES),
            "group": n // 30,
        }
        for n in range(CLIPS)
    ]
    listing = {
        "classes": [f"scene{n}" for n in range(CLASSES)],
        "devices": [{"name": name, "role": role} for name, role in DEVICES.items()],
        "labels_from": ["a"],
        "ungrouped": False,
        "clips": clips,
    }
    (attempt / "clips.json").write_text(json.dumps(listing, indent=2))

    values = array("f")
    for n in range(CLIPS):
        confidence = random.uniform(0.2, 1)
        guess = n % CLASSES if random.random() < confidence else random.randrange(CLASSES)
        values.extend(confidence if c == guess else (1 - confidence) / (CLASSES - 1) for c in range(CLASSES))
    middle = 4 * len(values)
    values.extend(random.random() for _ in range(CLIPS))
    header = {
        "__metadata__": {"sceneshift": "null"},
        "probabilities": {"dtype": "F32", "shape": [CLIPS, CLASSES], "data_offsets": [0, middle]},
        "distances": {"dtype": "F32", "shape": [CLIPS], "data_offsets": [middle, 4 * len(values)]},
    }
    text = json.dumps(header).encode()
    (attempt / "outputs.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + values.tobytes())


def create(program: Path, root: Path) -> Workspace:
    Workspace(program, root.parent).call("init", root, "--corpus", root.parent / "corpus", "--size", "small")
    config = root / "sceneshift.toml"
    config.write_text('compute = "cpu"\n' + config.read_text())
    workspace = Workspace(program, root)
    workspace.write("base", TINY)
    return workspace


def train_originals(workspace: Workspace) -> dict[str, Path]:
    """A finished attempt of each stage."""
    workspace.call("run", "cyclegan", "eat-self-training")
    attempts = {run["stage"]: Path(run["path"]) / "attempt-1" for run in workspace.runs()}
    for stage, attempt in attempts.items():
        if stage != "pretrain":
            pool = ["train"] if stage in ("finetune", "self_train") else []
            write_outputs(attempt, [*pool, "validation", "test"])
    return attempts


def fill(workspace: Workspace, originals: dict[str, Path]) -> None:
    """Queues every experiment, and finishes each run with links to the files of an original."""
    with workspace.without_worker():
        workspace.call("run", *workspace.experiments(), "--detach")
        for run in workspace.runs():
            shutil.copytree(originals[run["stage"]], Path(run["path"]) / "attempt-1", copy_function=os.link)


def write_long_history(attempt: Path) -> None:
    """Ten curves of a million points, and a log longer than the workbench reads."""
    losses = [json.dumps({f"term{n}": round(random.random(), 6) for n in range(10)}) for _ in range(997)]
    for name in ("metrics.jsonl", "log"):
        (attempt / name).unlink()
    with (attempt / "metrics.jsonl").open("w") as file:
        file.writelines(
            f'{{"step":{n},"epoch":1,"seconds":1.5,"learning_rate":0.1,"losses":{losses[n % 997]}}}\n'
            for n in range(1, 1_000_001)
        )
    (attempt / "log").write_text("".join(f"epoch {n}: validation accuracy 50.0%, kept\n" for n in range(10_000)))


Figures = dict[tuple[str, str], object]
"""By what was measured and its target."""


def at_rest(workspace: Workspace) -> Figures:
    starts = []
    for _ in range(5):
        with closing(Workbench(workspace)) as workbench:
            starts.append(workbench.see(b"finished"))
    figures: Figures = {("first frame with the runs", "100 ms"): statistics.median_low(starts)}
    with closing(Workbench(workspace)) as workbench:
        workbench.see(b"finished")
        workbench.press("5", b"Preview")
        figures["all results read", ""] = workbench.so_far()
        workbench.press("1")
        workbench.settle(3)
        share, sent = workbench.watch()
        figures["at rest, share of a core", "1%"] = f"{share:.2f}%"
        figures["at rest, sent", "0 B/s"] = f"{sent:.0f} B/s"

        # The last experiment is the largest.
        for _ in workspace.experiments():
            workbench.press("j")
        for name, (view, keys) in VIEWS.items():
            figures[f"key to frame, {name}", "16 ms"] = workbench.key_to_frame(view, keys)
    return figures


def news_from_elsewhere(workspace: Workspace) -> Figures:
    """The folder of runs is polled, so this is the wait for another host's change too."""
    workspace.write("late", 'extends = "base"\nseed = 9')
    with workspace.without_worker(), closing(Workbench(workspace)) as workbench:
        workbench.see(b"finished")
        workbench.settle(2)
        workspace.call("run", "late", "--detach")
        queued = workbench.so_far()
        wait = workbench.see(b"queued").wall - queued.wall
        workspace.call("stop", "late")
    workspace.discard("late")
    return {("a run that another process queued shows", "5 s"): f"{wait:.1f} s"}


def with_long_curves(workspace: Workspace) -> Figures:
    write_long_history(workspace.attempt("na"))
    with closing(Workbench(workspace)) as workbench:
        workbench.see(b"term9")
        figures: Figures = {("ten curves of a million points read", ""): workbench.settle(3)}
        for name in ("Runs", "Curves", "Log"):
            figures[f"key to frame with them, {name}", "16 ms"] = workbench.key_to_frame(*VIEWS[name])
    return figures


def speed_taken(workbench: Workbench, metrics: Path) -> str:
    """From a run's steps a second, with the workbench paused and going by turns."""

    def speed(turn: signal.Signals) -> float:
        workbench.process.send_signal(turn)
        start, end = metrics.stat().st_size, time.perf_counter() + TURN_SECONDS
        while (left := end - time.perf_counter()) > 0:
            workbench.read(left)
        with metrics.open("rb") as file:
            file.seek(start)
            _, first, *_, last, _ = file.read().split(b"\n")
        before, after = json.loads(first), json.loads(last)
        return float((after["step"] - before["step"]) / (after["seconds"] - before["seconds"]))

    pairs = [(speed(signal.SIGSTOP), speed(signal.SIGCONT)) for _ in range(TURNS)]
    losses = [100 * (1 - watched / alone) for alone, watched in pairs]
    return f"{statistics.mean(losses):.1f}% (standard error {statistics.stdev(losses) / math.sqrt(TURNS):.1f})"


def while_training(workspace: Workspace) -> Figures:
    busy = "{ width = 8, batch = 32, crop = 128, epochs = 1000000, validate_every = 50 }"
    workspace.write("live", f'extends = "base"\nclassifier = {busy}')
    figures: Figures = {}
    try:
        workspace.call("run", "live", "--detach")
        while workspace.runs("live")[0]["step"] == 0:
            time.sleep(0.2)
        with closing(Workbench(workspace)) as workbench:
            workbench.press("5", b"Preview")
            for name in ("Runs", "Curves"):
                workbench.press(VIEWS[name][0])
                share, sent = workbench.watch()
                figures[f"training, share of a core, {name}", ""] = f"{share:.2f}%"
                figures[f"training, sent, {name}", "20 kB/s"] = f"{sent / 1000:.1f} kB/s"
            metrics = workspace.attempt("live") / "metrics.jsonl"
            figures["taken from training's speed", "2%"] = speed_taken(workbench, metrics)
    finally:
        workspace.call("stop", "live")
    workspace.discard("live")
    return figures


def commands(workspace: Workspace) -> Figures:
    corpus = workspace.root.parent / "corpus"
    largest = "gan-sweep" if "gan-sweep" in workspace.experiments() else "gan-id"
    repeatable: dict[str, list[str | Path]] = {
        "list": ["list"],
        **{f"report {table}": ["report", table] for table in ("accuracy", "lsd", "confusion", "thresholds")},
        "report accuracy --baseline": ["report", "accuracy", "--baseline", "na"],
        "report settings": ["report", "settings"],
        "run --dry-run": ["run", largest, "--dry-run"],
        "export --figures": ["export", largest, "--figures", "figures"],
        "export --tensorboard": ["export", largest, "--tensorboard", "logs"],
        "run, with nothing to do": ["run", *workspace.experiments()],
        "stop, with nothing to do": ["stop", largest],
        "predict": ["predict", "cyclegan", corpus / "0-0-a.wav"],
        "data check": ["data", "check", corpus],
    }
    # A worker's look at the queue would compete with the next command.
    with workspace.without_worker():
        costs = {name: min(workspace.cost(*args) for _ in range(2)) for name, args in repeatable.items()}
        costs["init"] = workspace.cost("init", "new", "--corpus", corpus)
        costs["run --again --detach"] = workspace.cost("run", largest, "--again", "--detach")
        costs["stop"] = workspace.cost("stop", largest)
        costs["remove"] = workspace.cost("remove", largest, "--yes")
    return {(name, ""): cost for name, cost in costs.items()}


def print_table(title: str, columns: dict[str, Figures]) -> None:
    rows = [[title, *columns, "target"], ["---"] * (len(columns) + 2)]
    for key in next(iter(columns.values())):
        rows.append([key[0], *(str(figures[key]) for figures in columns.values()), key[1]])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows), end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, required=True)
    program = parser.parse_args().program.resolve()
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_corpus(root / "corpus")
        originals = train_originals(create(program, root / "originals"))
        small, large = create(program, root / "small"), create(program, root / "large")
        for name, text in SWEEPS.items():
            large.write(name, text)
        for workspace in (small, large):
            fill(workspace, originals)
        sizes = {f"{len(workspace.runs()):,} runs": workspace for workspace in (small, large)}

        for measure in (at_rest, news_from_elsewhere, while_training, with_long_curves, commands):
            title = measure.__name__.replace("_", " ")
            print_table(title, {size: measure(workspace) for size, workspace in sizes.items()})


if __name__ == "__main__":
    main()
