"""What a network's maps mean: how they are trained, and how they become a model's outputs."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from phenolens_services.pose.heatmaps import WINDOW_SIGMA
from phenolens_training.networks.layers import resize_like


class Objective(nn.Module):
    """A network with its loss. Called, it gives the outputs that are exported."""

    outputs: ClassVar[tuple[str, ...]]
    sigma: ClassVar[float] = 0
    """The width, in cells, of the peaks that a pose network learns."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError


class Classes(Objective):
    """A class for each pixel, by cross-entropy as in He et al. (2021), and optionally soft IoU."""

    outputs = ("logits",)

    def __init__(self, network: nn.Module, *, overlap_weight: float) -> None:
        super().__init__(network)
        self._overlap_weight = overlap_weight

    def forward(self, pictures: Tensor) -> Tensor:
        return self.network(pictures)[-1]

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        log_chances = resize_like(self(pictures).float().contiguous(), targets).log_softmax(dim=1)
        truth = torch.zeros_like(log_chances).scatter_(1, targets[:, None].long(), 1)
        chances = log_chances.exp()
        shared = (chances * truth).sum((2, 3))
        overlap = (shared + 1) / ((chances + truth).sum((2, 3)) - shared + 1)
        entropy = -(log_chances * truth).sum(dim=1).mean()
        return entropy + self._overlap_weight * (1 - overlap[:, 1:].mean())


class Heatmaps(Objective):
    """He et al.'s (2023) Gaussians, by squared error. An absent point has an empty map."""

    outputs = ("heatmaps", "presence")
    sigma = 2
    _FAINTEST_PEAK = 0.15

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.network(pictures)[-1]
        return maps, (maps.amax((2, 3)) / (2 * self._FAINTEST_PEAK)).clamp(0, 1)

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        stages = torch.stack(self.network(pictures)).float()
        return (stages - _gaussians(targets, stages, self.sigma)).square().mean()


class Chances(Objective):
    """For each point, a distribution over the cells and one more outcome: that it is absent.

    Cross-entropy learns in a few hundred steps what squared error on nearly empty maps cannot.
    """

    outputs = ("heatmaps", "presence")
    sigma = 1.25
    _DISTANCE_WEIGHT = 2.0
    _ABSENT_LOGIT = 6.0

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network(pictures)[-1]
        chances = self._log_chances(logits).exp()
        # Scaled so that a map as sharp as its target peaks at 1.
        maps = chances[..., :-1].reshape(logits.shape) * (2 * math.pi * self.sigma**2)
        return maps, 1 - chances[..., -1]

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        logits = self.network(pictures)[-1].float()
        cells = _gaussians(targets, logits, self.sigma).flatten(2)
        truth = torch.cat([cells, targets[..., :1].isnan().float()], dim=2)
        entropy = -(functional.normalize(truth, p=1, dim=2) * self._log_chances(logits)).sum(2)
        return (entropy + self._DISTANCE_WEIGHT * _miss(logits, targets)).mean()

    def _log_chances(self, logits: Tensor) -> Tensor:
        cells = logits.flatten(2)
        return torch.cat([cells, cells[..., :1] * 0 + self._ABSENT_LOGIT], dim=2).log_softmax(dim=2)


def _miss(logits: Tensor, places: Tensor) -> Tensor:
    """Give the distance, in cells, from each place to the centre of the heat around it."""
    window = _gaussians(places, logits, WINDOW_SIGMA).clamp(1e-30).log()
    heat = (logits + window).flatten(2).softmax(dim=2).view_as(logits)
    centre = [
        (profile * (torch.arange(profile.shape[2], device=heat.device) + 0.5)).sum(dim=2)
        for profile in (heat.sum(dim=2), heat.sum(dim=3))
    ]
    offsets = torch.stack(centre, dim=2) - places.nan_to_num() * places.new_tensor(
        logits.shape[:-3:-1]
    )
    return (offsets.square().sum(dim=2) + 1e-4).sqrt() * places[..., 0].isfinite()


def _gaussians(places: Tensor, like: Tensor, sigma: float) -> Tensor:
    """Draw a peak of height 1 at each place (batch x points x 2, from 0 to 1); none for NaN."""
    across, down = (
        (
            -((torch.arange(side, device=places.device) + 0.5 - place[..., None] * side) ** 2)
            / (2 * sigma**2)
        ).exp()
        for side, place in zip(like.shape[:-3:-1], places.unbind(-1), strict=True)
    )
    return (down[..., :, None] * across[..., None, :]).nan_to_num()
