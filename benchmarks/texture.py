"""Texture distance: `dense` against `patch` in speed and in rank, and memory on a large photo."""

import math
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.figures import Figure, seconds
from benchmarks.sets import large_jpegs
from phenolens import Client
from phenolens.texture import LAYERS, PATCH_PX, STRIDE_PX, TextureOptions
from phenolens_services.export.pretrained import TEXTURE
from phenolens_services.export.vgg import Trunk
from phenolens_services.runtime.cpu import leave_cores_to_engines
from phenolens_services.texture.grid import Grid
from phenolens_training.texture.evaluate import agreement
from phenolens_training.texture.params import SampleParams
from phenolens_training.texture.sample import sample_scenes
from tests.support import COMMAND, encode
from tests.texture.thesis import distances

_SCENES = "photos/camo-cod10k-sample"
_SIZE = (1152, 868)  # a megapixel
_BATCHES = (8, 32)


def measure(data: Path) -> Iterator[Figure]:
    """Measure each target."""
    yield from _memory(large_jpegs(data)[0])
    leave_cores_to_engines()
    yield from _speed(min((data / _SCENES / "images").iterdir()))
    yield from _agreement(data / _SCENES)


def _memory(photo: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        command = [*COMMAND, "texture", photo, "--at", "2400,1600", "-o", folder]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    yield Figure("texture: peak GB on a 16-megapixel photo", usage.ru_maxrss * 1024e-9, at_most=3)


def _speed(photo: Path) -> Iterator[Figure]:
    """Time the whole call of `dense`, against torch on sampled patches at its better batch size."""
    scene = cv2.resize(cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB), _SIZE)
    grid, trunk = Grid(_SIZE, PATCH_PX, STRIDE_PX), Trunk(TEXTURE.base_weights[0])
    corner, content = (500, 400), encode(scene)
    options = TextureOptions(at=grid.centre(corner))
    sparse = TextureOptions(at=options.at, estimator="patch", stride_px=150)
    with Client() as client:
        dense = seconds(lambda: client.texture(content, options), 3)
        found = client.texture(content, sparse).distance.ravel()

    reference = grid.cut(scene, corner)
    places = Grid(_SIZE, PATCH_PX, sparse.stride_px).corners().reshape(-1, 2)
    patches = np.stack([grid.cut(scene, place) for place in places])
    error = np.abs(found / distances(trunk, patches, reference).sum(axis=1) - 1).max()
    yield Figure("texture: patch against equation 2.1, worst relative error", error, at_most=1e-3)

    @torch.inference_mode()
    def eager(count: int) -> None:
        for layer in trunk(torch.from_numpy(patches[:count])):
            cells = layer.flatten(1, 2)
            grams = cells.mT @ cells
            (grams - grams[:1]).square().sum(dim=(1, 2))  # any reference costs the same

    each = min(seconds(lambda count=count: eager(count), 3) / count for count in _BATCHES)
    yield Figure("texture: dense on a megapixel, seconds", dense)
    ratio = each * math.prod(grid.shape) / dense
    yield Figure("texture: dense against batched eager patch, times faster", ratio, at_least=150)


def _agreement(folder: Path) -> Iterator[Figure]:
    samples = sample_scenes(SampleParams(photos=folder / "images", targets=folder / "masks"))
    scores = agreement(samples, np.ones((len(samples.files), len(LAYERS))))
    ranks = scores["rank_correlation"]
    yield Figure("texture: scenes in which a patch fits the animal", len(ranks), at_least=23)
    yield Figure("texture: median rank correlation with patch", np.median(ranks), at_least=0.95)
    yield Figure("texture: least rank correlation with patch", ranks.min())
    yield Figure("texture: median of dense over patch", np.median(scores["dense_over_patch"]))
