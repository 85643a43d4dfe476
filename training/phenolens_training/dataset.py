"""A prepared dataset: small pictures with their labels, in one form whatever the source."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, PrivateAttr

from phenolens.errors import InputError
from phenolens_services.io.photos import Pixels
from phenolens_training.params import Task

_INDEX = "index.json"

T = TypeVar("T")


class Example(BaseModel):
    """A labelled photo."""

    key: str
    name: str
    size: tuple[int, int]
    """Of the photo itself: the frame of its mask and points. For an embedding, of its crop."""
    specimen: str
    label: str = ""
    groups: dict[str, str] = {}
    points: list[tuple[float, float] | None] = []

    def point_array(self) -> NDArray[np.float64]:
        """Give N x (x, y), with NaN for an absent point."""
        return np.array([point or (np.nan, np.nan) for point in self.points]).reshape(-1, 2)


class Dataset(BaseModel):
    """The index of a prepared folder."""

    task: Task
    names: tuple[str, ...]
    """Of the classes, the points or the labels."""
    model_labelled: bool = False
    has_uv: bool = False
    sha256: str = ""
    """Of the photos and their labels."""
    examples: list[Example] = []
    _folder: Path = PrivateAttr()

    @classmethod
    def open(cls, folder: Path) -> Self:
        dataset = cls.model_validate_json((folder / _INDEX).read_bytes())
        dataset._folder = folder
        return dataset

    def save(self, folder: Path) -> None:
        (folder / _INDEX).write_text(self.model_dump_json(), encoding="utf-8")
        self._folder = folder

    def picture(self, example: Example) -> Pixels:
        """Give the reduced photo, with its UV partner as three more channels if it has one."""
        layers = ("picture", "uv") if self.has_uv else ("picture",)
        return np.dstack([self._layer(example, layer) for layer in layers])

    def mask(self, example: Example) -> NDArray[np.uint8]:
        """Give the classes, at the photo's full size."""
        return self._layer(example, "mask")

    def split(self, folds: int, fold: int = -1) -> tuple[list[Example], list[Example]]:
        """Hold out every `folds`-th specimen in sorted order, with all its photos."""
        specimens = sorted({example.specimen for example in self.examples})
        held = set(specimens[fold % folds :: folds] if folds else ())
        if len(held) == len(specimens):
            raise InputError("No specimen is left to train on. Label more, or set holdout to 0.")
        training = [example for example in self.examples if example.specimen not in held]
        return training, [example for example in self.examples if example.specimen in held]

    def _layer(self, example: Example, layer: str) -> NDArray[np.uint8]:
        with Image.open(layer_path(self._folder, example.key, layer)) as image:
            return np.asarray(image)


def layer_path(folder: Path, key: str, layer: str) -> Path:
    """Say where an example's picture, UV picture or mask is kept."""
    return folder / f"{key}-{layer}.png"


def evenly(items: Sequence[T], most: int) -> list[T]:
    """Take at most `most` items, evenly spaced."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]
