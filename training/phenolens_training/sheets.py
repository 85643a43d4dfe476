"""Contact sheets, for checking labels and predictions by eye."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.encoding import encode_jpeg
from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.photos import Pixels

TILES = 12
_COLUMNS = 3
_TILE = (600, 400)
_CAPTION_HEIGHT = 30


def write_sheet(path: Path, tiles: Iterable[tuple[str, Pixels]]) -> None:
    """Write captioned pictures in a grid."""
    cells = [_cell(caption, picture) for caption, picture in tiles]
    cells = cells or [_cell("no photos are held out", np.full((8, 8, 3), 255, np.uint8))]
    cells += [np.full_like(cells[0], 255)] * (-len(cells) % _COLUMNS)
    rows = [np.hstack(cells[start : start + _COLUMNS]) for start in range(0, len(cells), _COLUMNS)]
    write_atomically(path, encode_jpeg(np.vstack(rows), 95))


def _cell(caption: str, picture: Pixels) -> Pixels:
    fitted = Letterbox((picture.shape[1], picture.shape[0]), _TILE).fit(picture)
    cell = np.pad(fitted, ((4, _CAPTION_HEIGHT), (4, 4), (0, 0)), constant_values=255)
    origin = (8, cell.shape[0] - 10)
    return cv2.putText(
        cell, caption, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA
    )
