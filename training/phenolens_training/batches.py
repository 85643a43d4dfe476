"""Seeded, augmented batches."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from phenolens.errors import InputError
from phenolens_services.io.letterbox import Letterbox, edge_colour
from phenolens_training.dataset import Dataset, Example
from phenolens_training.params import TrainParams

_TURN_DEGREES = 20
_ZOOM = 1.3
_STRETCH = 1.12
_SHIFT = 0.08
_LEFT = re.compile(r"left|\bl\b")
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def mirror_order(names: Sequence[str], pairs: Sequence[tuple[str, str]] | None) -> list[int]:
    """Give, for each name, the index of what it becomes in a mirror."""
    if pairs is None:
        by_spelling = {_spelling(name): name for name in names}
        pairs = [
            (name, by_spelling[twin])
            for spelling, name in by_spelling.items()
            if (twin := _LEFT.sub(lambda m: "right" if m[0] == "left" else "r", spelling))
            != spelling
            and twin in by_spelling
        ]
    if unknown := sorted({name for pair in pairs for name in pair} - set(names)):
        raise InputError(f"pairs: there is no {unknown[0]!r}. The names are {', '.join(names)}.")
    twins = dict(pairs) | {right: left for left, right in pairs}
    return [names.index(twins.get(name, name)) for name in names]


def _spelling(name: str) -> str:
    return " ".join(_WORDS.findall(name)).lower() or name


class Batches:
    """Endless batches of pictures, with their masks or their points as shares of the picture."""

    usual_size = 4
    _cached_examples = 1500
    _strength = 1.0

    def __init__(
        self, dataset: Dataset, examples: list[Example], size: tuple[int, int], params: TrainParams
    ) -> None:
        self._dataset, self._examples, self._size, self._params = dataset, examples, size, params
        self._random = np.random.default_rng(params.seed)
        self._twins = mirror_order(dataset.names, params.pairs)
        has_pairs = self._twins != sorted(self._twins)
        # Several names with no known pairs may still have sides, which a mirror would confuse.
        by_default = has_pairs or len(dataset.names) == 1
        self._mirror = by_default if params.mirror is None else params.mirror
        self._fitted = lru_cache(self._cached_examples)(self._fit)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        order, size = self._order(), self._params.batch_size or self.usual_size
        while True:
            drawn = map(self._draw, list(islice(order, size)))
            pictures, targets = (
                torch.from_numpy(np.stack(part)) for part in zip(*drawn, strict=True)
            )
            yield pictures, targets

    def _order(self) -> Iterator[int]:
        while True:
            yield from self._random.permutation(len(self._examples)).tolist()

    def _fit(self, index: int) -> tuple[NDArray[np.uint8], NDArray[Any]]:
        example = self._examples[index]
        box = Letterbox(example.size, self._size)
        picture = box.fit(self._dataset.picture(example))
        if self._dataset.task == "embedding":
            return picture, np.array(self._dataset.names.index(example.label))
        if self._dataset.task == "pose":
            return picture, box.points_in(example.point_array())
        return picture, box.fit_mask(self._dataset.mask(example))

    def _draw(self, index: int) -> tuple[NDArray[np.uint8], NDArray[Any]]:
        picture, target = self._fitted(index)
        augment = self._params.augment
        mirrored = augment and self._mirror and self._random.random() < 0.5
        warp = self._random_warp(mirrored) if augment else np.eye(2, 3)
        if augment:
            layers = np.split(picture, picture.shape[2] // 3, axis=2)
            picture = np.dstack(
                [self._recolour(self._warp(layer, warp, cv2.INTER_LINEAR)) for layer in layers]
            )
        if self._dataset.task == "segmentation":
            classes = (
                np.array([0, *np.add(self._twins, 1)], np.uint8)[target] if mirrored else target
            )
            return picture, self._warp(classes, warp, cv2.INTER_NEAREST)
        points = target[self._twins] if mirrored else target
        places = (points @ warp[:, :2].T + warp[:, 2] + 0.5) / self._size
        places[((places < -0.01) | (places > 1.01)).any(axis=1)] = np.nan
        return picture, places.astype(np.float32)

    def _warp(self, array: NDArray[Any], warp: NDArray[np.float64], how: int) -> NDArray[Any]:
        fill = 0 if array.ndim == 2 else edge_colour(array)
        return cv2.warpAffine(array, warp, self._size, flags=how, borderValue=fill)

    def _random_warp(self, mirrored: bool) -> NDArray[np.float64]:
        turn, zoom, stretch, *shift = self._random.triangular(-1, 0, 1, 5) * self._strength
        scales = _ZOOM**zoom * np.array(
            [_STRETCH**stretch * (-1 if mirrored else 1), _STRETCH**-stretch]
        )
        linear = cv2.getRotationMatrix2D((0, 0), turn * _TURN_DEGREES, 1)[:, :2] * scales
        centre = np.subtract(self._size, 1) / 2
        return np.column_stack(
            [linear, centre - linear @ centre + _SHIFT * np.multiply(shift, self._size)]
        )

    def _recolour(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        saturation, gain, gamma, *cast = self._random.uniform(-1, 1, 6) * self._strength
        grey = np.full((3, 3), 1 / 3)
        mix = np.diag(1.2**gain * 1.08 ** np.array(cast)) @ (
            grey + (1 + 0.4 * saturation) * (np.eye(3) - grey)
        )
        curve = np.rint(np.linspace(0, 1, 256) ** 1.35**gamma * 255).astype(np.uint8)
        return cv2.LUT(cv2.transform(picture, mix), curve)


class SmallBatches(Batches):
    """On a short schedule, more steps teach more than steadier ones."""

    usual_size = 2
