"""The discriminator and the three families of loss in `src/models/adapt`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from job import Json
from sceneshift_torch.generator import Generator
from sceneshift_torch.layers import initialised, same_conv


class Discriminator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [1, width, 2 * width, 4 * width, 8 * width, 1]
        shapes = zip(widths, widths[1:], [2, 2, 2, 1, 1])
        self.layers = nn.ModuleList(initialised(nn.Conv2d(a, b, 4, stride)) for a, b, stride in shapes)

    def forward(self, x: Tensor, frozen: bool = False) -> Tensor:
        x = x[:, None]
        for depth, layer in enumerate(self.layers):
            kernel, bias = (weight.detach() if frozen else weight for weight in (layer.weight, layer.bias))
            x = same_conv(functional.leaky_relu_(x, 0.2) if depth else x, kernel, bias, layer.stride)
        return x.sigmoid()


class Networks(nn.Module):
    """Everything that a family trains. The first generator maps target devices to the source device."""

    def __init__(self, settings: Json) -> None:
        super().__init__()
        generators, discriminators = {"generator": (1, 0), "gan": (1, 1), "cyclegan": (2, 2)}[settings["model"]]
        shape = settings["width"], settings["blocks"], settings["output"] == "squashed"
        self.generators = nn.ModuleList(Generator(*shape) for _ in range(generators))
        self.judges = nn.ModuleList(Discriminator(settings["discriminator_width"]) for _ in range(discriminators))
        self.identity, self.pair, self.cycle = settings["identity"], settings["pair"], settings["cycle"]

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Both sides' losses. Neither reaches the other's weights, so one step on their sum serves both."""
        directions = [(target, source), (source, target)][: len(self.generators)]
        return torch.stack([self.loss(index, x, real) for index, (x, real) in enumerate(directions)]).sum()

    def loss(self, index: int, x: Tensor, real: Tensor) -> Tensor:
        generator, terms = self.generators[index], []
        if self.identity:
            fake, kept = generator(torch.cat([x, real])).chunk(2)
            terms.append(self.identity * functional.l1_loss(kept, real))
        else:
            fake = generator(x)
        if self.pair:
            terms.append(self.pair * functional.l1_loss(fake, real))
        if self.cycle and len(self.generators) == 2:
            terms.append(self.cycle * functional.l1_loss(self.generators[1 - index](fake), x))
        judging = 0.0
        if self.judges:
            judge = self.judges[index]
            terms.append((judge(fake, frozen=True) - 1).square().mean())
            on_real, on_fake = judge(torch.cat([real, fake.detach()])).chunk(2)
            judging = ((on_real - 1).square() + on_fake.square()).mean() / 2
        return torch.stack(terms).sum() / len(self.generators) + judging
