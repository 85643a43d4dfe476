"""`prepare`: match labels to photos, reduce the photos, and draw the labels on some of them."""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from phenolens.contract import Upload
from phenolens.errors import InputError
from phenolens.options import Options
from phenolens.uploads import read_upload
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.labels import Labels, PhotoLabels, read_labels
from phenolens_services.io.overlay import Overlay
from phenolens_services.io.photos import Pixels, list_photos
from phenolens_services.io.photos.pairs import pair_by_name
from phenolens_services.io.resizing import resize, scaled, size_of
from phenolens_services.operations.embed import require_crop
from phenolens_services.operations.workbench import Workbench
from phenolens_services.runtime.store import Model
from phenolens_training.dataset import Dataset, Example, evenly, layer_path
from phenolens_training.embedding.labels import read_label_table
from phenolens_training.layout import Layout
from phenolens_training.params import DataParams, ModelParams
from phenolens_training.sheets import TILES, write_sheet

_log = logging.getLogger(__name__)

_LONG_SIDE = 1024
_UNNAMED = (("1",), ("255",))  # the class of a black and white mask
_GROUP_COLUMNS = ("view", "group")


def run(layout: Layout, params: ModelParams) -> None:
    """Write the prepared dataset, `labels.jpg` and `labels.txt`."""
    data = params.data
    photos = list_photos(data.photos).photos
    partners = pair_by_name(photos, data.pairs).partners if data.pairs else {}
    labels = _read_labels(photos, data)
    notes = [*labels.notes, *(f"no photo for {name}" for name in labels.unmatched)]
    for note in notes:
        _log.warning(note)

    dataset = Dataset(
        task=data.task,
        names=labels.classes or labels.point_names,
        model_labelled=data.model_labelled,
        has_uv=data.pairs is not None,
    )
    with closing(Workbench(_mask_model(data))) as workbench:
        importer = _Importer(layout.prepared, data, workbench)
        for name, labelled in tqdm(labels.photos.items(), "Preparing", unit="photo", mininterval=2):
            try:
                files = [name, *filter(None, [partners.get(name)])]
                uploads = [read_upload(photos[file], file) for file in files]
                dataset.examples.append(importer.add(labelled, *uploads))
            except InputError as error:
                notes.append(f"left out {error}")
                _log.warning(notes[-1])
    if not dataset.examples:
        raise InputError(f"{data.photos}: no photo here has a usable label. Check both paths.")
    dataset.sha256 = importer.digest.hexdigest()
    dataset.save(layout.prepared)

    summary = f"{len(dataset.examples)} of {len(photos)} photos, with {', '.join(dataset.names)}"
    write_atomically(layout.report("labels.txt"), "\n".join([summary, *notes, ""]))
    write_sheet(layout.report("labels.jpg"), _overlays(dataset))
    _log.info("%s. Check the labels in %s", summary, layout.report("labels.jpg").resolve())


def _mask_model(data: DataParams) -> list[Path]:
    """Give the folder of the segmenter that crops, if one is named."""
    if not data.mask_model:
        return []
    name, version = data.mask_model.split("@")
    model = Model.open(Layout(name).model)
    if (model.manifest.task, model.version) != ("segmentation", version):
        raise InputError(
            f"data.mask_model: {data.mask_model} is not a segmenter of this project, which has "
            f"the {model.manifest.task} model {name}@{model.version}. Correct it."
        )
    return [model.folder]


def _read_labels(photos: dict[str, Path], data: DataParams) -> Labels:
    if data.task == "embedding":
        return read_label_table(data.labels, photos, data.label_columns, data.group_column)
    pose = data.task == "pose"
    options = data.label_options.model_copy(update={"kind": "points" if pose else "regions"})
    if data.model_labelled:
        options = options.model_copy(update={"background_value": 0})
    labels = read_labels(data.labels, photos, options)
    usable = {
        name: photo
        for name, photo in labels.photos.items()
        if (photo.points if pose else photo.draw) is not None
    }
    classes = ("specimen",) if labels.classes in _UNNAMED else labels.classes
    return replace(labels, photos=usable, classes=() if pose else classes)


class _Importer:
    def __init__(self, folder: Path, data: DataParams, workbench: Workbench) -> None:
        self._folder, self._data, self._workbench = folder, data, workbench
        self._options = Options(orientation=data.label_options.orientation)
        self._first_name_of: dict[str, str] = {}
        self._count = 0
        self.digest = hashlib.sha256()

    def add(self, labels: PhotoLabels, visible: Upload, uv: Upload | None = None) -> Example:
        self._count += 1
        name = visible.name
        if self._data.pairs and not uv:
            raise InputError(f"{name}: it has no single UV partner")
        photo = self._workbench.read(visible, self._options, uv)
        attributes = {column.lower(): value for column, value in labels.attributes.items()}
        example = Example(
            key=f"{self._count:06d}",
            name=name,
            size=photo.size,
            # A copy of a photo is the same specimen, whatever its name.
            specimen=self._first_name_of.setdefault(
                photo.sha256,
                _captured(self._data.specimen_pattern, name) or attributes.get("specimen") or name,
            ),
            groups={column: attributes[column] for column in _GROUP_COLUMNS if column in attributes}
            | {key: _captured(p, name) or "other" for key, p in self._data.group_patterns.items()},
        )
        reduced = scaled(photo.size, min(_LONG_SIDE / max(photo.size), 1))
        if self._data.task == "embedding":
            picture = require_crop(photo, self._options, self._workbench.loaded).pixels
            example.size, example.label = size_of(picture), attributes["label"]
        else:
            picture = resize(photo.view, reduced)
        self._save(example, "picture", picture)
        if photo.uv:
            self._save(example, "uv", resize(photo.uv.view, reduced))
        if self._data.task == "pose" and labels.points is not None:
            example.points = [
                None if np.isnan(x + y) else (x, y) for x, y in labels.points.tolist()
            ]
        elif (mask := labels.mask()) is not None:
            self._save(example, "mask", mask)
        self.digest.update(example.model_dump_json().encode())
        return example

    def _save(self, example: Example, layer: str, pixels: NDArray[np.uint8]) -> None:
        encoded = cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].data
        write_atomically(layer_path(self._folder, example.key, layer), encoded)
        self.digest.update(encoded)


def _captured(pattern: re.Pattern[str] | None, name: str) -> str | None:
    found = pattern.search(name) if pattern else None
    return found and found[min(found.re.groups, 1)]


def _overlays(dataset: Dataset) -> Iterator[tuple[str, Pixels]]:
    for example in evenly(dataset.examples, TILES):
        overlay = Overlay(dataset.picture(example)[..., :3], example.size).mark(
            example.point_array()
        )
        if dataset.task == "segmentation":
            overlay.outline(dataset.mask(example))
        yield f"{example.name}   {example.label}", overlay.pixels
