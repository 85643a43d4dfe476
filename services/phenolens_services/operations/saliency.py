"""The `saliency` operation."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from phenolens.errors import InputError
from phenolens.saliency import FEATURES, Saliency, SaliencyOptions, Weighting
from phenolens_services.io.faults import naming
from phenolens_services.io.heat import draw_heat
from phenolens_services.operations.scene import Bench, Scene, SceneFiles, read_scene
from phenolens_services.saliency.conspicuity import ALL_SCALES_SIDE, conspicuity_maps, scale_pairs
from phenolens_services.saliency.resampling import Field
from phenolens_services.saliency.salience import salience_grid, saliency_map, target_salience


def saliency(workbench: Bench, files: SceneFiles, options: SaliencyOptions) -> Saliency:
    """Map a scene's saliency and, if it has a target, say how much that stands out."""
    scene = read_scene(workbench, files, options)
    image, target, shape = scene.image, scene.target, (scene.info.height_px, scene.info.width_px)
    with naming(scene.photo.name):
        if (options.grid_steps or options.grid_weights) and target is None:
            raise InputError("a grid of weights needs a target. Give a mask, polygon or prompt.")
        find = image.channels.find
        chosen = [(find(first), find(second)) for first, second in options.opponents]
        opponents = chosen or list(combinations(image.channels.colour, 2))
        maps = conspicuity_maps(
            image.luminance,
            dict(zip(image.channels.names, image.planes, strict=True)),
            opponents,
            variant=options.variant,
            iterations=options.iterations,
        )
    weighted = saliency_map(maps, options.weights, shape)
    pictures = None
    if options.heatmaps:
        pictures = np.stack([draw_heat(scene.view, m, target=target) for m in (weighted, *maps)])
    return Saliency(
        **scene.fields(f"pike-2018-{options.variant}", _doubts(maps, weighted)),
        target_salience=None if target is None else target_salience(weighted, target),
        variant=options.variant,
        weights=options.weights,
        opponents=opponents,
        scales=scale_pairs(shape),
        grid=_grid(scene, maps, options),
        saliency_map=weighted,
        conspicuity_maps=maps,
        heatmaps=pictures,
    )


def _grid(scene: Scene, maps: Field, options: SaliencyOptions) -> tuple[Weighting, ...]:
    if scene.target is None or not (weightings := options.weightings):
        return ()
    values = salience_grid(maps, weightings, scene.target).tolist()
    return tuple(
        Weighting(**dict(zip(FEATURES, weights, strict=True)), target_salience=value)
        for weights, value in zip(weightings, values, strict=True)
    )


def _doubts(maps: Field, weighted: Field) -> Iterator[str]:
    if min(weighted.shape) < ALL_SCALES_SIDE:
        yield (
            f"with a side under {ALL_SCALES_SIDE} pixels, it has only "
            f"{len(scale_pairs(weighted.shape))} of the 6 centre-surround scales"
        )
    if not weighted.any():
        features = "the weighted features have" if maps.any() else "it has"
        yield f"{features} no contrast, so nothing is salient"
