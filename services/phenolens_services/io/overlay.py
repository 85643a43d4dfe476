"""Pictures for checking masks and points by eye."""

from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import resize, scaled

Colour = tuple[int, int, int]

LONG_SIDE = 900
_CLASS_COLOURS = ((0, 229, 255), (255, 64, 160), (255, 214, 0), (170, 120, 255), (255, 128, 32))
_POINT_COLOUR = (255, 64, 160)
_SOUND_COLOUR, _FAULT_COLOUR = (30, 190, 90), (255, 80, 40)


class Overlay:
    """A small copy of a photo, to draw on in the photo's own coordinates."""

    def __init__(self, picture: Pixels, photo_size: tuple[int, int]) -> None:
        self._scale = LONG_SIDE / max(photo_size)
        self.pixels = resize(picture, scaled(photo_size, self._scale))

    def outline(self, mask: NDArray[np.uint8], colours: Sequence[Colour] = _CLASS_COLOURS) -> Self:
        """Outline each class of a mask."""
        classes = cv2.resize(mask, self.pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for label in range(1, int(classes.max()) + 1):
            region = (classes == label).view(np.uint8)
            contours, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            colour = colours[(label - 1) % len(colours)]
            cv2.drawContours(self.pixels, contours, -1, colour, 2, cv2.LINE_AA)
        return self

    def ring(self, centre: tuple[float, float], radius: float, text: str, *, sound: bool) -> Self:
        """Show where a standard was read, and what it was taken for."""
        colour = _SOUND_COLOUR if sound else _FAULT_COLOUR
        x, y = (int((value + 0.5) * self._scale) for value in centre)
        reach = round(radius * self._scale)
        cv2.circle(self.pixels, (x, y), reach, colour, 2, cv2.LINE_AA)
        self._write(text, (x - 6 * len(text), y - reach - 6), colour)
        return self

    def ticks(self, places: NDArray[np.float64]) -> Self:
        """Draw a stroke across each of a ruler's ticks, which lie in order along it."""
        if len(places) > 1:
            centres = (places + 0.5) * self._scale - 0.5
            x, y = centres[-1] - centres[0]
            half = np.array([-y, x]) * 7 / np.hypot(x, y)
            strokes = (np.stack([centres - half, centres + half], axis=1) * 16).astype(np.int32)
            cv2.polylines(self.pixels, list(strokes), False, _FAULT_COLOUR, 1, cv2.LINE_AA, 4)
        return self

    def mark(self, points: NDArray[np.float64], colour: Colour = _POINT_COLOUR) -> Self:
        """Mark and number the points that are present."""
        for number, point in enumerate((points + 0.5) * self._scale, 1):
            if np.isfinite(point).all():
                x, y = point.astype(int).tolist()
                cv2.circle(self.pixels, (x, y), 6, (255, 255, 255), -1, cv2.LINE_AA)
                cv2.circle(self.pixels, (x, y), 4, colour, -1, cv2.LINE_AA)
                self._write(str(number), (x + 8, y - 6), colour)
        return self

    def _write(self, text: str, origin: tuple[int, int], colour: Colour) -> None:
        cv2.putText(
            self.pixels, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 2, cv2.LINE_AA
        )
