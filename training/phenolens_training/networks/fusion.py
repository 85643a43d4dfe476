"""The default network: DINOv2 says what things are, and a small U-Net says exactly where."""

from torch import Tensor, nn
from torch.nn import functional

from phenolens_services.export.backbones import PatchFeatures, normalise
from phenolens_services.export.pretrained import DINO_WEIGHTS
from phenolens_training.designs import Design
from phenolens_training.networks.layers import ResNet, blank_head, conv_block, resize_like

_GAIN = 6  # lets the logits grow sure within a short schedule
_WIDTHS = (16, 48, 64, 96, 128)  # of the decoder, at a half, a quarter, an eighth of the size...


class UNet(nn.Module):
    """A ResNet with a light decoder, which stops at level `finest`: 0 is half size, 1 a quarter."""

    def __init__(self, encoder: ResNet, outputs: int, *, finest: int, context: int = 0) -> None:
        super().__init__()
        self.encoder = encoder
        encoder.stem.requires_grad_(False)  # edge filters need no training, and cost the most
        self._finest = finest
        inputs = encoder.widths[finest:]
        widths = [*_WIDTHS[finest : finest + len(inputs)]]
        self.laterals = nn.ModuleList(
            conv_block(a, b, 1) for a, b in zip(inputs, widths, strict=True)
        )
        coarser = [*widths[1:], context or widths[-1]]
        self.reducers = nn.ModuleList(
            nn.Conv2d(a, b, 1) for a, b in zip(coarser, widths, strict=True)
        )
        self.mixers = nn.ModuleList(conv_block(width, width) for width in widths)
        self.head = blank_head(widths[0], outputs)

    def forward(self, pictures: Tensor, context: Tensor | None = None) -> list[Tensor]:
        levels = self.encoder(normalise(pictures))[self._finest :]
        above = context
        for index in reversed(range(len(levels))):
            features = self.laterals[index](levels[index])
            if above is not None:
                features = features + resize_like(self.reducers[index](above), features)
            above = self.mixers[index](features)
        return [self.head(above) * _GAIN]


class Fusion(nn.Module):
    """A `UNet` whose coarsest level is DINOv2's view of the picture."""

    def __init__(self, encoder: ResNet, outputs: int, design: Design, *, finest: int) -> None:
        super().__init__()
        width, height = design.input_size
        patch = (width * height / design.patches) ** 0.5
        self._view = (14 * round(width / patch), 14 * round(height / patch))
        self.patches = PatchFeatures(DINO_WEIGHTS, self._view).requires_grad_(False)
        blocks = self.patches.dino.encoder.layer
        del blocks[design.blocks :]
        blocks[-(design.blocks // 4) :].requires_grad_(True)
        encoder.stages[0].requires_grad_(False)
        self.context = nn.Sequential(
            nn.Dropout2d(0.1), conv_block(384, 128, 1), conv_block(128, 128)
        )
        self.unet = UNet(encoder, outputs, finest=finest, context=128)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        planes = pictures.float().permute(0, 3, 1, 2)
        view = functional.interpolate(planes, self._view[::-1], mode="bilinear")
        features = self.patches(view.permute(0, 2, 3, 1))
        return self.unet(pictures, self.context(features.permute(0, 3, 1, 2)))
