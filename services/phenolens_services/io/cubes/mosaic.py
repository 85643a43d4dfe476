"""The `.3d` frames of the Surface Optics SOC716, whose sensor repeats a 4 x 4 tile of filters."""

from contextlib import ExitStack

import numpy as np

from phenolens.errors import InputError
from phenolens_services.io.cubes.files import File, name_of, opened
from phenolens_services.io.cubes.raw import Layout, unpack
from phenolens_services.io.cubes.stored import Stored

TILE_NM = (560, 620, 660, 436, 520, 405, 380, 640, 540, 360, 460, 580, 600, 420, 480, 500)
"""Row by row."""
_SIDE = 512
_LAYOUT = Layout("brc", (len(TILE_NM), _SIDE, _SIDE), np.dtype("<u2"))


def read(file: File, stack: ExitStack) -> Stored:
    """Split a frame into its bands, each turned a quarter clockwise to stand upright."""
    with opened(file) as stream:
        content = stream.read(_LAYOUT.nbytes + 1)
    if len(content) != _LAYOUT.nbytes:
        raise InputError(
            f"{name_of(file)}: a .3d frame has {_LAYOUT.nbytes:,} bytes, and this has "
            f"{'more' if len(content) > _LAYOUT.nbytes else f'{len(content):,}'}. Copy it again."
        )
    tiles = np.frombuffer(content, _LAYOUT.dtype).reshape(_SIDE, 4, _SIDE, 4)
    bands = (np.rot90(tiles[:, row, :, column], -1) for row, column in np.ndindex(4, 4))
    raw = unpack(name_of(file), _LAYOUT, bands, stack)
    return Stored("Surface Optics .3d", raw, TILE_NM, "format")
