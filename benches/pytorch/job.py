"""How `compare.py` talks to the scripts here: a JSON request on standard input, a JSON answer on standard output."""

import json
import sys
from collections.abc import Callable
from typing import Any

import torch

Json = dict[str, Any]


def serve(answer: Callable[[Json], Json]) -> None:
    request = json.load(sys.stdin)
    # First, so that every later thread inherits it.
    torch.set_flush_denormal(True)
    torch.set_num_threads(request["threads"])
    torch.manual_seed(1)
    device = torch.device(request["device"])
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)
        torch.set_float32_matmul_precision("high")
        torch.backends.cudnn.benchmark = True
    json.dump(answer(request), sys.stdout)
