"""EAT's utterance-frame objective: the masks, the decoder and the teacher."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from corpus import pick
from job import Json
from sceneshift_torch.eat import COLUMNS, Encoder, linear


def draw_masks(masks: int, patches: int, settings: Json, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each mask's visible patches, and its hidden ones."""
    wanted, area = (int((1 - settings["mask_ratio"] + surplus) * patches + 1e-9) for surplus in (0, 0.07))
    side = max(min(settings["mask_block"], math.isqrt(area)), 1)
    centres = torch.randint(patches, (masks, area // side**2, 1), device=device)

    def around(centre: Tensor, length: int) -> Tensor:
        offsets = torch.arange(length, device=device) - centre + side // 2
        return ((offsets >= 0) & (offsets < side)).float()

    in_blocks = around(centres // COLUMNS, patches // COLUMNS).mT @ around(centres % COLUMNS, COLUMNS) > 0
    # The blocks' patches first, each kind in random order, so the cut hides or reveals single patches at random.
    order = (in_blocks.flatten(1) + torch.rand(masks, patches, device=device)).argsort(descending=True)
    return order[:, :wanted], order[:, wanted:]


def plain_norm(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:])


def centred(x: Tensor) -> tuple[Tensor, Tensor]:
    """`x` less its mean over patches, and its variance over them. `var_mean` is slower on that axis."""
    x = x - x.mean(1, keepdim=True)
    return x, x.square().mean(1, keepdim=True)


class Decoder(nn.Module):
    def __init__(self, width: int, layers: int, groups: int, layout: torch.memory_format) -> None:
        super().__init__()
        self.layout = layout
        self.layers = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1, groups=groups) for _ in range(layers))
        self.last = linear(width, width)

    def forward(self, cells: Tensor, hidden: Tensor) -> Tensor:
        x = cells.unflatten(1, (-1, COLUMNS))
        for layer in self.layers:
            y = layer(x.movedim(3, 1).contiguous(memory_format=self.layout)).movedim(1, 3)
            x = x + functional.gelu(plain_norm(y))
        return self.last(pick(x, hidden))


class Pretrainer(nn.Module):
    def __init__(self, student: Encoder, decoder: Decoder, utterance_weight: float) -> None:
        super().__init__()
        self.student, self.decoder, self.utterance_weight = student, decoder, utterance_weight
        self.teacher = copy.deepcopy(student).requires_grad_(False)

    def targets(self, x: Tensor) -> Tensor:
        patches = self.teacher.embed(x)
        _, mlps = self.teacher.encode(patches)
        total = torch.zeros_like(patches)
        for mlp in mlps:
            y, variance = centred(mlp[:, 1:])
            total.addcmul_(y, (variance + 1e-5).rsqrt())
        return plain_norm(total / len(mlps))

    def forward(self, x: Tensor, visible: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the targets' spread. A clip's masks lie together, and share its targets and its noise."""
        y = self.targets(x)
        clips, patches, width = y.shape
        masks = torch.arange(len(visible), device=x.device)[:, None]
        owners = masks // (len(masks) // clips)
        tokens, _ = self.student.encode(pick(self.student.embed(x), owners * patches + visible))

        noise = (0.01 * torch.randn_like(y)).index_select(0, owners.flatten()).flatten(0, 1)
        cells = noise.index_copy_(0, (masks * patches + visible).flatten(), tokens[:, 1:].flatten(0, 1))
        predicted = self.decoder(cells.view(-1, patches, width), masks * patches + hidden)
        frame = functional.mse_loss(predicted, pick(y, owners * patches + hidden))
        utterance = functional.mse_loss(tokens[:, 0], pick(y.mean(1), owners.flatten()))
        return math.sqrt(width) * (frame + self.utterance_weight * utterance), centred(y)[1].sqrt().mean()
