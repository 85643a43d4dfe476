"""What the values of a set of mask images mean: background, classes and strays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens.errors import InputError, LimitError
from phenolens.options import Orientation
from phenolens_services.io.labels.formats.mask_images import (
    TRANSPARENT,
    count_values,
    name_of,
    read_mask,
)
from phenolens_services.io.labels.model import LabelOptions, Mask, Size
from phenolens_services.io.labels.notes import Notes, some_of
from phenolens_services.io.resizing import border_of

MAX_VALUES = 4096
_SPECK_PIXELS = 3
_SPECK_SHARE = 0.0005
_FEWEST_BLENDS = 3
_WAYS_TO_SAY_YES = {1, 255, 65535}


@dataclass(frozen=True)
class MaskSet:
    """How to read each mask of a set."""

    meanings: dict[int, str] = field(default_factory=dict)
    """The label of each value that is a class."""
    strays: frozenset[int] = frozenset()
    sizes: dict[Path, Size] = field(default_factory=dict)
    by_index: bool = False
    orientation: Orientation = "exif"

    @property
    def labels(self) -> list[str]:
        return list(self.meanings.values())

    def load(self, path: Path, size: Size, numbers: Mapping[str, int]) -> Mask:
        """Read a mask as class numbers, stretched to `size`. Strays take their nearest class."""
        values = read_mask(path, self.orientation).resolved(by_index=self.by_index)
        present = count_values(values).keys()
        mask = np.zeros(values.shape, np.uint8)
        for value in present & self.meanings.keys():
            mask[values == value] = numbers[self.meanings[value]]
        if strays := present & self.strays:
            stray = np.isin(values, list(strays))
            nearest = scipy.ndimage.distance_transform_edt(
                stray, return_distances=False, return_indices=True
            )
            mask = mask[tuple(nearest)]
        return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)


class _Tally(NamedTuple):
    """The values of one mask."""

    size: Size
    pixels: dict[int, int]
    border: dict[int, int]
    solid: set[int]
    """Values with a pixel whose four neighbours are the same."""

    def recoloured(self, palette: Mapping[int, int]) -> "_Tally":
        pixels, border = Counter[int](), Counter[int]()
        for index, colour in palette.items():
            pixels[colour] += self.pixels[index]
            border[colour] += self.border.get(index, 0)
        return _Tally(self.size, pixels, border, {palette[index] for index in self.solid})


def survey_masks(paths: Sequence[Path], options: LabelOptions, notes: Notes) -> MaskSet:
    """Read every mask once, to settle what each value means."""
    if not paths:
        return MaskSet()
    tallies, by_index = _tally_all(paths, options.orientation)
    background = _background(list(tallies.values()), options.background_value, notes)
    values = {value for tally in tallies.values() for value in tally.pixels} - {
        background,
        TRANSPARENT,
    }
    named = {value for value in values if name_of(value) in options.class_names}
    strays = _strays(values, list(tallies.values())) - named
    if strays:
        notes.add(
            f"Stray mask values ({some_of(map(name_of, sorted(strays)))}) took the class beside "
            "them; to keep one, name it in class_names. They are in",
            *(path.name for path, tally in tallies.items() if strays & tally.pixels.keys()),
        )
    classes = values - strays
    meanings = {value: name_of(value) for value in sorted(classes)}
    if (
        len(classes) > 1
        and classes <= _WAYS_TO_SAY_YES - named
        and all(len(classes & tally.pixels.keys()) < 2 for tally in tallies.values())
    ):
        notes.add("These values never share a mask, and were read as one class", *meanings.values())
        meanings = dict.fromkeys(meanings, name_of(max(classes)))
    if not meanings:
        raise InputError(
            "the masks hold nothing but background. Check background_value and the export."
        )
    sizes = {path: tally.size for path, tally in tallies.items()}
    return MaskSet(meanings, frozenset(strays), sizes, by_index, options.orientation)


def _tally_all(paths: Sequence[Path], orientation: Orientation) -> tuple[dict[Path, _Tally], bool]:
    """Tally palette masks by index if they all share their colours, and by colour otherwise."""
    tallies, palettes = {}, {}
    for path in paths:
        image = read_mask(path, orientation)
        tallies[path] = tally = _tally(image.values)
        if len(tally.pixels) > MAX_VALUES:
            raise LimitError(
                f"{path.name} has over {MAX_VALUES} values, like a photo. Save masks with one "
                "value for each class."
            )
        if image.palette is not None:
            palettes[path] = {index: int(image.palette[index]) for index in tally.pixels}
    pairs = {pair for palette in palettes.values() for pair in palette.items()}
    by_index = len(palettes) == len(tallies) and len(dict(pairs)) == len(pairs)
    if not by_index:
        tallies |= {path: tallies[path].recoloured(palette) for path, palette in palettes.items()}
    return tallies, by_index


def _tally(values: NDArray[Any]) -> _Tally:
    inner = values[1:-1, 1:-1]
    neighbours = (values[:-2, 1:-1], values[2:, 1:-1], values[1:-1, :-2], values[1:-1, 2:])
    solid = inner[np.logical_and.reduce([inner == neighbour for neighbour in neighbours])]
    border = border_of(values)
    height, width = values.shape
    return _Tally(
        (width, height), count_values(values), count_values(border), set(count_values(solid))
    )


def _background(tallies: Sequence[_Tally], stated: int | None, notes: Notes) -> int:
    values = sorted({value for tally in tallies for value in tally.pixels})
    if stated is None:
        found = max(values, key=lambda value: sum(t.border.get(value, 0) for t in tallies))
        if found not in (0, TRANSPARENT):
            notes.add(
                f"The mask value {name_of(found)} is the commonest on the borders, and was taken "
                "as background. Set background_value if it is not."
            )
        return found
    if stated not in values:
        raise InputError(
            f"no mask holds the background_value {stated}. "
            f"Choose from {some_of(map(name_of, values))}."
        )
    return stated


def _strays(values: set[int], tallies: Sequence[_Tally]) -> set[int]:
    """Find specks, and the many thin values that a soft brush leaves along edges."""
    thin = values.difference(*(tally.solid for tally in tallies))
    strays = thin if len(thin) >= _FEWEST_BLENDS else set()
    for value in values - strays:
        holding = [(t.pixels[value], t.size[0] * t.size[1]) for t in tallies if value in t.pixels]
        share = _SPECK_SHARE if 2 * len(holding) <= len(tallies) else 0
        if all(pixels <= max(_SPECK_PIXELS, share * area) for pixels, area in holding):
            strays.add(value)
    return strays
