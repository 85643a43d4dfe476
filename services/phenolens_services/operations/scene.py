"""A scene with its target, at the scale that was asked for: what every scene operation reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.results import PhotoInfo
from phenolens.scenes import SceneInfo, SceneOptions, TargetInfo
from phenolens_services.io.faults import naming
from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import size_of
from phenolens_services.io.targets import (
    Target,
    fit_target,
)
from phenolens_services.operations.common import Loaded, describe_photo, provenance
from phenolens_services.operations.scene_files import Bench, SceneFiles
from phenolens_services.operations.scene_images import (
    SceneImage,
)
from phenolens_services.operations.scene_reader import SceneReader
from phenolens_services.operations.scene_scale import as_seen

__all__ = ["Bench", "Scene", "SceneFiles", "read_scene"]

_NOTABLY_ENLARGED = 1.05


@dataclass(frozen=True)
class Scene:
    """An image and its target, on one grid and at the scale that was asked for."""

    photo: PhotoInfo
    info: SceneInfo
    image: SceneImage
    target: Target | None
    """Neither empty nor full."""
    target_info: TargetInfo | None
    uv_photo: PhotoInfo | None
    options: SceneOptions
    flags: tuple[str, ...]
    models: tuple[Loaded, ...]

    @property
    def view(self) -> Pixels:
        """The scene in 8-bit sRGB."""
        return self.image.view

    @property
    def zoom(self) -> NDArray[np.float64]:
        """This grid's pixels for each of the file's, in x and y."""
        own = self.photo.width_px, self.photo.height_px
        return np.divide((self.info.width_px, self.info.height_px), own)

    def fields(
        self, method: str, doubts: Iterable[str] = (), models: Iterable[Loaded] = ()
    ) -> dict[str, Any]:
        """Give the fields of `SceneResult`, with an operation's own method, doubts and models."""
        flags = tuple(dict.fromkeys([*self.flags, *doubts]))
        made_by = provenance(self.options, [*self.models, *models])
        return {
            "photo": self.photo,
            "status": "flagged" if flags else "ok",
            "flags": flags,
            "provenance": made_by.model_copy(update={"method": method}),
            "scene": self.info,
            "target": self.target_info,
            "uv_photo": self.uv_photo,
        }


def read_scene(workbench: Bench, files: SceneFiles, options: SceneOptions) -> Scene:
    """Read a scene, find its target, and bring both to the stated scale and acuity.

    Raises:
        InputError: A file is unreadable, the target is empty or full, or the calibration or the
            scale that the options ask for cannot be had.
    """
    if files.target and (options.polygon or options.prompted or options.find_target):
        raise InputError(f"{files.photo.name}: give one target: a mask, a polygon or a prompt.")
    reader = SceneReader(workbench, files, options)
    kind, photo, image, target, own_scale = reader.read()
    size = held = photo.size if kind == "stack" else size_of(photo.pixels)
    if options.resampled:
        with naming(photo.name):
            size = own_scale.stated_size(photo.size, options)
    if (enlargement := size[0] / held[0]) > _NOTABLY_ENLARGED:
        reader.flags.append(f"it was enlarged {enlargement:.2g} times, so it lacks fine detail")
    scale = own_scale.times(size[0] / photo.size[0])
    image = image.resized(size)
    if options.acuity and scale.px_per_degree:
        image = as_seen(image, options.acuity, scale.px_per_degree)
    if target is not None:
        target = fit_target(target, size, f"{photo.name}: at this scale, the target")
    info = SceneInfo(
        kind=kind,
        channels=image.channels.names,
        luminance=image.channels.luminance,
        width_px=size[0],
        height_px=size[1],
        filled_share=reader.filled_share,
        **scale._asdict(),
    )
    return Scene(
        photo=describe_photo(photo),
        info=info,
        image=image,
        target=target,
        target_info=None if target is None else _describe(target, files, options),
        uv_photo=describe_photo(photo.uv) if photo.uv else None,
        options=options,
        flags=tuple(reader.flags),
        models=tuple(reader.models),
    )


def _describe(target: Target, files: SceneFiles, options: SceneOptions) -> TargetInfo:
    area = np.count_nonzero(target)
    if mask := files.target:
        digest = mask.sha256
        return TargetInfo(source="mask", area_px=area, mask_name=mask.name, mask_sha256=digest)
    return TargetInfo(source="polygon" if options.polygon else "segmented", area_px=area)
