"""A scene's own scale, and its image at the scale and acuity that were asked for."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple, Self

from phenolens.errors import InputError, LimitError
from phenolens.options import Acuity
from phenolens.scenes import MAX_SCENE_MEGAPIXELS, SceneOptions
from phenolens_services.io.resizing import scaled
from phenolens_services.operations.scene_images import SceneImage
from phenolens_services.vision import acuity


class Scale(NamedTuple):
    """Either may be unknown."""

    px_per_mm: float | None
    px_per_degree: float | None

    @classmethod
    def of(cls, px_per_mm: float | None, options: SceneOptions, doubts: Iterable[str]) -> Self:
        """Give a file's own scale, or refuse options that need more of it than is known."""
        px_per_degree = options.px_per_degree
        distance = options.acuity.distance_mm if options.acuity else options.distance_mm
        if px_per_mm and distance and not px_per_degree:
            px_per_degree = 1 / acuity.degrees_per_px(mm_per_px=1 / px_per_mm, distance_mm=distance)
        why = "".join(f" ({doubt})" for doubt in doubts if doubt.startswith("no scale"))
        if options.resample_px_per_mm and not px_per_mm:
            raise InputError(f"its own scale is unknown{why}. Give px_per_mm or ruler_tick_mm.")
        if (options.resample_px_per_degree or options.acuity) and not px_per_degree:
            raise InputError(
                f"its own angular scale is unknown{why}. Give px_per_degree, or a viewing distance "
                "with px_per_mm or ruler_tick_mm."
            )
        return cls(px_per_mm, px_per_degree)

    def times(self, zoom: float) -> "Scale":
        return Scale(*(value and value * zoom for value in self))

    def stated_size(self, own: tuple[int, int], options: SceneOptions) -> tuple[int, int]:
        """Give the size at which a scene of this scale has the one that the options state."""
        wanted = options.resample_px_per_mm, options.resample_px_per_degree
        zoom = next((new / old for new, old in zip(wanted, self, strict=True) if new and old), 1)
        width, height = scaled(own, zoom)
        if width * height > MAX_SCENE_MEGAPIXELS * 1e6:
            raise LimitError(
                f"{width} x {height} pixels is over the limit of {MAX_SCENE_MEGAPIXELS} "
                "megapixels for a scene. Resample it to a coarser scale."
            )
        return width, height


def as_seen(image: SceneImage, viewer: Acuity, px_per_degree: float) -> SceneImage:
    """Take away the detail that a viewer cannot resolve."""
    angle, cycles = 1 / px_per_degree, viewer.cycles_per_degree
    blur = partial(acuity.blur, degrees_per_px=angle, cycles_per_degree=cycles)
    return image.filtered(lambda plane: blur(plane[..., None])[..., 0].clip(min=0))
