"""A model is a folder: an ONNX graph, an input to try it on, and a manifest.

A cone mapping has its coefficients in place of the first two. A model's version is the hash of
its manifest, which holds the hash of every other file.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from phenolens.errors import ModelError, describe_faults
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.hashing import hash_file

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
GRAPH = "model.onnx"
GRAPH_FLOAT16 = "model.fp16.onnx"
PROBE = "probe.npz"
MAPPING = "mapping.json"
MAPPING_TASK = "cone-mapping"
TEXTURE_TASK = "texture"
EMBEDDING_TASK = "embedding"
FREE_SIDES = range(16, 2049)
"""The widths and heights that a texture model takes."""

Tensors = dict[str, NDArray[Any]]


class BaseWeights(BaseModel):
    """Pretrained weights on the Hugging Face hub."""

    model_config = ConfigDict(frozen=True)

    repository: str
    revision: str
    licence: str


class Training(BaseModel):
    """How a trained model came to be."""

    model_config = ConfigDict(frozen=True)

    phenolens: str
    data_sha256: str
    params_sha256: str
    params: dict[str, Any]
    metrics: dict[str, Any]
    export_error: float
    """The graph's relative error against torch."""
    float16_error: float | None
    """The float16 graph's against it. None if its output was not finite."""


class Manifest(BaseModel):
    """What a model is."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    name: str
    task: str
    input_size: tuple[int, int]
    """Width and height of the 8-bit sRGB picture that the graph takes, and normalises itself.
    A cone mapping takes single pixels. A texture model takes other sizes too."""
    channels: int = 3
    """6 if a UV photo follows the visible one. For a cone mapping, its camera channels."""
    names: tuple[str, ...] = ()
    """Of the classes, from 1, the points, the labels, or a cone mapping's outputs."""
    heatmap_sigma: float = 0
    """The width, in cells, of the peaks that a pose model learnt."""
    layer_weights: tuple[float, ...] = ()
    """Of a texture model: one for each of the layers in `names`."""
    mask_model: str | None = None
    """The trained segmenter, as `name@version`, that cropped what an embedding model learnt."""
    base_weights: tuple[BaseWeights, ...] = ()
    training: Training | None = None
    files: dict[str, str] = {}
    """The SHA-256 of each other file."""


@dataclass(frozen=True)
class Model:
    """A model folder whose files have been checked against its manifest."""

    folder: Path
    manifest: Manifest
    version: str

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open a model, refusing one that is damaged or from a later release."""
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{folder}: a later Phenolens made this model. Upgrade to use it.")
            manifest = Manifest.model_validate(fields)
            needed = (MAPPING,) if manifest.task == MAPPING_TASK else (GRAPH, PROBE)
            withheld = {PROBE} if manifest.training and not (folder / PROBE).exists() else set()
            for name in {*needed, *manifest.files} - withheld:
                if hash_file(folder / name) != manifest.files[name]:
                    raise ValueError(f"{name} has changed")
        except (OSError, ValueError, KeyError, TypeError) as error:
            fault = describe_faults(error.errors()) if isinstance(error, ValidationError) else error
            raise ModelError(
                f"{folder}: this is not a whole model ({fault}). Restore or export it again."
            ) from error
        canonical = json.dumps(fields, sort_keys=True).encode()
        return cls(folder, manifest, hashlib.sha256(canonical).hexdigest()[:16])

    @property
    def graph(self) -> Path:
        return self.folder / GRAPH

    @property
    def label(self) -> str:
        return f"{self.manifest.name}@{self.version}"

    def probe(self) -> Tensors:
        """Give a typical input, on which engines are compared.

        A trained model's is one of its photos, so it may be withheld when the model is shared.
        """
        if not (self.folder / PROBE).exists():
            return stand_in_probe(self.manifest)
        with np.load(self.folder / PROBE, allow_pickle=False) as archive:
            return dict(archive)


def stand_in_probe(manifest: Manifest) -> Tensors:
    """Give a public photo of an animal, at a model's size."""
    from skimage.data import cat

    picture = cv2.resize(cat(), manifest.input_size)
    return {"pictures": np.tile(picture, manifest.channels // 3)[None]}


def open_models(folder: Path) -> list[Model]:
    """Open a model, or every model of a training project."""
    if (folder / MANIFEST).exists():
        return [Model.open(folder)]
    found = [
        path.parent
        for pattern in ("*", "models/*")
        for path in folder.glob(f"{pattern}/{MANIFEST}")
    ]
    models = [Model.open(path) for path in sorted(found) if not path.name.startswith(".")]
    if not models:
        raise ModelError(f"{folder}: there is no model here. `phenolens train` makes one.")
    return models


def seal_model(folder: Path, manifest: Manifest, probe: Tensors) -> None:
    """Make a model of a folder that holds a graph."""
    np.savez_compressed(folder / PROBE, allow_pickle=False, **probe)
    files = {path.name: hash_file(path) for path in sorted(folder.iterdir())}
    sealed = manifest.model_copy(update={"files": files})
    write_atomically(folder / MANIFEST, sealed.model_dump_json(indent=2))
