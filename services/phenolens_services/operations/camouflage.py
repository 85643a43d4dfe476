"""The `camouflage` operation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.camouflage import (
    MAX_CAMOUFLAGE_MEGAPIXELS,
    METRICS,
    Camouflage,
    CamouflageOptions,
    Granularity,
    Metric,
    Pattern,
)
from phenolens.errors import InputError, LimitError
from phenolens_services.camouflage.congestion import congestion_maps
from phenolens_services.camouflage.entropy import subband_entropy
from phenolens_services.camouflage.gabrat import gabrat
from phenolens_services.camouflage.granularity import band_energies, band_wavelengths_px
from phenolens_services.camouflage.hough import hough_edges
from phenolens_services.camouflage.lab import Plane, clutter_lab
from phenolens_services.camouflage.sift import sift_correspondences
from phenolens_services.io.faults import naming
from phenolens_services.io.heat import draw_heat
from phenolens_services.io.photos.rendering import encode_srgb
from phenolens_services.io.targets import Target
from phenolens_services.operations.scene import Bench, Scene, SceneFiles, read_scene

Fields = dict[str, Any]

_OF_THE_SCENE: tuple[Metric, ...] = ("congestion", "entropy")
_NOTABLY_BLANK = 0.1


def camouflage(workbench: Bench, files: SceneFiles, options: CamouflageOptions) -> Camouflage:
    """Measure a scene's clutter, and how its target's outline and pattern meet it."""
    scene = read_scene(workbench, files, options)
    metrics = options.metrics or (_OF_THE_SCENE if scene.target is None else METRICS)
    meter, channels, values = _Meter(scene, options), scene.image.channels, Fields()
    with naming(scene.photo.name):
        if scene.info.width_px * scene.info.height_px > MAX_CAMOUFLAGE_MEGAPIXELS * 1e6:
            raise LimitError(
                f"it is over the limit of {MAX_CAMOUFLAGE_MEGAPIXELS} megapixels for these "
                "metrics. Crop it, or resample it to a coarser scale."
            )
        for metric in dict.fromkeys(metrics):
            values |= _MEASURES[metric](meter)
    return Camouflage(
        **scene.fields("camouflage", meter.doubts),
        **values,
        channels_read={
            metric: channels.as_rgb if metric in _OF_THE_SCENE else channels.luminance
            for metric in metrics
        },
    )


@dataclass
class _Meter:
    """Each metric as fields of `Camouflage`, and the forms of the scene that they share."""

    scene: Scene
    options: CamouflageOptions
    doubts: list[str] = field(default_factory=list)

    @property
    def target(self) -> Target:
        if self.scene.target is None:
            raise InputError(
                "only congestion and entropy need no target. Give a mask, polygon or prompt."
            )
        return self.scene.target

    @cached_property
    def white(self) -> np.float32:
        if (white := self.scene.image.white) != 1:
            self.doubts.append(f"its catches are not shares of white, so {white:.3g} stood for it")
        return np.float32(white)

    @cached_property
    def lab(self) -> Plane:
        image = self.scene.image
        return clutter_lab([image.plane(name) / self.white for name in image.channels.as_rgb])

    @cached_property
    def grey(self) -> NDArray[np.uint8]:
        return cv2.convertScaleAbs(encode_srgb(self.scene.image.luminance / self.white), alpha=255)

    def gabrat(self) -> Fields:
        found = gabrat(self.scene.image.luminance, self.target, self.options.gabor)
        if found.ratio is None:
            self.doubts.append("no GabRat: there is no edge near the outline")
        elif (blank := found.blank_px / found.outline_px) > _NOTABLY_BLANK:
            self.doubts.append(f"GabRat leaves out the {blank:.0%} of the outline that has no edge")
        if found.near_border:
            self.doubts.append("the target is so near the border that GabRat's filters pass it")
        return {"gabrat": found.ratio}

    def congestion(self) -> Fields:
        maps = congestion_maps(self.lab)
        named = maps._asdict() | {"feature": maps.overall}
        fields: Fields = {f"{name}_congestion": m.mean(dtype=float) for name, m in named.items()}
        if self.options.heatmaps:
            view, target = self.scene.view, self.scene.target
            # A flat scene's map varies only by rounding, which its own range would magnify.
            limits = 0, float(named["feature"].max())
            fields["heatmap"] = draw_heat(view, named["feature"], target=target, limits=limits)
        return fields | {"congestion_map": named["feature"]}

    def entropy(self) -> Fields:
        return {"subband_entropy": subband_entropy(self.lab)}

    def sift(self) -> Fields:
        found = sift_correspondences(self.grey, self.target, distance=self.options.sift_distance)
        if found.reduction > 1:
            self.doubts.append(f"SIFT features were found at 1/{found.reduction} of its size")
        return {
            "sift_correspondences": found.matched,
            "sift_target_features": found.in_target,
            "sift_background_features": found.in_background,
        }

    def hough(self) -> Fields:
        sides = hough_edges(self.grey, self.target)
        return {"hough_edges": sides.found, "hough_sides": sides.total}

    def granularity(self) -> Fields:
        bands = self.options.granularity_bands
        wavelengths = band_wavelengths_px(bands)
        target, background = (
            _pattern(band_energies(self.scene.image.luminance, region, bands), wavelengths)
            for region in (self.target, ~self.target)
        )
        return {
            "granularity": Granularity(
                wavelengths_px=wavelengths, target=target, background=background
            ),
            "pattern_difference": np.abs(np.subtract(target.energies, background.energies)).sum(),
        }


_MEASURES: dict[Metric, Callable[[_Meter], Fields]] = {
    metric: getattr(_Meter, metric) for metric in METRICS
}


def _pattern(energies: list[float], wavelengths: list[float]) -> Pattern:
    total = sum(energies)
    return Pattern(
        energies=energies,
        total_energy=total,
        peak_wavelength_px=wavelengths[np.argmax(energies)] if total else None,
        peak_share=max(energies) / total if total else None,
    )
