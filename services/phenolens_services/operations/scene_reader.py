"""Reading a stack, a calibrated photo or an ordinary one, with its target and its own scale."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.scenes import SceneKind, SceneOptions
from phenolens_services.io.cones import ConeStack, Planes, read_cone_stack
from phenolens_services.io.faults import naming
from phenolens_services.io.photos import Photo, ReadOptions, read_photo
from phenolens_services.io.resizing import resize, size_of
from phenolens_services.io.targets import (
    Target,
    draw_target,
    fit_target,
    looks_inverted,
    read_target,
)
from phenolens_services.operations.calibrate import calibrate
from phenolens_services.operations.colour import cone_image, fitting_mapping
from phenolens_services.operations.common import Loaded
from phenolens_services.operations.landmarks import place_landmarks
from phenolens_services.operations.scale import measure_scale
from phenolens_services.operations.scene_files import Bench, SceneFiles
from phenolens_services.operations.scene_images import (
    SRGB_CHANNELS,
    Channels,
    SceneImage,
    fill_gaps,
)
from phenolens_services.operations.scene_scale import Scale
from phenolens_services.operations.segment import segment

_NOTABLY_MISSING = 0.01
_MOST_MISSING = 0.2


class Source(NamedTuple):
    """A scene before any resampling. The target and the scale are of `photo.size`."""

    kind: SceneKind
    photo: Photo
    image: SceneImage
    target: Target | None
    scale: Scale


@dataclass
class SceneReader:
    """The steps from files to a `Source`, and what they gather on the way."""

    workbench: Bench
    files: SceneFiles
    options: SceneOptions
    flags: list[str] = field(default_factory=list)
    models: list[Loaded] = field(default_factory=list)
    filled_share: float = 0

    def read(self) -> Source:
        stack = read_cone_stack(self.files.photo, declared=bool(self.options.channels))
        return self._from_stack(stack) if stack else self._from_photo()

    def _from_stack(self, stack: ConeStack) -> Source:
        options, upload = self.options, self.files.photo
        if self.files.uv or options.standards or options.ruler_tick_mm:
            raise self._fault("a stack takes no UV photo, standards or ruler. Leave them out")
        size = size_of(stack.planes[0])
        digest = upload.sha256
        image = SceneImage(self._name_channels(stack), stack.planes)
        missing = self._fill(stack.planes)
        shown = image.view if self._segments else np.empty((0, 0, 3), np.uint8)
        photo = Photo(
            name=upload.name, sha256=digest, pixels=shown, size=size, colour_space="linear catches"
        )
        target = self._find_target(photo, halved=stack.own)
        self._check_target(target, missing)
        scale = self._scale(options.px_per_mm or stack.px_per_mm)
        return Source("stack", photo, image, target, scale)

    def _from_photo(self) -> Source:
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
            return Source("calibrated", photo, self._calibrate(photo, target), target, scale)

        with naming(photo.name):
            size = scale.stated_size(photo.size, options)
        if size[0] > size_of(photo.pixels)[0] < photo.size[0]:
            how = ReadOptions(long_side=max(size), orientation=options.orientation)
            photo = read_photo(files.photo, how)
        if photo.opaque is not None:
            self.flags.append("transparent pixels were taken as white")
        with naming(photo.name):
            channels = Channels.of(SRGB_CHANNELS, options.luminance, last_is_luminance=True)
        image = SceneImage(channels, pixels=photo.pixels if photo.opaque is None else photo.view)
        return Source("uncalibrated", photo, image, target, scale)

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

    def _scale(self, px_per_mm: float | None) -> Scale:
        with naming(self.files.photo.name):
            return Scale.of(px_per_mm, self.options, self.flags)


def _on_grid(target: Target | None, photo: Photo) -> Target:
    """Give the target, or an empty one, at the size of `photo.pixels`."""
    if target is None:
        return np.zeros(photo.pixels.shape[:2], bool)
    size = size_of(photo.pixels)
    return cv2.resize(target.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
