"""Calibrated colour from RAW pairs: accuracy on real spectra, and speed at 16 megapixels."""

import itertools
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import rawpy
from numpy.typing import NDArray

from benchmarks.figures import Figure, seconds
from benchmarks.papers_networks import eager_networks
from benchmarks.sample_models import sample_models
from benchmarks.speed import command_seconds
from phenolens import Client, Options, Pair, Standards
from phenolens.uploads import as_upload
from phenolens.vision import VisualModel
from phenolens_services.batch.crews.local import LocalCrew
from phenolens_services.batch.jobs import plan_jobs
from phenolens_services.batch.output import OutputFolder
from phenolens_services.batch.study import read_study
from phenolens_services.batch.work import Order
from phenolens_services.colour.mapping import save_mapping
from phenolens_services.colour.mapping_fit import (
    camera_responses,
    camera_weights,
    fit_to_camera,
    r_squared,
    relative_error,
)
from phenolens_services.io.photos import list_photos
from phenolens_services.io.spectra import read_curves, read_illuminant, read_reflectance
from phenolens_services.runtime.network import Network
from phenolens_services.vision.observer import Observer
from phenolens_training.sample import draw_scene, write_pairs
from phenolens_training.sample.dng import Exposure, photograph
from phenolens_training.sample.ultraviolet import photograph_pair
from tests.support import read_rows, run

_LIBRARIES = {
    "429 real spectra": "camera/natural_spectra_percent.csv",
    "pavo's 69 spectra": "reference/pavo/spectra_percent.csv",
}
PERCENTS = (2, 20, 40, 80, 99)
_PATCH, _COLUMNS, _MARGIN = 90, 33, 200
_LARGE = (4948, 3280)
_TIMED_PAIRS = 60


def measure(data: Path) -> Iterator[Figure]:
    """Measure accuracy, then speed."""
    with tempfile.TemporaryDirectory() as folder:
        yield from accuracy(data, Path(folder))
        yield from speed(Path(folder))


def accuracy(data: Path, folder: Path) -> Iterator[Figure]:
    """Photograph a board of real spectra with a D7000's curves, and read it back as a bird."""
    camera = read_curves(as_upload(data / "camera/nikon_d7000_nikkor105_300-700.csv"))
    light = read_illuminant(as_upload(data / "camera/illuminant_d65_energy.csv"), "energy")
    save_mapping(fit_to_camera(camera, VisualModel(), illuminant=light), folder / "d7000", "d7000")
    observer = Observer.of(VisualModel(von_kries=True))
    standards = Standards(reflectance_percent=PERCENTS)
    options = Options(method="threshold", standards=standards, cone_image=True)
    with Client(models=[folder / "d7000"]) as client:
        for title, file in _LIBRARIES.items():
            spectra = read_reflectance(as_upload(data / file)).spectra
            responses = camera_responses(camera_weights(camera, illuminant=light), spectra)
            order = [camera.names.index(name) for name in ("vR", "vG", "vB", "uR", "uB", "uB")]
            pair, corners = _board(responses[:, order])
            image = client.measure(pair, options).cone_image
            inner = [(corner + np.array([[20], [_PATCH - 20]])) // 2 for corner in corners]
            found = np.array([image[t:b, a:z].mean((0, 1)) for (a, t), (z, b) in inner])
            truth = observer.catches(spectra.values, spectra.wavelengths_nm, title) / observer.white
            bound = title.startswith("429") or None
            error = relative_error(found, truth)
            yield Figure(
                f"DNG pair, {title}: error in relative catch", error, at_most=bound and 0.01
            )
            for cone, r2 in zip("usml", r_squared(found, truth), strict=False):
                yield Figure(f"DNG pair, {title}: R² of {cone}", r2, at_least=bound and 0.98)


def _board(responses: NDArray[np.float64]) -> tuple[Pair, NDArray[np.intp]]:
    """Give photos of patches above the standards, and each patch's top left corner."""
    scene = np.full((2240, 3360, 6), 0.01, np.float32)
    cells = np.divmod(np.arange(len(responses)), _COLUMNS)
    corners = _MARGIN + _PATCH * np.column_stack(cells[::-1])
    for (left, top), response in zip(corners, responses, strict=True):
        scene[top : top + _PATCH, left : left + _PATCH] = response
    rows, columns = np.indices(scene.shape[:2], np.float32)
    for index, percent in enumerate(PERCENTS):
        reach = np.hypot(columns - 680 - 500 * index, rows - 1830)
        scene[reach < 200], scene[reach < 170] = 0.08, percent / 100
    scene *= (1.02 - 0.04 * (columns + rows) / sum(scene.shape[:2]))[..., None]  # uneven light
    exposures = (
        Exposure(gains=(0.33, 0.62, 0.45)),
        Exposure(gains=(0.25, 0.03, 0.1), shift_px=(11.3, -6.6), zoom=1.004, seed=1),
    )
    photos = (np.ascontiguousarray(half) for half in np.split(scene, 2, axis=2))
    return Pair(*map(photograph, photos, exposures)), corners


def speed(folder: Path) -> Iterator[Figure]:
    """Time a study of large generated pairs, with a mask and a pose model trained on the sample."""
    study = write_pairs(folder / "study", count=1)
    study.write_text(study.read_text().replace("specimens: specimens.csv", ""))
    models = sample_models()
    pairs = [large_pair(folder / "large", seed) for seed in (41, 42)]
    arguments = ["--config", study, *(word for model in models for word in ("--model", model))]

    one, many = _link(pairs, 1, folder / "one"), _link(pairs, _TIMED_PAIRS, folder / "many")
    run("measure", one, "-o", folder / "out", *arguments).check_returncode()
    (row,) = read_rows(folder / "out/measurements.csv")
    yield Figure("16 MP pair: cells measured", float(row["cells"] or 0), at_least=500)
    start_up = command_seconds(one, *arguments)
    each = (command_seconds(many, *arguments) - start_up) / (_TIMED_PAIRS - 1)
    yield Figure("16 MP pair, command: seconds for each further pair", each)
    recipe = seconds(papers_recipe(pairs[0]), repeats=3)
    yield Figure("16 MP pair: seconds by the paper's recipe", recipe)
    yield Figure("16 MP pair: times faster than the paper's recipe", recipe / each, at_least=10)

    unpacking = seconds(lambda: unpack(pairs[0]))
    yield Figure("16 MP pair: seconds to unpack", unpacking)
    outside = _seconds_outside_networks(one, folder / "alone", models, study)
    yield Figure(
        "16 MP pair alone: times unpacking, outside the networks", outside / unpacking, at_most=4
    )


def unpack(pair: Pair) -> None:
    """Read both files' sensor data, and do no more."""
    for path in pair:
        with rawpy.imread(str(path)) as file:
            file.unpack()


def large_pair(folder: Path, seed: int) -> Pair:
    """Render a generated scene at 16 megapixels."""
    scene = draw_scene(seed)
    scene = replace(
        scene,
        surfaces=cv2.resize(scene.surfaces, _LARGE),
        mask=cv2.resize(scene.mask, _LARGE, interpolation=cv2.INTER_NEAREST),
        points=scene.points * _LARGE / scene.mask.shape[::-1],
    )
    pair = photograph_pair(scene, seed, uv_patch=True)
    folder.mkdir(exist_ok=True)
    paths = Pair(folder / f"{seed}_Vis_1.dng", folder / f"{seed}_UV_1.dng")
    paths.visible.write_bytes(pair.visible)
    paths.uv.write_bytes(pair.uv)
    return paths


def _link(pairs: list[Pair], count: int, folder: Path) -> Path:
    folder.mkdir()
    for index, pair in zip(range(count), itertools.cycle(pairs)):
        for light, source in zip(("Vis", "UV"), pair, strict=True):
            (folder / f"{index}_{light}_1.dng").symlink_to(source)
    return folder


def papers_recipe(pair: Pair) -> Callable[[], None]:
    """Demosaic, normalise and map at full size, with 16 terms where the paper has 176."""
    networks = eager_networks()
    products = list(itertools.combinations(range(5), 2))
    weights = np.ones((6 + len(products), 4), np.float32)

    def recipe() -> None:
        photos = []
        for path in pair:
            with rawpy.imread(str(path)) as file:
                photos.append(file.postprocess(gamma=(1, 1), no_auto_bright=True, output_bps=16))
        networks(cv2.convertScaleAbs(photos[0], alpha=1 / 257))
        for visible, uv in zip(*(np.array_split(photo, 200) for photo in photos), strict=True):
            planes = [*np.moveaxis(visible, 2, 0), uv[..., 0], uv[..., 2]]
            light = [plane.ravel() * np.float32(2e-5) + np.float32(0.01) for plane in planes]
            terms = [np.ones_like(light[0]), *light, *(light[a] * light[b] for a, b in products)]
            _ = weights.T @ np.array(terms)

    return recipe


def _seconds_outside_networks(
    photos: Path, out: Path, models: Sequence[Path], study: Path
) -> float:
    """Time one pair from its files to its row and pictures, less its networks' time."""
    options, call, spent = read_study(study, {}), Network.__call__, []
    jobs = plan_jobs(list_photos(photos).photos, options.pairs)

    def timed(network: Network, **inputs: NDArray[np.uint8]) -> object:
        start = time.perf_counter()
        outputs = call(network, **inputs)
        spent.append(time.perf_counter() - start)
        return outputs

    with closing(LocalCrew(models)) as crew, patch.object(Network, "__call__", timed):
        order = Order(OutputFolder(out), options.options, crew.plan(options.options).provenance)
        whole = seconds(lambda: list(crew.measure(jobs, order)), 9)
    return whole - float(np.median(np.reshape(spent, (-1, 2)).sum(axis=1)))
