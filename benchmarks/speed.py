"""Speed with no labels, through each interface, beside decoding and eager torch."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2

from benchmarks.figures import Figure, seconds
from benchmarks.sets import BIRDS, large_jpegs, load_set
from phenolens import Client
from phenolens.results import ModelInfo
from phenolens_services.export.graphs import run_eagerly
from phenolens_services.export.hub import recipes
from phenolens_services.export.pretrained import fetch_pretrained
from phenolens_services.runtime.network import Network
from phenolens_services.settings import Settings
from tests.support import run, serving


def measure(data: Path) -> Iterator[Figure]:
    """Time the command, the clients and the engine."""
    yield Figure("--help: seconds", seconds(partial(run, "--help")), at_most=0.3)
    large, small = large_jpegs(data), list(load_set(data, "fish")[0].values())[:18]
    decoding = seconds(partial(cv2.imread, str(large[0])))
    yield Figure("16 MP: seconds to decode in full", decoding)

    with Client() as local, serving() as url, Client(url) as remote:
        for interface, client in {"in process": local, "HTTP": remote}.items():
            client.measure(small[0])
            each = _seconds_each(client, large)
            yield Figure(f"16 MP, one at a time, {interface}: seconds", each, at_most=1)
            yield Figure(f"16 MP, one at a time, {interface}: times decoding", each / decoding)
            yield Figure(
                f"0.5 MP, one at a time, {interface}: seconds", _seconds_each(client, small)
            )
    each = command_seconds(data / BIRDS) / len(large)
    yield Figure("16 MP, command, start-up included: seconds a photo", each, at_most=1)
    yield from _engine_figures()


def command_seconds(photos: Path, *arguments: object) -> float:
    """Time one whole run of `phenolens measure`."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        run("measure", photos, "-o", out, *arguments).check_returncode()
        return time.perf_counter() - start


def _seconds_each(client: Client, photos: list[Path]) -> float:
    start = time.perf_counter()
    for photo in photos:
        client.measure(photo)
    return (time.perf_counter() - start) / len(photos)


def _engine_figures() -> Iterator[Figure]:
    settings = Settings()
    totals = dict.fromkeys(("auto", "onnxruntime", "torch"), 0.0)
    calls_a_photo = (2, 1, 1, 3)
    reduced = False
    for model, recipe, calls in zip(
        fetch_pretrained(settings.cache), recipes(), calls_a_photo, strict=True
    ):
        eager = partial(run_eagerly, recipe.module, recipe.probe, recipe.outputs)
        totals["torch"] += calls * seconds(eager)
        timed: dict[ModelInfo, float] = {}  # an engine against itself would measure only noise
        for engine in ("auto", "onnxruntime"):
            network = Network(model, Settings(engine=engine))
            if network.info not in timed:
                timed[network.info] = seconds(partial(network, **recipe.probe))
            totals[engine] += calls * timed[network.info]
            reduced |= network.info.precision == "bfloat16"
    yield Figure("networks for one photo: seconds", totals["auto"])
    speed_up = totals["torch"] / totals["auto"]
    yield Figure(
        "networks: times faster than eager torch", speed_up, at_least=3 if reduced else None
    )
    speed_up = totals["onnxruntime"] / totals["auto"]
    yield Figure("networks: times faster than onnxruntime", speed_up, at_least=1)
