"""Colour management: the embedded profile, else what EXIF says, else sRGB as an assumption."""

import io
from typing import Any, NamedTuple

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ImageCms

from phenolens_services.io.photos.exif import ADOBE_RGB
from phenolens_services.io.photos.photo import ColourMode, Stored


class Converted(NamedTuple):
    """sRGB pixels, and what they were converted from."""

    pixels: NDArray[Any]
    source: str
    flags: tuple[str, ...] = ()


def convert_to_srgb(samples: NDArray[Any], stored: Stored) -> Converted:
    """Convert a file's samples to sRGB, at their own bit depth."""
    flags: tuple[str, ...] = ()
    if stored.icc_profile:
        try:
            return _apply_embedded(samples, stored.mode, stored.icc_profile)
        except (OSError, ValueError, imagecodecs.CmsError) as error:
            flags = (f"the colour profile was ignored ({error})",)
    if stored.mode == "cmyk":
        light = ~samples
        pixels = light[..., :3] * (light[..., 3:] / np.float32(np.iinfo(light.dtype).max))
        return Converted(np.rint(pixels).astype(light.dtype), "CMYK (no profile)", flags)
    pixels = _as_rgb(samples)
    if stored.declared_space == ADOBE_RGB:
        pixels = _transform(pixels, "rgb", imagecodecs.cms_profile("adobergb"))
    return Converted(pixels, stored.declared_space or "sRGB (assumed)", flags)


def _apply_embedded(samples: NDArray[Any], mode: ColourMode, icc_profile: bytes) -> Converted:
    profile = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile)).profile
    space = profile.xcolor_space.strip().lower()
    if space != mode:
        raise ValueError(f"it describes {space.upper()} pixels, and these are {mode.upper()}")
    name = (profile.profile_description or "unnamed").strip()
    already_srgb = name == "sRGB IEC61966-2.1"
    pixels = samples if already_srgb else _transform(samples, mode, icc_profile)
    return Converted(pixels, f"{name} (ICC profile)")


def _as_rgb(samples: NDArray[Any]) -> NDArray[Any]:
    return cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB) if samples.shape[2] == 1 else samples


def _transform(samples: NDArray[Any], mode: ColourMode, profile: bytes) -> NDArray[Any]:
    return imagecodecs.cms_transform(
        np.ascontiguousarray(samples[..., 0] if mode == "gray" else samples),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=mode,
        outcolorspace="rgb",
        intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
    )
