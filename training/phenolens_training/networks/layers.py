"""Pieces that several networks use."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional


def conv_block(
    inputs: int, outputs: int, kernel: int = 3, *, dilation: int = 1, stride: int = 1
) -> nn.Sequential:
    """Make a convolution with batch normalisation and ReLU."""
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def blank_head(inputs: int, outputs: int) -> nn.Conv2d:
    """Make a last layer that starts at zero, as a heat map is nearly everywhere."""
    head = nn.Conv2d(inputs, outputs, 1)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    return head


def resize_like(features: Tensor, other: Tensor, mode: str = "bilinear") -> Tensor:
    """Resize to another tensor's height and width, which a traced graph holds as constants."""
    return functional.interpolate(features, [int(side) for side in other.shape[-2:]], mode=mode)


class ResNet(nn.Module):
    """The first `depth` stages of a transformers ResNet, giving the output of each level."""

    def __init__(self, resnet: Any, depth: int = 4) -> None:
        super().__init__()
        self.stem, self.pool = resnet.embedder.embedder, resnet.embedder.pooler
        self.stages = resnet.encoder.stages[:depth]
        self.widths = [resnet.config.embedding_size, *resnet.config.hidden_sizes[:depth]]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        levels = [self.stem(pictures)]
        features = self.pool(levels[0])
        for stage in self.stages:
            features = stage(features)
            levels.append(features)
        return levels
