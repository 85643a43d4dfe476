"""The papers' two networks in eager torch: the baseline for speed."""

from collections.abc import Callable

import cv2
import torch
import transformers

from phenolens_services.io.photos import Pixels
from phenolens_training.networks.deeplab import DeepLabV3Plus
from phenolens_training.networks.hourglass import StackedHourglass
from phenolens_training.networks.layers import ResNet


def eager_networks(*, mask: bool = True, pose: bool = True) -> Callable[[Pixels], None]:
    """Give a function that runs DeepLabv3+ (ResNet-101), the hourglass, or both on a photo."""
    resnet_101 = transformers.ResNetModel(transformers.ResNetConfig(depths=[3, 4, 23, 3]))
    networks: dict[tuple[int, int], torch.nn.Module] = {}
    if mask:
        networks[618, 410] = DeepLabV3Plus(ResNet(resnet_101), 2).eval()
    if pose:
        networks[494, 328] = StackedHourglass(15).eval()

    @torch.inference_mode()
    def run(pixels: Pixels) -> None:
        for size, network in networks.items():
            network(torch.from_numpy(cv2.resize(pixels, size))[None])

    return run
