"""Stacked Hourglass (Newell et al. 2016), with heat maps an eighth of the input as in He et al."""

from torch import Tensor, nn
from torch.nn import functional

from phenolens_services.export.backbones import normalise
from phenolens_training.networks.layers import blank_head, conv_block, resize_like

_WIDTH = 256
_STACKS = 4
_DEPTH = 4


class StackedHourglass(nn.Module):
    """Gives each stack's heat maps, since every one is trained."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            conv_block(3, 64, 7, stride=2),
            _Residual(64, 128),
            nn.MaxPool2d(2, ceil_mode=True),
            _Residual(128, 128),
            nn.MaxPool2d(2, ceil_mode=True),
            _Residual(128, _WIDTH),
        )
        self.stacks = nn.ModuleList(
            nn.Sequential(_Hourglass(_DEPTH), _Residual(), conv_block(_WIDTH, _WIDTH, 1))
            for _ in range(_STACKS)
        )
        self.heads = nn.ModuleList(blank_head(_WIDTH, outputs) for _ in range(_STACKS))
        self.from_features = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 1) for _ in range(_STACKS - 1))
        self.from_maps = nn.ModuleList(nn.Conv2d(outputs, _WIDTH, 1) for _ in range(_STACKS - 1))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        state = self.stem(normalise(pictures))
        maps = []
        for index in range(_STACKS):
            features = self.stacks[index](state)
            maps.append(self.heads[index](features))
            if index < _STACKS - 1:
                state = (
                    state + self.from_features[index](features) + self.from_maps[index](maps[-1])
                )
        return maps


class _Residual(nn.Module):
    def __init__(self, inputs: int = _WIDTH, outputs: int = _WIDTH) -> None:
        super().__init__()
        self.skip = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)
        self.branch = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.ReLU(inplace=True),
            conv_block(inputs, outputs // 2, 1),
            conv_block(outputs // 2, outputs // 2),
            nn.Conv2d(outputs // 2, outputs, 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.skip(features) + self.branch(features)


class _Hourglass(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        self.across = _Residual()
        middle = _Hourglass(depth - 1) if depth > 1 else _Residual()
        self.below = nn.Sequential(_Residual(), middle, _Residual())

    def forward(self, features: Tensor) -> Tensor:
        below = self.below(functional.max_pool2d(features, 2, ceil_mode=True))
        return self.across(features) + resize_like(below, features, "nearest")
