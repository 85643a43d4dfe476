"""From a stack, a calibrated photo or an ordinary one to a scene with its target and scale."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.contract import Files, Upload
from phenolens.errors import InputError, LimitError
from phenolens.options import Options
from phenolens.results import PhotoInfo
from phenolens.scenes import MAX_SCENE_MEGAPIXELS, SceneInfo, SceneKind, SceneOptions, TargetInfo
from phenolens_services.io.cones import ConeStack, Planes, read_cone_stack
from phenolens_services.io.photos import Photo, Pixels, ReadOptions, read_photo
from phenolens_services.io.resizing import resize, scaled, size_of
from phenolens_services.io.targets import (
    Target,
    draw_target,
    fit_target,
    looks_inverted,
    read_target,
)
from phenolens_services.operations.calibrate import calibrate
from phenolens_services.operations.colour import cone_image, fitting_mapping
from phenolens_services.operations.common import Loaded, describe_photo, provenance
from phenolens_services.operations.landmarks import place_landmarks
from phenolens_services.operations.models import Models
from phenolens_services.operations.scale import measure_scale
from phenolens_services.operations.scene_images import (
    SRGB_CHANNELS,
    Channels,
    SceneImage,
    fill_gaps,
)
from phenolens_services.operations.segment import segment
from phenolens_services.vision import acuity

_NOTABLY_MISSING = 0.01
_MOST_MISSING = 0.2
_NOTABLY_ENLARGED = 1.05


class Bench(Protocol):
    """What reading a scene needs of a `Workbench`."""

    loaded: Models

    def read(self, upload: Upload, options: Options, uv: Upload | None = None) -> Photo: ...


class SceneFiles(NamedTuple):
    """The files of one scene."""

    photo: Upload
    target: Upload | None = None
    uv: Upload | None = None

    @classmethod
    def of(cls, files: Files) -> Self:
        """Take them from the fields of the same names."""
        return cls(**{field.name: uploads[0] for field, uploads in files.items() if uploads})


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
    reader = _Reader(workbench, files, options)
    if stack := read_cone_stack(files.photo, declared=bool(options.channels)):
        return reader.from_stack(stack)
    return reader.from_photo()


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Put a file's name before the faults that are found in its arrays."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file}: {error}") from error


class _Scale(NamedTuple):
    px_per_mm: float | None
    px_per_degree: float | None

    def times(self, zoom: float) -> "_Scale":
        return _Scale(*(value and value * zoom for value in self))


@dataclass
class _Reader:
    """The steps of `read_scene`, and what they gather on the way."""

    workbench: Bench
    files: SceneFiles
    options: SceneOptions
    flags: list[str] = field(default_factory=list)
    models: list[Loaded] = field(default_factory=list)
    filled_share: float = 0

    def from_stack(self, stack: ConeStack) -> Scene:
        options, upload = self.options, self.files.photo
        if self.files.uv or options.standards or options.ruler_tick_mm:
            raise self._fault("a stack takes no UV photo, standards or ruler. Leave them out")
        size = size_of(stack.planes[0])
        digest = hashlib.sha256(upload.content).hexdigest()
        image = SceneImage(self._name_channels(stack), stack.planes)
        missing = self._fill(stack.planes)
        shown = image.view if self._segments else np.empty((0, 0, 3), np.uint8)
        photo = Photo(
            name=upload.name, sha256=digest, pixels=shown, size=size, colour_space="linear catches"
        )
        target = self._find_target(photo, halved=stack.own)
        self._check_target(target, missing)
        scale = self._scale(options.px_per_mm or stack.px_per_mm)
        return self._finish("stack", photo, image, target, scale)

    def from_photo(self) -> Scene:
        options, files = self.options, self.files
        if options.channels:
            raise self._fault("only a TIFF or an array can hold catches. Leave `channels` out")
        if files.uv and not options.standards:
            raise self._fault("a UV photo is of use only when calibrated. Give `standards`")
        photo = self.workbench.read(files.photo, options, files.uv)
        self.flags += photo.flags
        self.flags += [f"in the UV photo, {flag}" for flag in photo.uv.flags] if photo.uv else []
        target = self._find_target(photo)
        found, doubts = measure_scale(photo, options, _on_grid(target, photo), None)
        self.flags += doubts
        scale = self._scale(found.px_per_mm if found else None)
        if options.standards:
            return self._finish("calibrated", photo, self._calibrate(photo, target), target, scale)

        size = self._size(photo.size, scale)
        if size[0] > size_of(photo.pixels)[0] < photo.size[0]:
            how = ReadOptions(long_side=max(size), orientation=options.orientation)
            photo = read_photo(files.photo, how)
        if photo.opaque is not None:
            self.flags.append("transparent pixels were taken as white")
        with naming(photo.name):
            channels = Channels.of(SRGB_CHANNELS, options.luminance, last_is_luminance=True)
        image = SceneImage(channels, pixels=photo.pixels if photo.opaque is None else photo.view)
        return self._finish("uncalibrated", photo, image, target, scale)

    @property
    def _segments(self) -> bool:
        return self.options.prompted or self.options.find_target

    def _fault(self, text: str) -> InputError:
        return InputError(f"{self.files.photo.name}: {text}.")

    def _name_channels(self, stack: ConeStack) -> Channels:
        count, options = len(stack.planes), self.options
        names = options.channels or stack.names
        if not names:
            names = tuple(f"c{number}" for number in range(1, count + 1))
            if count > 1 and not options.luminance:
                self.flags.append("its channels have no names, so the last was taken as luminance")
        if len(names) != count:
            raise self._fault(f"it has {count} channels, not {len(names)}. Name each one")
        if stack.own and sorted(names) == sorted(stack.names) and names != stack.names:
            raise self._fault(f"its channels are {','.join(stack.names)}. Leave `channels` out")
        unnamed = not (options.channels or stack.names or options.luminance)
        with naming(self.files.photo.name):
            return Channels.of(names, options.luminance, last_is_luminance=stack.own or unnamed)

    def _find_target(self, photo: Photo, *, halved: bool = False) -> Target | None:
        options, models = self.options, self.workbench.loaded
        if mask := self.files.target:
            target = read_target(mask, photo.size, orientation=options.orientation, halved=halved)
            if looks_inverted(target):
                self.flags.append("the mask marks most of the border: the target should be white")
            return target
        if options.polygon:
            return draw_target(options.polygon, photo.size, photo.name)
        if not self._segments:
            return None
        found = segment(photo, options, models)
        self.flags += found.flags
        self.models += models.for_mask(options)
        return fit_target(found.mask > 0, photo.size, f"{photo.name}: the target that was found")

    def _calibrate(self, photo: Photo, target: Target | None) -> SceneImage:
        options, models = self.options, self.workbench.loaded
        assert options.standards
        models.check_colour(options)
        if not (loaded := models.mapping(options)):
            raise self._fault("a calibrated scene needs a cone mapping. Load one with --model")
        pose = models.pose(options) if options.standards.landmarks else None
        done = calibrate(
            photo,
            options.standards,
            _on_grid(target, photo),
            place_landmarks(photo, pose).landmarks if pose else (),
            uv_green="uG" in loaded.mapping.channels,
        )
        if not done.photo:
            raise self._fault("; ".join(done.doubts))
        mapping, doubts = fitting_mapping(done.photo, loaded.mapping)
        if not mapping:
            raise self._fault("; ".join(doubts))
        self.flags += done.doubts
        self.models += [pose, loaded] if pose else [loaded]
        catches = cone_image(photo, done.photo, mapping, None, None)
        assert catches is not None
        planes = np.ascontiguousarray(np.moveaxis(catches, 2, 0))
        self._check_target(target, self._fill(planes))
        with naming(photo.name):
            channels = Channels.of(mapping.outputs, options.luminance, last_is_luminance=True)
        return SceneImage(channels, planes, photo.pixels)

    def _fill(self, planes: Planes) -> NDArray[np.bool_]:
        missing = fill_gaps(planes)
        self.filled_share = np.count_nonzero(missing) / missing.size
        self._check_missing(self.filled_share, "scene")
        return missing

    def _check_target(self, target: Target | None, missing: NDArray[np.bool_]) -> None:
        if target is not None and self.filled_share:
            weights = resize(target, size_of(missing))
            self._check_missing(weights[missing].sum() / (weights.sum() or 1), "target")

    def _check_missing(self, share: float, part: str) -> None:
        fault = f"{share:.0%} of the {part} is clipped or missing"
        if share > _MOST_MISSING:
            raise self._fault(f"{fault}. Crop it, or use a photo with less exposure")
        if share > _NOTABLY_MISSING:
            self.flags.append(f"{fault}, and was filled from its neighbours")

    def _scale(self, px_per_mm: float | None) -> _Scale:
        """Give the file's own scale, or refuse options that need more of it than is known."""
        options = self.options
        px_per_degree = options.px_per_degree
        distance = options.acuity.distance_mm if options.acuity else options.distance_mm
        if px_per_mm and distance and not px_per_degree:
            px_per_degree = 1 / acuity.degrees_per_px(mm_per_px=1 / px_per_mm, distance_mm=distance)
        why = "".join(f" ({flag})" for flag in self.flags if flag.startswith("no scale"))
        if options.resample_px_per_mm and not px_per_mm:
            raise self._fault(f"its own scale is unknown{why}. Give px_per_mm or ruler_tick_mm")
        if (options.resample_px_per_degree or options.acuity) and not px_per_degree:
            raise self._fault(
                f"its own angular scale is unknown{why}. Give px_per_degree, or a viewing distance "
                "with px_per_mm or ruler_tick_mm"
            )
        return _Scale(px_per_mm, px_per_degree)

    def _size(self, own: tuple[int, int], scale: _Scale) -> tuple[int, int]:
        """Give the size at which a scene has the stated scale."""
        wanted = self.options.resample_px_per_mm, self.options.resample_px_per_degree
        zoom = next((new / old for new, old in zip(wanted, scale, strict=True) if new and old), 1)
        width, height = scaled(own, zoom)
        if width * height > MAX_SCENE_MEGAPIXELS * 1e6:
            raise LimitError(
                f"{self.files.photo.name}: {width} x {height} pixels is over the limit of "
                f"{MAX_SCENE_MEGAPIXELS} megapixels for a scene. Resample it to a coarser scale."
            )
        return width, height

    def _finish(
        self, kind: SceneKind, photo: Photo, image: SceneImage, target: Target | None, own: _Scale
    ) -> Scene:
        options = self.options
        held = photo.size if kind == "stack" else size_of(photo.pixels)
        size = self._size(photo.size, own) if options.resampled else held
        if (enlargement := size[0] / held[0]) > _NOTABLY_ENLARGED:
            self.flags.append(f"it was enlarged {enlargement:.2g} times, so it lacks fine detail")
        scale = own.times(size[0] / photo.size[0])
        image = image.resized(size)
        if options.acuity and scale.px_per_degree:
            angle, cycles = 1 / scale.px_per_degree, options.acuity.cycles_per_degree
            image = image.filtered(
                lambda plane: acuity.blur(
                    plane[..., None], degrees_per_px=angle, cycles_per_degree=cycles
                )[..., 0].clip(min=0)
            )
        if target is not None:
            target = fit_target(target, size, f"{photo.name}: at this scale, the target")
        info = SceneInfo(
            kind=kind,
            channels=image.channels.names,
            luminance=image.channels.luminance,
            width_px=size[0],
            height_px=size[1],
            filled_share=self.filled_share,
            **scale._asdict(),
        )
        return Scene(
            photo=describe_photo(photo),
            info=info,
            image=image,
            target=target,
            target_info=None if target is None else self._describe(target),
            uv_photo=describe_photo(photo.uv) if photo.uv else None,
            options=options,
            flags=tuple(self.flags),
            models=tuple(self.models),
        )

    def _describe(self, target: Target) -> TargetInfo:
        area = np.count_nonzero(target)
        if mask := self.files.target:
            digest = hashlib.sha256(mask.content).hexdigest()
            return TargetInfo(source="mask", area_px=area, mask_name=mask.name, mask_sha256=digest)
        return TargetInfo(source="polygon" if self.options.polygon else "segmented", area_px=area)


def _on_grid(target: Target | None, photo: Photo) -> Target:
    """Give the target, or an empty one, at the size of `photo.pixels`."""
    if target is None:
        return np.zeros(photo.pixels.shape[:2], bool)
    size = size_of(photo.pixels)
    return cv2.resize(target.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
