"""Random changes to a whole batch at once, as in `src/train/augment.rs`."""

import torch
from torch import Tensor

from corpus import pick
from job import Json


def augment(x: Tensor, targets: Tensor, settings: Json) -> tuple[Tensor, Tensor]:
    if settings["time_warp"]:
        raise NotImplementedError("time warp is not benchmarked")
    clips, frames, bands = x.shape
    if settings["roll"]:
        times = (torch.arange(frames, device=x.device) + torch.randint(frames, (clips, 1), device=x.device)) % frames
        x = pick(x, times + frames * torch.arange(clips, device=x.device)[:, None])
    if torch.rand(()) < settings["mixstyle"]:
        mean = x.mean(1, keepdim=True)
        x = x - mean
        sigma = (x.square().mean(1, keepdim=True) + 1e-6).sqrt()
        new_mean, new_sigma = mix(settings["mixstyle_alpha"], mean, sigma)
        x = torch.addcmul(new_mean, x, new_sigma / sigma)
    if settings["mixup"]:
        x, targets = mix(settings["mixup"], x, targets)
    if share := settings["spec_augment"]:
        x = x.mul_(kept(x, frames, share)[:, :, None]).mul_(kept(x, bands, share)[:, None, :])
    return x, targets


def mix(alpha: float, *batches: Tensor) -> list[Tensor]:
    """Mixes each clip with a partner, alike in all `batches`."""
    alphas = batches[0].new_full((len(batches[0]),), alpha)
    own = torch.distributions.Beta(alphas, alphas, validate_args=False).sample()
    partners = torch.randperm(len(own), device=own.device)
    return [x.index_select(0, partners).lerp_(x, own.view(-1, *[1] * (x.dim() - 1))) for x in batches]


def kept(x: Tensor, size: int, share: float) -> Tensor:
    """`[clips, size]` of ones, but for one span of each clip."""
    width = torch.randint(int(share * size) + 1, (len(x), 1), device=x.device)
    start = (torch.rand(len(x), 1, device=x.device) * (size - width + 1)).long()
    places = torch.arange(size, device=x.device)
    return ((places < start) | (places >= start + width)).float()
