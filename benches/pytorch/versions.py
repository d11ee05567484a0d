"""Says what PyTorch's side runs on."""

from importlib.metadata import version
from importlib.util import find_spec

import torch

from job import Json, serve


def answer(request: Json) -> Json:
    back_ends = {"MKL": torch.backends.mkl, "oneDNN": torch.backends.mkldnn, "cuDNN": torch.backends.cudnn}
    return {
        "libraries": [
            f"{name} {version(name)}" for name in ("torch", "torchaudio", "librosa", "numpy") if find_spec(name)
        ],
        "back_ends": [name for name, back_end in back_ends.items() if back_end.is_available()],
        "gpus": [] if request["device"] == "cpu" else [torch.cuda.get_device_name()],
    }


if __name__ == "__main__":
    serve(answer)
