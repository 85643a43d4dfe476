"""DeepLabv3+ (Chen et al. 2018) on a ResNet, at output stride 16, as in He et al. (2021)."""

import torch
from torch import Tensor, nn

from phenolens_services.export.backbones import normalise
from phenolens_training.networks.layers import ResNet, conv_block, resize_like

_WIDTH = 256
_FINE_WIDTH = 48
_RATES = (6, 12, 18)


class DeepLabV3Plus(nn.Module):
    """Takes RGB, or with `uv` the three channels of a UV photo after it."""

    def __init__(self, encoder: ResNet, outputs: int, *, uv: bool = False) -> None:
        super().__init__()
        self.encoder = encoder
        for layer in encoder.stages[-1].modules():  # dilate the last stage in place of its stride
            if isinstance(layer, nn.Conv2d):
                if layer.kernel_size == (3, 3) and layer.stride == (1, 1):
                    layer.dilation = layer.padding = (2, 2)
                layer.stride = (1, 1)
        if uv:
            first = encoder.stem.convolution
            first.weight = nn.Parameter(first.weight.detach().repeat(1, 2, 1, 1) / 2)
        deep = encoder.widths[-1]
        atrous = (conv_block(deep, _WIDTH, dilation=rate) for rate in _RATES)
        self.pyramid = nn.ModuleList([conv_block(deep, _WIDTH, 1), *atrous])
        self.whole = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(deep, _WIDTH, 1), nn.ReLU())
        self.merge = conv_block(_WIDTH * (len(self.pyramid) + 1), _WIDTH, 1)
        self.fine = conv_block(encoder.widths[1], _FINE_WIDTH, 1)
        self.head = nn.Sequential(
            conv_block(_WIDTH + _FINE_WIDTH, _WIDTH),
            conv_block(_WIDTH, _WIDTH),
            nn.Conv2d(_WIDTH, outputs, 1),
        )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        planes = torch.cat([normalise(photo) for photo in pictures.float().split(3, dim=3)], dim=1)
        _, fine, *_, deep = self.encoder(planes)
        scales = [branch(deep) for branch in self.pyramid]
        context = self.merge(
            torch.cat([*scales, resize_like(self.whole(deep), deep, "nearest")], dim=1)
        )
        return [self.head(torch.cat([resize_like(context, fine), self.fine(fine)], dim=1))]
