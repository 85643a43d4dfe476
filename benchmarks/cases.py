"""Each operation on a small and a large input, as a command and as a call of the SDK."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.camouflage import peer_clutter
from benchmarks.colour import PERCENTS, large_pair, papers_recipe, unpack
from benchmarks.hsi import plain_numpy
from benchmarks.papers_networks import eager_networks
from benchmarks.sample_models import sample_models
from benchmarks.sets import large_jpegs, load_set
from phenolens import Client, HsiOptions, Options, Standards, TextureOptions
from phenolens.hsi import Chart, RecalibrationOptions
from phenolens_services.colour.library import generated_spectra
from phenolens_services.export.backbones import PatchFeatures
from phenolens_services.export.graphs import run_eagerly
from phenolens_services.export.pretrained import DINO_WEIGHTS, FEATURES
from tests.hsi import cubes

Call = Callable[[], object]

_SCENES = "photos/camo-cod10k-sample"


@dataclass(frozen=True)
class Case:
    """One operation on one input."""

    name: str
    call: Callable[[Client], object]
    command: tuple[object, ...]
    """Without its output folder. Empty if the operation has no command of its own."""
    decode: Call
    baseline: tuple[str, Callable[[], Call]] | None = None
    """What it is called, and how to prepare it."""


def all_cases(data: Path, folder: Path) -> Iterator[Case]:
    """Make the inputs in `folder`, and yield each case."""
    for make in (_photos, _pairs, _scenes, _spectra, _cubes, _charts):
        yield from make(data, folder)


def _photos(data: Path, _folder: Path) -> Iterator[Case]:
    masks, points, _ = sample_models()
    fish = list(load_set(data, "fish")[0].values())[7]
    unlabelled = Options(models=("pretrained",))
    for size, photo in {"0.5 MP": fish, "16 MP": large_jpegs(data)[7]}.items():
        decode = partial(cv2.imread, str(photo))
        papers = "the papers' networks", partial(_eagerly, decode)
        deeplab = "DeepLabv3+", partial(_eagerly, decode, pose=False)
        hourglass = "the hourglass", partial(_eagerly, decode, mask=False)
        calls = {
            "measure": (Client.measure, None, ("--model", masks, "--model", points), papers),
            "measure, no labels": (Client.measure, unlabelled, ("--method", "auto"), papers),
            "segment": (Client.segment, None, (), deeplab),
            "landmarks": (Client.landmarks, Options(heatmaps=True), (), hourglass),
            "embed": (Client.embed, None, (), ("DINOv2 alone", partial(_eager_features, decode))),
        }
        for name, (method, options, flags, baseline) in calls.items():
            call = partial(method, photo=photo, options=options)
            yield Case(
                f"{name}, {size}", call, flags and ("measure", photo, *flags), decode, baseline
            )


def _eagerly(decode: Callable[[], Any], **which: bool) -> Call:
    networks = eager_networks(**which)
    return lambda: networks(decode())


def _eager_features(decode: Callable[[], Any]) -> Call:
    network, size = PatchFeatures(DINO_WEIGHTS, FEATURES.input_size), FEATURES.input_size
    return lambda: run_eagerly(
        network, {"pictures": cv2.resize(decode(), size)[None]}, ["features"]
    )


def _pairs(_data: Path, folder: Path) -> Iterator[Case]:
    pair = large_pair(folder / "pair", seed=43)
    options = Options(ruler_tick_mm=1, standards=Standards(reflectance_percent=PERCENTS))
    study = options.model_dump_json(exclude_defaults=True).replace("{", '{"pairs": {},', 1)
    (config := folder / "study.yaml").write_text(study)
    models = [word for model in sample_models() for word in ("--model", model)]
    yield Case(
        "measure, 16 MP RAW pair",
        partial(Client.measure, photo=pair, options=options),
        ("measure", folder / "pair", "--config", config, *models),
        partial(unpack, pair),
        ("the paper's recipe", partial(papers_recipe, pair)),
    )


def _scenes(data: Path, folder: Path) -> Iterator[Case]:
    source = sorted((data / _SCENES / "images").iterdir())[5]
    mask = next((data / _SCENES / "masks").glob(f"{source.stem}.*"))
    for size, frame in {"0.3 MP": (640, 480), "3 MP": (2000, 1500)}.items():
        scene, target = folder / f"{size}.jpg", folder / f"{size} target.png"
        cv2.imwrite(scene, cv2.resize(cv2.imread(source), frame))
        cv2.imwrite(target, cv2.resize(cv2.imread(mask), frame, interpolation=cv2.INTER_NEAREST))
        decode, given = partial(cv2.imread, scene), {"scene": scene, "target": target}
        peer = "visual-clutter", partial(peer_clutter, scene)
        small = frame[0] < 1000 or None  # the peer takes minutes on the other
        for method, baseline in {Client.saliency: None, Client.camouflage: small and peer}.items():
            command = (method.__name__, scene, "--target", target)
            yield Case(f"{command[0]}, {size}", partial(method, **given), command, decode, baseline)
        call = partial(Client.texture, scene=scene, options=TextureOptions(at=(300, 200)))
        yield Case(f"texture, {size}", call, ("texture", scene, "--at", "300,200"), decode)


def _spectra(_data: Path, folder: Path) -> Iterator[Case]:
    for count in (10, 1000):
        table = cubes.save_spectra(folder / f"{count}.csv", generated_spectra(count, 5).values * 99)
        decode = partial(np.loadtxt, table, delimiter=",", skiprows=1)
        call = partial(Client.spectra, files=table)
        yield Case(f"spectra, {count:,}", call, ("spectra", table), decode)


def _cubes(_data: Path, folder: Path) -> Iterator[Case]:
    options = HsiOptions(eyes=["pollock"], scale=1)
    for side in (256, 1536):
        values, animal = cubes.scene(seed=5, side=side)
        header, target = cubes.save_envi(folder / f"{side}.hdr", values), folder / f"{side}.png"
        cv2.imwrite(target, animal.view(np.uint8) * 255)
        yield Case(
            f"hsi, {side} x {side} x 16",
            partial(Client.hsi, cube=header, options=options, target=target),
            ("hsi", header, "--target", target, "--eye", "pollock", "--scale", 1),
            partial(np.fromfile, header.with_suffix(".raw"), np.float32),
            ("float64 NumPy", partial(plain_numpy, values, cubes.BANDS_NM, animal, options)),
        )


def _charts(_data: Path, folder: Path) -> Iterator[Case]:
    spectra, random = cubes.chart_spectra(), np.random.default_rng(5)
    known = cubes.save_spectra(folder / "known.csv", spectra * 100)
    mixing = cubes.shifted(np.eye(16), random)
    picture = cubes.chart_picture(cubes.in_bands(spectra), mixing, 4000, random)
    for zoom in (1, 8):
        header = cubes.save_envi(
            folder / f"chart{zoom}.hdr", picture.repeat(zoom, 1).repeat(zoom, 2)
        )
        corners = np.multiply(cubes.CORNERS, zoom).tolist()
        options = RecalibrationOptions(charts=[Chart(corners=corners)])
        places = " ".join(f"{x},{y}" for x, y in corners)
        yield Case(
            f"recalibrate, {picture[0].size * zoom**2 / 1e6:.1g} MP",
            partial(Client.recalibrate, charts=[header], reference=known, options=options),
            ("recalibrate", header, "--reference", known, "--corners", places),
            partial(np.fromfile, header.with_suffix(".raw"), np.uint16),
        )
