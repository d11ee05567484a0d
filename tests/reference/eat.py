"""EAT in PyTorch, with the published names and layouts, as an independent check of `src/models/eat`.

Writes `eat.json` beside this file: run `python tests/reference/eat.py` where PyTorch is installed.
Weights and inputs come from `noise`, which the Rust tests repeat, so the file holds only names, masks and results.
"""

# The checks run without PyTorch.
# mypy: allow-subclassing-any, disable-error-code="import-not-found"

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

import torch
from models import noise
from torch import Tensor, nn
from torch.nn import functional

WIDTH, BLOCKS, HEADS, CLASSES = 16, 3, 2, 5
DECODER_LAYERS, DECODER_GROUPS = 2, 4
CLIPS, FRAMES, MASKS = 2, 160, 3
DROP_PATH = 0.4
COLUMNS = 8


class Patches(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.proj = nn.Conv2d(1, width, kernel_size=16, stride=16)


class Positions(nn.Module):
    def __init__(self, width: int, times: int) -> None:
        super().__init__()
        rates = 10000 ** -(torch.arange(width // 4, dtype=torch.float64) / (width // 4))
        index = torch.arange(times * COLUMNS)
        band, time = torch.outer(index % COLUMNS, rates), torch.outer(index // COLUMNS, rates)
        table = torch.cat([band.sin(), band.cos(), time.sin(), time.cos()], dim=1)
        self.positions = nn.Parameter(table[None].float(), requires_grad=False)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        parts = [torch.stack(part.chunk(self.heads, dim=2), dim=1) for part in self.qkv.forward(x).chunk(3, dim=2)]
        heads = functional.scaled_dot_product_attention(parts[0], parts[1], parts[2])
        return self.proj.forward(torch.cat(heads.unbind(1), dim=2))


class Mlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attn, self.mlp = Attention(width, heads), Mlp(width)
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)

    def forward(self, x: Tensor, attention_scale: float, mlp_scale: float) -> tuple[Tensor, Tensor]:
        h = self.norm1(x + attention_scale * self.attn(x))
        m = self.mlp.fc2(functional.gelu(self.mlp.fc1(h)))
        return self.norm2(h + mlp_scale * m), m


class Eat(nn.Module):
    """A fine-tuned checkpoint's modules. A pre-trained one has no `fc_norm` or `head`."""

    def __init__(self, width: int, blocks: int, heads: int, times: int) -> None:
        super().__init__()
        self.local_encoder = Patches(width)
        self.extra_tokens = nn.Parameter(torch.zeros(1, 1, width))
        self.fixed_positional_encoder = Positions(width, times)
        self.pre_norm = nn.LayerNorm(width, eps=1e-6)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(blocks))
        self.fc_norm = nn.LayerNorm(width, eps=1e-6)
        self.head = nn.Linear(width, CLASSES)

    def forward(self, x: Tensor, visible: Tensor | None = None, scales: Sequence[float] = ()) -> tuple[Tensor, Tensor]:
        """The last block's tokens, and every block's MLP output. Drop path is given as `scales`, two a block."""
        x = self.local_encoder.proj(x[:, None]).flatten(2).transpose(1, 2)
        x = x + self.fixed_positional_encoder.positions[:, : x.shape[1]]
        if visible is not None:
            x = x[visible].view(len(x), -1, x.shape[2])
        x = self.pre_norm(torch.cat([self.extra_tokens.expand(len(x), 1, -1), x], dim=1))
        scale = iter(scales)
        mlps = []
        for block in self.blocks:
            x, m = block(x, next(scale, 1.0), next(scale, 1.0))
            mlps.append(m)
        return x, torch.stack(mlps)


class Decoder(nn.Module):
    def __init__(self, width: int, layers: int, groups: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1, groups=groups) for _ in range(layers))
        self.last = nn.Linear(width, width)

    def forward(self, cells: Tensor) -> Tensor:
        x = cells.reshape(len(cells), -1, COLUMNS, cells.shape[2])
        for layer in self.layers:
            y = layer(x.movedim(3, 1)).movedim(1, 3)
            x = x + functional.gelu(functional.layer_norm(y, y.shape[3:]))
        return self.last.forward(x.flatten(1, 2))


def objective(
    student: Eat, decoder: Decoder, teacher: Eat, x: Tensor, visible: Tensor, filler: Tensor
) -> dict[str, Tensor]:
    """`visible` has a row for each mask, a clip's masks together. `filler` is each clip's noise."""
    masks = len(visible) // len(x)
    with torch.no_grad():
        layers = [functional.instance_norm(m[:, 1:].mT).mT for m in teacher(x)[1]]
        y = torch.stack(layers).mean(0)
        y = functional.layer_norm(y, y.shape[2:]).repeat_interleave(masks, dim=0)
    tokens = student(x.repeat_interleave(masks, dim=0), visible)[0]
    cells = filler.repeat_interleave(masks, dim=0).masked_scatter(visible[..., None], tokens[:, 1:])
    return {
        "frame": functional.mse_loss(decoder(cells)[~visible], y[~visible]),
        "utterance": functional.mse_loss(tokens[:, 0], y.mean(1)),
        "spread": y.std(dim=1, correction=0).mean(),
    }


def values(name: str, *shape: int) -> Tensor:
    return torch.from_numpy(noise(name, *shape)).float()


def fill(module: nn.Module, seed: str) -> None:
    """Norms scale by about 1, as trained ones do: smaller scales would hide the early blocks."""
    for name, weight in module.named_parameters():
        if weight.requires_grad:
            weight.data = values(f"{seed}.{name}", *weight.shape) + float("norm" in name and name.endswith("weight"))


def in_rust_layout(weight: Tensor) -> Tensor:
    """Outputs last, and a kernel's inputs after its rows and columns."""
    return weight.permute(2, 3, 1, 0) if weight.dim() == 4 else weight.movedim(0, -1)


def main() -> None:
    torch.manual_seed(0)
    patches = FRAMES // 16 * COLUMNS
    student, teacher = (Eat(WIDTH, BLOCKS, HEADS, FRAMES // 16 + 2) for _ in range(2))
    decoder = Decoder(WIDTH, DECODER_LAYERS, DECODER_GROUPS)
    fill(student, "student")
    fill(teacher, "teacher")
    fill(decoder, "decoder")
    x = values("clips", CLIPS, FRAMES, 128)
    visible = torch.stack([torch.randperm(patches) < patches // 5 for _ in range(CLIPS * MASKS)])

    cls = student(x)[0][:, 0]
    rates = torch.linspace(0, DROP_PATH, BLOCKS).repeat_interleave(2).tolist()
    outcomes = itertools.product(*([1 / (1 - rate), 0.0] if rate else [1.0] for rate in rates))
    results = {
        "positions": student.fixed_positional_encoder.positions,
        "cls": cls,
        "logits": student.head(student.fc_norm(cls)),
        "tokens": student(x[:1], visible[:1])[0],
        "drop path": torch.stack([student(x[:1, :16], scales=scales)[0][:, 0] for scales in outcomes]),
        **objective(student, decoder, teacher, x, visible, values("filler", CLIPS, patches, WIDTH) / 10),
    }
    weights = dict(student.named_parameters()) | dict(decoder.named_parameters())
    for ours, theirs in {
        "student.cls": "extra_tokens",
        "student.patch.bias": "local_encoder.proj.bias",
        "student.norm.shift": "pre_norm.bias",
        "student.blocks.0.qkv.weight": "blocks.0.attn.qkv.weight",
        "student.blocks.1.widen.bias": "blocks.1.mlp.fc1.bias",
        "student.blocks.2.mlp_norm.scale": "blocks.2.norm2.weight",
        "decoder.layers.0.kernel": "layers.0.weight",
        "decoder.last.weight": "last.weight",
    }.items():
        (gradient,) = torch.autograd.grad(results["frame"] + results["utterance"], weights[theirs], retain_graph=True)
        results[f"gradient of {ours}"] = in_rust_layout(gradient)

    fixture = {
        "shapes": {name: list(weight.shape) for name, weight in student.state_dict().items()},
        "visible": [mask.nonzero().flatten().tolist() for mask in visible],
        "values": {name: [float(f"{v:.7g}") for v in result.flatten().tolist()] for name, result in results.items()},
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(fixture) + "\n")


if __name__ == "__main__":
    main()
