"""The speed of colour distances, and how well a cone mapping carries over to real spectra."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, seconds
from phenolens.vision import VisualModel
from phenolens_services.colour.library import generated_spectra
from phenolens_services.colour.mapping_fit import (
    camera_responses,
    camera_weights,
    fit_to_camera,
    r_squared,
    relative_error,
)
from phenolens_services.colour.uv_criteria import meets_criteria, uv_bands
from phenolens_services.io.spectra import read_curves, read_illuminant, read_reflectance, upload_of
from phenolens_services.vision import acuity, noise
from phenolens_services.vision.observer import Observer

_CAMERA = "camera/nikon_d7000_nikkor105_300-700.csv"
_D65 = "camera/illuminant_d65_energy.csv"
_NATURAL = "camera/natural_spectra_percent.csv"
_PAVO = "reference/pavo/spectra_percent.csv"
_NOISY_REPEATS = 20


def measure(data: Path) -> Iterator[Figure]:
    """Time the visual model, and score the D7000's mapping on spectra that it never saw."""
    observer = Observer.of(VisualModel())
    catches = observer.catches(generated_spectra(1000, seed=1).values)

    def all_pairs() -> None:
        noise.chromatic_distances(catches[:, :-1], noise=observer.record.noise)
        noise.luminance_distance(catches[:, -1:], catches[:, -1], weber=0.1)

    yield Figure("distances among 1,000 spectra: seconds", seconds(all_pairs), at_most=0.1)

    camera = read_curves(upload_of(data / _CAMERA))
    light = read_illuminant(upload_of(data / _D65), "energy")
    mapping = fit_to_camera(camera, VisualModel(), illuminant=light)
    weights = camera_weights(camera, illuminant=light)
    random = np.random.default_rng(0)
    for file in (_NATURAL, _PAVO):
        real = read_reflectance(upload_of(data / file), "percent").spectra
        held_to_target = file == _NATURAL
        for spread in (0, 0.01):
            truth = np.tile(observer.catches(real.values), (_NOISY_REPEATS, 1))
            exact = meets_criteria(truth[:, 0], *np.tile(uv_bands(real.values), _NOISY_REPEATS))
            channels = np.tile(camera_responses(weights, real), (_NOISY_REPEATS, 1))
            channels *= random.normal(1, spread, channels.shape)
            estimate = mapping.catches(channels)
            label = f"mapping, {len(real.names)} real spectra, {spread:.0%} noise"
            yield Figure(
                f"{label}: error in relative catch",
                relative_error(estimate, truth),
                at_most=0.01 if held_to_target else None,
            )
            for name, r2 in zip(mapping.outputs, r_squared(estimate, truth), strict=True):
                yield Figure(
                    f"{label}: R² of {name}", r2, at_least=0.98 if held_to_target else None
                )
            agreement = np.mean(mapping.uv_coloured(channels) == exact)
            yield Figure(f"{label}: UV proxy's agreement", agreement)
        yield Figure(f"{len(real.names)} real spectra: share that are UV colours", exact.mean())

    image = random.random((1500, 2000, len(mapping.channels)), np.float32)
    yield Figure("3 MP: seconds to map to cones", seconds(partial(mapping.catches, image)))
    for cycles in (10, 1):
        blur = partial(acuity.blur, image, degrees_per_px=0.01, cycles_per_degree=cycles)
        yield Figure(f"3 MP at 100 px a degree: seconds to blur to {cycles} cycles", seconds(blur))
