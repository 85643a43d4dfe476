"""A scene's image as linear channels and as a picture, whichever of the two it began as."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens_services.io.cones import Planes
from phenolens_services.io.photos import Pixels
from phenolens_services.io.photos.rendering import XYZ_OF_LINEAR_SRGB, decode_srgb, encode_srgb
from phenolens_services.io.resizing import resize, size_of

SRGB_CHANNELS = ("r", "g", "b", "luminance")

_INFINITY_BITS = 0x7F800000
_ONLY_LUMINANCE = ("d", "dbl", "double", "lum", "luminance")
_LONG_TO_SHORT = (("l", "m", "s"), ("lw", "mw", "sw"), ("lws", "mws", "sws"), ("r", "g", "b"))


@dataclass(frozen=True)
class Channels:
    """What each of a scene's planes is for."""

    names: tuple[str, ...]
    colour: tuple[str, ...]
    """All but one that serves luminance alone."""
    luminance: tuple[str, ...]

    @classmethod
    def of(
        cls, names: tuple[str, ...], luminance: tuple[str, ...], *, last_is_luminance: bool
    ) -> Self:
        """Give the channels their parts. Without a choice of `luminance`, their names decide."""
        alone = tuple(name for name in names if name.lower() in _ONLY_LUMINANCE)
        if last_is_luminance or len(names) == 1:
            alone = names[-1:]
        channels = cls(names, tuple(name for name in names if name not in alone), ())
        longest = [name for name in names if name.lower() in ("l", "lw", "lws")]
        chosen = tuple(map(channels.find, luminance)) or alone[:1] or tuple(longest[:1])
        if not chosen:
            raise InputError(f"which of {', '.join(names)} is luminance? Name it as `luminance`.")
        return replace(channels, luminance=chosen)

    def find(self, name: str) -> str:
        """Give a channel's name as the scene spells it."""
        spellings = {own.lower(): own for own in self.names} | {own: own for own in self.names}
        if found := spellings.get(name) or spellings.get(name.lower()):
            return found
        raise InputError(f"it has no channel {name}. Choose from {', '.join(self.names)}.")

    @property
    def as_rgb(self) -> tuple[str, str, str]:
        """Those that stand for red, green and blue: l, m and s, or the last three in reverse."""
        spelt = {name.lower(): name for name in self.colour}
        known = [names for names in _LONG_TO_SHORT if set(names) <= set(spelt)]
        order = [spelt[name] for name in known[0]] if known else self.colour[::-1]
        if len(order) == 2:  # a dichromat's two, as yellow and blue
            long, short = order[::-1] if order[0].lower().startswith(("s", "u")) else order
            return long, long, short
        red, green, blue = order[:3] if len(order) > 2 else self.luminance[:1] * 3
        return red, green, blue


@dataclass(frozen=True)
class SceneImage:
    """Catches, sRGB pixels, or both on one grid. The other form is made when it is first used."""

    channels: Channels
    catches: Planes | None = None
    pixels: NDArray[Any] | None = None

    @cached_property
    def planes(self) -> Planes:
        """Linear light, in which a perfect white is 1."""
        if self.catches is not None:
            return self.catches
        assert self.pixels is not None
        codes = np.iinfo(self.pixels.dtype).max + 1
        light = decode_srgb(np.linspace(0, 1, codes)).astype(np.float32)
        planes = np.empty((len(SRGB_CHANNELS), *self.pixels.shape[:2]), np.float32)
        for plane, encoded in zip(planes, cv2.split(self.pixels), strict=False):
            light.take(encoded, out=plane, mode="clip")
        np.einsum("c,cyx->yx", XYZ_OF_LINEAR_SRGB[1], planes[:3], out=planes[3])
        return planes

    @cached_property
    def view(self) -> Pixels:
        """8-bit sRGB. Catches alone are shown as `Channels.as_rgb`."""
        if self.pixels is None:
            light = [self.plane(name) / np.float32(self.white) for name in self.channels.as_rgb]
            return cv2.convertScaleAbs(encode_srgb(cv2.merge(light)), alpha=255)
        return cv2.convertScaleAbs(self.pixels, alpha=255 / np.iinfo(self.pixels.dtype).max)

    @cached_property
    def white(self) -> float:
        """The value of a perfect white: 1, unless the catches are plainly on another scale."""
        bright = float(np.quantile(self.luminance[::4, ::4], 0.99))
        return bright if bright > 2 else 1

    @cached_property
    def luminance(self) -> NDArray[np.float32]:
        planes = [self.plane(name) for name in self.channels.luminance]
        return np.mean(planes, axis=0) if len(planes) > 1 else planes[0]

    def plane(self, name: str) -> NDArray[np.float32]:
        return self.planes[self.channels.names.index(name)]

    def resized(self, size: tuple[int, int]) -> "SceneImage":
        """Resample, averaging light and not its codes."""
        if size == size_of(self.pixels if self.pixels is not None else self.planes[0]):
            return self
        return self.filtered(lambda plane: _resample(plane, size))

    def filtered(
        self, change: Callable[[NDArray[np.float32]], NDArray[np.float32]]
    ) -> "SceneImage":
        """Apply a linear filter to every plane of light, in the catches and in the pixels."""
        catches = pixels = None
        if self.catches is not None:
            catches = np.stack([change(plane) for plane in self.catches])
        if self.pixels is not None:
            light = SceneImage(self.channels, pixels=self.pixels).planes[:3]
            codes = [encode_srgb(change(plane)) * 65535 for plane in light]
            pixels = np.rint(cv2.merge(codes)).astype(np.uint16)
        return SceneImage(self.channels, catches, pixels)


def fill_gaps(planes: Planes) -> NDArray[np.bool_]:
    """Give missing pixels their nearest neighbour's values, in place, and mark them.

    Catches below zero, which are noise, become zero.
    """
    if planes.view(np.uint32).max() < _INFINITY_BITS:  # so none is negative, infinite or NaN
        return np.zeros(planes.shape[1:], bool)
    missing = np.asarray(~np.isfinite(planes).all(axis=0))
    if missing.any():
        nearest = scipy.ndimage.distance_transform_edt(
            missing, return_distances=False, return_indices=True
        )
        planes[:, missing] = planes[:, nearest[0][missing], nearest[1][missing]]
    np.maximum(planes, 0, out=planes)
    return missing


def _resample(plane: NDArray[np.float32], size: tuple[int, int]) -> NDArray[np.float32]:
    # Averaging by area at every ratio keeps fine texture alike in scenes of different scales.
    if size[0] <= plane.shape[1] and size[1] <= plane.shape[0]:
        return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
    return resize(plane, size)
