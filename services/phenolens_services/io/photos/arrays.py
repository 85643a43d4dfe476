"""Arrays from the SDK, which arrive in NumPy's own file format."""

import io

import numpy as np

from phenolens.errors import PhotoError
from phenolens_services.io.photos.photo import ReadOptions, Stored

_CHANNELS = ((), (1,), (3,), (4,))


def decode(content: bytes, options: ReadOptions) -> Stored:
    """Read grey, RGB or RGBA pixels, checking their shape before any memory is taken."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype not in (np.uint8, np.uint16) or len(shape) < 2 or shape[2:] not in _CHANNELS:
        raise PhotoError(
            f"an array of {dtype} with shape {shape} is not a photo. Pass uint8 or uint16 sRGB "
            "values, height x width, with 1, 3 or 4 channels last."
        )
    options.reduction(shape[1], shape[0])
    samples = np.atleast_3d(np.load(io.BytesIO(content), allow_pickle=False))
    return Stored(
        samples=samples[..., :3],
        size=(shape[1], shape[0]),
        mode="gray" if samples.shape[2] == 1 else "rgb",
        alpha=samples[..., 3] if samples.shape[2] == 4 else None,
    )
