"""A view of a cube as image files."""

import re

import cv2
import numpy as np

from phenolens.hsi import MID_GREY, CubeView
from phenolens_services.batch.command_output import CommandOutput
from phenolens_services.io.cones import write_cone_image
from phenolens_services.io.encoding import encode_field, encode_png


def write_maps(view: CubeView, output: CommandOutput, prefix: str) -> None:
    """Write the pictures, and each eye's catches and distances, under names with a prefix."""
    for name, picture in (("preview", view.preview), ("figure", view.figure)):
        if picture is not None:
            output.write(f"{prefix}{name}.png", encode_png(picture))
    for zone, name in enumerate(("target", "surround") if view.zones is not None else (), 1):
        mask = cv2.imencode(".png", cv2.compare(view.zones, zone, cv2.CMP_EQ))[1]
        output.write(f"{prefix}{name}_mask.png", mask.tobytes())
    for index, eye in enumerate(view.eyes):
        start = prefix + re.sub(r"[^\w-]", "_", eye.eye)
        write_cone_image(
            output.reserve(f"{start}_catches.tif"),
            view.catches_of(eye.eye, background=MID_GREY).astype(np.float32, copy=False),
            eye.channels,
            px_per_mm=None,
        )
        for name, maps in (("colour", view.chromatic_jnd), ("luminance", view.luminance_jnd)):
            assert maps is not None
            output.write(f"{start}_{name}_jnd.tif", encode_field(maps[index]))
