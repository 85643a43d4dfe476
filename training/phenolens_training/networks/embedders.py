"""Networks that give a picture's place in phenotype space, and the logits of its label."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from phenolens_services.export.backbones import normalise
from phenolens_training.networks.layers import ResNet

DIMENSIONS = 64


class Embedder(nn.Module):
    """Called, it gives vectors, from which `classifier` gives logits."""

    classifier: nn.Module


class PooledResNet(Embedder):
    """A pretrained ResNet, pooled on a grid for the layout, and by its peak for small marks."""

    _CELL_PX = 32

    def __init__(self, encoder: ResNet, size: tuple[int, int], labels: int) -> None:
        super().__init__()
        self.encoder = encoder
        encoder.stem.requires_grad_(False)
        cells = math.prod(math.ceil(side / self._CELL_PX) for side in size)
        width = (cells + 1) * encoder.widths[-1]
        self.head = nn.Sequential(
            nn.BatchNorm1d(width),
            nn.Dropout(0.4),
            nn.Linear(width, DIMENSIONS),
            nn.BatchNorm1d(DIMENSIONS, affine=False),
        )
        self.classifier = nn.Linear(DIMENSIONS, labels)

    def forward(self, pictures: Tensor) -> Tensor:
        features = self.encoder(normalise(pictures))[-1]
        grid = functional.avg_pool2d(features, 2, ceil_mode=True).flatten(1)
        return self.head(torch.cat([grid, features.amax((2, 3))], 1).float())


class ButterflyNet(Embedder):
    """A reconstruction of Hoyal Cuthill et al.'s (2019) 15 layers, which their text leaves open.

    Twelve convolutions, a dense embedding and two dense layers to classify it. Vectors have unit
    length, since the paper's triplet loss would otherwise fall without limit.
    """

    _WIDTHS = (3, 16, 32, 64, 128)

    def __init__(self, size: tuple[int, int], labels: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(self._WIDTHS):
            for width in (inputs, outputs, outputs):
                convolution = nn.Conv2d(width, outputs, 3, padding=1)
                nn.init.kaiming_normal_(convolution.weight, nonlinearity="linear")
                layers += [convolution, nn.ELU()]
            layers.append(nn.MaxPool2d(2))
        cells = (size[0] // 16) * (size[1] // 16)
        self.layers = nn.Sequential(
            *layers, nn.Flatten(), nn.Dropout(0.2), nn.Linear(cells * self._WIDTHS[-1], DIMENSIONS)
        )
        self.classifier = nn.Sequential(
            nn.Linear(DIMENSIONS, 128), nn.ELU(), nn.Linear(128, labels)
        )

    def forward(self, pictures: Tensor) -> Tensor:
        return functional.normalize(self.layers(normalise(pictures)).float())
