"""The sizes of our own networks for masks and landmarks."""

from typing import NamedTuple

import numpy as np

from phenolens_training.dataset import Dataset
from phenolens_training.params import TrainParams


class Design(NamedTuple):
    """What a network's weights must fit. `resnet` takes only the input size from it."""

    input_size: tuple[int, int]
    stages: int
    """Of the ResNet's four."""
    patches: int
    """About how many DINOv2 sees."""
    blocks: int
    """Of DINOv2's twelve."""


def default_design(dataset: Dataset, params: TrainParams) -> Design:
    """Masks need all of DINOv2 to learn from few labels. Points do as well with less."""
    size = params.input_size or typical_size(dataset, 120_000)
    if dataset.task == "pose":
        return Design(size, stages=2, patches=170, blocks=9)
    return Design(size, stages=2, patches=220, blocks=12)


def typical_size(dataset: Dataset, pixels: int) -> tuple[int, int]:
    """Give a size of about this many pixels, in the photos' median shape."""
    aspect = np.clip(np.median([e.size[0] / e.size[1] for e in dataset.examples]), 1 / 4, 4)
    return 32 * round((pixels * aspect) ** 0.5 / 32), 32 * round((pixels / aspect) ** 0.5 / 32)
