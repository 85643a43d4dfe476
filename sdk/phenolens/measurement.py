"""The result of `measure`, which gathers the others."""

import numpy as np
from numpy.typing import NDArray

from phenolens.calibration import Alignment, CalibratedColour, Scale, Standard
from phenolens.embedding import Phenotype
from phenolens.results import Binary, Colour, Landmark, Outline, PhotoInfo, Segmentation


class Measurement(Segmentation):
    """A specimen's mask and what was measured inside it. An empty scene has no measurements."""

    outline: Outline | None
    colour: Colour | None
    class_areas_px: dict[str, int]
    landmarks: tuple[Landmark, ...]
    """Empty without a pose model."""
    phenotype: Phenotype | None = None
    """With an embedding model, or the option `embed`."""
    scale: Scale | None = None
    uv_photo: PhotoInfo | None = None
    alignment: Alignment | None = None
    standards: tuple[Standard, ...] = ()
    calibrated: CalibratedColour | None = None
    """None unless standards were stated, found and sound. `flags` says what was wrong."""
    cells: Binary[NDArray[np.float64] | None] = None
    """Cells x receptors: the relative catches behind `calibrated.colouration`."""
    cone_image: Binary[NDArray[np.float32] | None] = None
    """On request: rows x columns x (receptors, luminance) over the whole photo, reduced as it was
    for measuring. NaN where it is clipped, or the UV photo does not reach."""
    false_colour: Binary[NDArray[np.uint8] | None] = None
    """For a pair: a small picture with green, blue and UV shown as red, green and blue."""
