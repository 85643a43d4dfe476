"""Texture distance from a patch on an animal to every other patch of its scene."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError, LimitError
from phenolens.options import Point
from phenolens.texture import (
    LAYERS,
    MAX_PATCH_MEGAPIXELS,
    MAX_POSITIONS,
    Background,
    Layer,
    TextureDistance,
    TextureOptions,
)
from phenolens_services.io.faults import naming
from phenolens_services.io.heat import draw_heat
from phenolens_services.io.overlay import Overlay
from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import size_of
from phenolens_services.operations.scene import Bench, Scene, SceneFiles, read_scene
from phenolens_services.runtime.network import Network
from phenolens_services.texture.distance import dense_terms, patch_terms
from phenolens_services.texture.grid import Corner, Grid
from phenolens_services.texture.placing import Body, background_of, body_of, corner_inside

Map = NDArray[np.float32]

_PERCENTILES = {"min": 0, "p05": 5, "p25": 25, "median": 50, "p75": 75, "p95": 95, "max": 100}
_BRIGHTEST_PERCENTILE = 98  # distances have a long tail, which would leave a heat map black
_REFERENCE_COLOUR, _CONTROL_COLOUR, _TARGET_COLOUR = (0, 229, 255), (30, 190, 90), (255, 255, 255)


def texture(workbench: Bench, files: SceneFiles, options: TextureOptions) -> TextureDistance:
    """Map a scene's texture distances. The model is opened only once the request is known good.

    Raises:
        InputError: The scene has no texture, or no patch fits where it is asked for.
        LimitError: There are too many patches.
    """
    scene = read_scene(workbench, files, options)
    with naming(scene.photo.name):
        plan = Plan.of(scene, options)
        trunk = workbench.loaded.texture(options)
        network = trunk.exact if options.estimator == "patch" else trunk
        weights = _weights(options, network)
        (distance, *controls), shares = plan.maps(network, weights, plan.patches)
        patches = plan.patches
        if options.find_control:
            patches = [*patches, plan.least_alike(distance)]
            controls, _ = plan.maps(network, weights, patches[1:])

    clear = plan.background(patches)
    control = controls[0] if controls else None
    return TextureDistance(
        **scene.fields(options.estimator, plan.doubts(distance, patches, clear), [network]),
        **plan.geometry(patches),
        method=options.estimator,
        layer_weights=weights,
        layer_shares=shares,
        background=_summarise(distance[clear]),
        control_background=None if control is None else _summarise(control[clear]),
        distance=distance,
        control_distance=control,
        excluded=~clear,
        heat_map=plan.draw(distance, patches),
        control_heat_map=None if control is None else plan.draw(control, patches),
    )


@dataclass(frozen=True)
class Plan:
    """Where the patches and the animal are, in the scene's pixels."""

    scene: Scene
    options: TextureOptions
    grid: Grid
    patches: list[Corner]
    """The reference, then the control if its place was given."""
    body: Body

    @classmethod
    def of(cls, scene: Scene, options: TextureOptions) -> "Plan":
        grid = Grid(size_of(scene.view), options.patch_px, options.stride_px)
        _check_size(grid, options)
        if (scene.view == scene.view[0, 0]).all():
            raise InputError("it is one flat colour, so it has no texture. Check the file.")
        if options.at:
            reference = _corner_at(options.at, scene, grid)
        elif scene.target is not None:
            reference = corner_inside(scene.target, grid.patch)
        else:
            raise InputError("no patch is chosen. Give a point on the animal (`at`), or a target.")
        controls = [_corner_at(options.control_at, scene, grid)] if options.control_at else []
        if scene.target is None:
            body = Body(grid.centre(reference), grid.patch / 2)
        else:
            body = body_of(scene.target)
        if options.body_radius_px:
            body = body._replace(radius=options.body_radius_px * scene.zoom[0])
        return cls(scene, options, grid, [reference, *controls], body)

    @property
    def circle(self) -> Body:
        """What is too near the animal to be background."""
        return self.body._replace(radius=self.body.radius * self.options.excluded_radii)

    def maps(
        self, network: Network, weights: dict[Layer, float], corners: list[Corner]
    ) -> tuple[list[Map], dict[Layer, float]]:
        """Give the map from each of some patches, and the layers' shares of the first."""
        view, grid = self.scene.view, self.grid
        references = [grid.cut(view, corner) for corner in corners]
        if self.options.estimator == "dense":
            terms = dense_terms(network, view, references, grid, list(weights))
        else:
            places = grid.corners().reshape(-1, 2)
            terms = patch_terms(network, view, references, grid, places, list(weights))
        terms = terms.reshape(len(corners), len(weights), *grid.shape)
        terms *= np.array(list(weights.values()), np.float32)[:, None, None]
        means = terms[0].mean(axis=(1, 2), dtype=np.float64)
        shares = means / (means.sum() or 1)
        return list(terms.sum(axis=1)), dict(zip(weights, shares.tolist(), strict=True))

    def background(self, patches: list[Corner]) -> NDArray[np.bool_]:
        return background_of(self.grid, self.circle, self.scene.target, patches)

    def least_alike(self, distance: Map) -> Corner:
        if not (clear := self.background(self.patches)).any():
            raise InputError("no background is left for a control. Lower excluded_radii.")
        left, top = self.grid.corners()[clear][distance[clear].argmax()].tolist()
        return left, top

    def doubts(self, distance: Map, patches: list[Corner], clear: NDArray[np.bool_]) -> list[str]:
        scene, grid, doubts = self.scene, self.grid, []
        if scene.info.kind == "stack":
            doubts.append("the network knows sRGB photos, and was shown a picture of the catches")
        if scene.target is not None and not (inside := grid.cut(scene.target, patches[0])).all():
            doubts.append(f"{1 - inside.mean():.1%} of the reference patch is outside the target")
        if not np.ptp(grid.cut(scene.view, patches[0]), axis=(0, 1)).any():
            doubts.append("the reference patch is one flat colour")
        if not clear.any():
            return [*doubts, "no patch is far enough from the animal to be background"]
        for left, top in patches[1:]:
            if distance[top // grid.stride, left // grid.stride] < np.median(distance[clear]):
                doubts.append("the control is more like the reference than most background is")
        return doubts

    def geometry(self, patches: list[Corner]) -> dict[str, Any]:
        """Give the fields of a result that are places, in the photo's pixels."""
        grid, zoom = self.grid, self.scene.zoom

        def in_photo(point: Point) -> list[float]:
            return (np.add(point, 0.5) / zoom - 0.5).tolist()

        reference, *controls = (in_photo(grid.centre(corner)) for corner in patches)
        return {
            "patch_px": grid.patch,
            "stride_px": grid.stride,
            "rows": grid.shape[0],
            "columns": grid.shape[1],
            "first_centre_px": in_photo(grid.centre((0, 0))),
            "step_px": (grid.stride / zoom).tolist(),
            "reference_px": reference,
            "control_px": controls[0] if controls else None,
            "body_centre_px": in_photo(self.body.centre),
            "body_radius_px": self.body.radius / zoom[0],
        }

    def draw(self, distance: Map, patches: list[Corner]) -> Pixels:
        grid, start = self.grid, (self.grid.patch - self.grid.stride) / 2
        right, bottom = (start + count * grid.stride for count in size_of(distance))
        limits = float(distance.min()), float(np.percentile(distance, _BRIGHTEST_PERCENTILE))
        extent = max(start, 0), max(start, 0), right, bottom
        heat = draw_heat(self.scene.view, distance, limits=limits, extent=extent)
        overlay, marks = Overlay(heat, grid.size), np.zeros(grid.size[::-1], np.uint8)
        for label, corner in enumerate(patches, 1):
            grid.cut(marks, corner)[:] = label
        if self.scene.target is not None:
            overlay.outline(self.scene.target.view(np.uint8), [_TARGET_COLOUR])
        overlay.outline(marks, [_REFERENCE_COLOUR, _CONTROL_COLOUR])
        radius = min(self.circle.radius, math.hypot(*grid.size))
        return overlay.ring(self.circle.centre, radius, "", sound=False).pixels


def _check_size(grid: Grid, options: TextureOptions) -> None:
    count = math.prod(grid.shape)
    if count > MAX_POSITIONS:
        raise LimitError(f"{count:,} patches is over {MAX_POSITIONS:,}. Use a longer stride.")
    most = int(MAX_PATCH_MEGAPIXELS * 1e6 / grid.patch**2)
    if options.estimator == "patch" and count > most:
        raise LimitError(
            f"{count:,} patches is over the {most:,} that `patch` takes at this size. "
            "Use `dense`, or a longer stride."
        )


def _corner_at(point: Point, scene: Scene, grid: Grid) -> Corner:
    x, y = np.clip(np.add(point, 0.5), -1e9, 1e9) * scene.zoom - 0.5
    if (corner := grid.corner((x, y))) is None:
        raise InputError(
            f"a patch centred on ({point[0]:g}, {point[1]:g}) is not all inside its "
            f"{scene.photo.width_px} x {scene.photo.height_px} pixels. Keep "
            f"{math.ceil(grid.patch // 2 / scene.zoom[0])} from each edge, or use a smaller patch."
        )
    return corner


def _weights(options: TextureOptions, network: Network) -> dict[Layer, float]:
    if options.layer_weights:
        return dict(zip(options.layers, options.layer_weights, strict=True))
    own = dict(zip(LAYERS, network.model.manifest.layer_weights, strict=True))
    return {layer: own[layer] for layer in options.layers}


def _summarise(distances: Map) -> Background | None:
    if not distances.size:
        return None
    values = distances.astype(np.float64)
    levels = np.percentile(values, list(_PERCENTILES.values()))
    named = dict(zip(_PERCENTILES, levels, strict=True))
    return Background(patches=values.size, mean=values.mean(), sd=values.std(), **named)
