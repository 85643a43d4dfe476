"""Convolutional Pose Machine (Wei et al. 2016), with batch normalisation to train from nothing."""

import torch
from torch import Tensor, nn

from phenolens_services.export.backbones import normalise
from phenolens_training.networks.layers import blank_head, conv_block

_WIDTH = 128
_REFINEMENTS = 3


class PoseMachine(nn.Module):
    """Gives each stage's heat maps, at an eighth of the input, since every one is trained."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        pool = nn.MaxPool2d(2, ceil_mode=True)
        self.features = nn.Sequential(
            *(conv_block(3, 32), conv_block(32, 32), pool),
            *(conv_block(32, 64), conv_block(64, 64), pool),
            *(conv_block(64, _WIDTH), conv_block(_WIDTH, _WIDTH), pool),
            *(conv_block(_WIDTH, _WIDTH) for _ in range(4)),
        )
        self.first = nn.Sequential(conv_block(_WIDTH, 512, 1), blank_head(512, outputs))
        self.refinements = nn.ModuleList(
            nn.Sequential(
                conv_block(_WIDTH + outputs, _WIDTH, 7),
                *(conv_block(_WIDTH, _WIDTH, 7) for _ in range(4)),
                conv_block(_WIDTH, _WIDTH, 1),
                blank_head(_WIDTH, outputs),
            )
            for _ in range(_REFINEMENTS)
        )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        features = self.features(normalise(pictures))
        maps = [self.first(features)]
        for stage in self.refinements:
            maps.append(stage(torch.cat([features, maps[-1]], dim=1)))
        return maps
