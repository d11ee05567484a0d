"""Runs either side as a process of its own. PyTorch is never imported here, where it would share that side's pages."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Otherwise glibc gives large tensors back when they are freed, and every step faults their pages in again.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


def output(command: Sequence[str | Path], **options: Any) -> str:
    """Standard error is shown only on a failure."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed with status {done.returncode}:\n{done.stderr[-4000:]}")
    return str(done.stdout)


@dataclass
class Sides:
    program: Path
    compute: str
    settings: list[str]
    threads: int = int(os.environ.get("RAYON_NUM_THREADS", "0")) or len(os.sched_getaffinity(0))

    def ours(self, *arguments: str | Path, folder: Path | None = None) -> str:
        return output([self.program, *arguments], cwd=folder)

    def options(self, settings: Sequence[str] = ()) -> list[str]:
        """What `bench` and `run` both take. The user's settings come last, and so win."""
        return ["--compute", self.compute, *(f"--set={setting}" for setting in [*settings, *self.settings])]

    def bench(self, *arguments: str | Path, settings: Sequence[str] = ()) -> Json:
        """Our one row, with its settings parsed."""
        (row,) = json.loads(self.ours("bench", *arguments, *self.options(settings), "--format", "json"))
        return {**row, "settings": json.loads(row["settings"])}

    def theirs(self, script: str, folder: Path | None = None, **request: object) -> Json:
        device, _, gpu = self.compute.partition(":")
        request = {"device": device, "threads": self.threads} | request
        # sceneshift numbers GPUs as nvidia-smi does. It goes first, and refuses a GPU that is in use.
        env = os.environ | {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": gpu}
        env["PYTHONPATH"] = str(Path(__file__).resolve().parent.parent / "python")
        # Keeping memory would inflate the peak that the table measures.
        env |= {} if script == "table" else KEEP_MEMORY
        command: list[str | Path] = [sys.executable, Path(__file__).resolve().parent / "pytorch" / f"{script}.py"]
        return dict(json.loads(output(command, input=json.dumps(request), cwd=folder, env=env)))
