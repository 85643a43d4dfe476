"""Images of cone catches, as TIFF files that ImageJ opens with named channels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray

from phenolens_services.io.atomic import replacing

FORMAT_VERSION = 1


def write_cone_image(
    path: Path, catches: NDArray[np.float32], names: Sequence[str], *, px_per_mm: float | None
) -> None:
    """Write rows x columns x channels of linear catches, of which the last is luminance."""
    metadata = {"axes": "CYX", "Labels": list(names), "phenolens_cones": FORMAT_VERSION}
    with replacing(path) as draft:
        tifffile.imwrite(
            draft,
            np.moveaxis(catches, 2, 0),
            imagej=True,
            resolution=(px_per_mm, px_per_mm) if px_per_mm else None,
            metadata=metadata | ({"unit": "mm"} if px_per_mm else {}),
        )
