"""Batches of cropped specimens, with the numbers of their labels."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens_training.batches import Batches


class Specimens(Batches):
    """Shuffled photos. Their crops are already aligned, and colour counts, so they vary little."""

    usual_size = 32
    _cached_examples = 10_000
    _strength = 0.55

    def _draw(self, index: int) -> tuple[NDArray[np.uint8], NDArray[Any]]:
        picture, label = self._fitted(index)
        return self._vary(picture) if self._params.augment else picture, label

    def _vary(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        mirrored = self._params.mirror is not False and self._random.random() < 0.5
        return self._recolour(self._warp(picture, self._random_warp(mirrored), cv2.INTER_LINEAR))


class Triplets(Specimens):
    """Hoyal Cuthill et al.'s: for each label in turn, two of its photos and then any other."""

    usual_size = 3 * 99
    _GREATEST_SHIFT_PX = 3

    def _order(self) -> Iterator[int]:
        labels = np.array([example.label for example in self._examples])
        names, counts = np.unique(labels, return_counts=True)
        if len(names) < 2 or counts.max() < 2:
            raise InputError("Triplets need two photos of one label, and one of another.")
        while True:
            for name in self._random.permutation(names[counts > 1]):
                yield from self._random.choice(np.flatnonzero(labels == name), 2, replace=False)
                yield self._random.choice(np.flatnonzero(labels != name))

    def _vary(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        shift = self._random.integers(-self._GREATEST_SHIFT_PX, self._GREATEST_SHIFT_PX + 1, 2)
        return self._warp(picture, np.column_stack([np.eye(2), shift]), cv2.INTER_NEAREST)
