"""The program that exports the pretrained models into a cache."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import nn

from phenolens_services.export import backbones, pretrained
from phenolens_services.export.graphs import export_graph, run_eagerly
from phenolens_services.export.vgg import export_trunk
from phenolens_services.io.atomic import replacing
from phenolens_services.runtime.store import (
    GRAPH,
    TEXTURE_TASK,
    Manifest,
    Tensors,
    seal_model,
    stand_in_probe,
)


class Recipe(NamedTuple):
    """A pretrained network in torch, with a typical input."""

    manifest: Manifest
    module: nn.Module
    probe: Tensors
    outputs: tuple[str, ...]


def recipes() -> Iterator[Recipe]:
    """Load each pretrained network."""
    manifest = pretrained.FEATURES
    features = backbones.PatchFeatures(manifest.base_weights[0], manifest.input_size)
    yield Recipe(manifest, features, stand_in_probe(manifest), ("features",))

    manifest = pretrained.EVIDENCE
    evidence = backbones.LifeEvidence(manifest.base_weights[0])
    yield Recipe(manifest, evidence, stand_in_probe(manifest), ("evidence",))

    manifest = pretrained.SAM_ENCODER
    encoder = backbones.SamEncoder(manifest.base_weights[0], manifest.input_size)
    encoding = Recipe(manifest, encoder, stand_in_probe(manifest), ("fine", "middle", "coarse"))
    yield encoding

    manifest = pretrained.SAM_DECODER
    decoder = backbones.SamDecoder(manifest.base_weights[0], manifest.input_size)
    prompt = run_eagerly(encoder, encoding.probe, encoding.outputs) | {
        "points": np.array([(0.02, 0.02), (0.9, 0.98), (0.5, 0.5)], np.float32),
        "kinds": np.array([2, 3, 1], np.int32),
    }
    yield Recipe(manifest, decoder, prompt, ("masks", "iou"))


def _export_missing(cache: Path) -> None:
    for manifest, module, probe, outputs in recipes():
        if pretrained.cached(manifest, cache):
            continue
        free_axes = {name: {0: "prompt"} for name in probe if name in ("points", "kinds")}
        with replacing(pretrained.folder_of(manifest, cache)) as folder:
            folder.mkdir()
            export_graph(module, folder / GRAPH, probe=probe, outputs=outputs, free_axes=free_axes)
            seal_model(folder, manifest, probe)


def _export_texture(cache: Path) -> None:
    if not pretrained.cached(pretrained.TEXTURE, cache):
        export_trunk(pretrained.TEXTURE, pretrained.folder_of(pretrained.TEXTURE, cache))


if __name__ == "__main__":
    try:
        export = _export_texture if sys.argv[2] == TEXTURE_TASK else _export_missing
        export(Path(sys.argv[1]))
    except OSError as error:
        sys.exit(str(error).partition("\n")[0])
