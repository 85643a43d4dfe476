"""A view of a cube as image files."""

import re

import numpy as np

from phenolens.hsi import MID_GREY, CubeView
from phenolens_services.batch.scene_output import SceneOutput
from phenolens_services.io.cones import write_cone_image
from phenolens_services.io.heat import encode_field, encode_png


def write_maps(view: CubeView, output: SceneOutput, prefix: str) -> None:
    """Write the pictures, and each eye's catches and distances, under names with a prefix."""
    pictures = {"preview": view.preview, "figure": view.figure}
    if view.zones is not None:
        for name, zone in (("target", 1), ("surround", 2)):
            pictures[f"{name}_mask"] = np.dstack([(view.zones == zone) * np.uint8(255)] * 3)
    for name, picture in pictures.items():
        if picture is not None:
            output.write(f"{prefix}{name}.png", encode_png(picture))
    for index, eye in enumerate(view.eyes):
        assert view.chromatic_jnd is not None and view.luminance_jnd is not None  # noqa: PT018
        start = prefix + re.sub(r"[^\w-]", "_", eye.eye)
        catches = view.catches_of(eye.eye, background=MID_GREY).astype(np.float32, copy=False)
        path = output.reserve(f"{start}_catches.tif")
        write_cone_image(path, catches, eye.channels, px_per_mm=None)
        output.write(f"{start}_colour_jnd.tif", encode_field(view.chromatic_jnd[index]))
        output.write(f"{start}_luminance_jnd.tif", encode_field(view.luminance_jnd[index]))
