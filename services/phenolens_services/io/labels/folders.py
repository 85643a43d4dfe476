"""Telling the labels in a folder from the photos and other files beside them."""

from collections.abc import Mapping
from pathlib import Path

from phenolens.errors import InputError
from phenolens_services.io.labels.entries import Contents, Entry
from phenolens_services.io.labels.files import read_file
from phenolens_services.io.labels.matching import PhotoIndex, has_label_word
from phenolens_services.io.labels.model import Kind

_IMAGES = {".png", ".tif", ".tiff", ".bmp", ".gif", ".jpg", ".jpeg", ".webp"}
_DOCUMENTS = {".json", ".xml", ".roi", ".zip", ".txt", ".csv", ".tsv", ".tps"}


def read_folder(folder: Path, photos: Mapping[str, Path], kind: Kind | None) -> Contents:
    """Read a folder's label files, or its mask images if no label file is named after a photo."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    )
    documents = [path for path in files if path.suffix.lower() in _DOCUMENTS]
    index = PhotoIndex(photos)
    per_photo = {path for path in documents if index.candidates(str(path), named_by_file=True)[1]}
    if not per_photo and kind != "points" and (masks := _masks(folder, files, photos)):
        return Contents([Entry(str(path), named_by_file=True, mask_image=path) for path in masks])

    contents, faults = Contents([]), []
    for path in documents:
        try:
            found = read_file(path, kind)
        except InputError as error:
            if path in per_photo:
                raise
            faults.append(error)
        else:
            contents.entries += found.entries
            contents.classes += found.classes
    if faults and not contents.entries:
        raise faults[0]
    if not contents.entries:
        raise InputError(
            f"{folder}: the folder holds no {kind or 'labels'}. Choose a label file, or a folder "
            "of mask images or of label files."
        )
    contents.notes = [f"A file was passed over. {fault}" for fault in faults]
    return contents


def _masks(folder: Path, files: list[Path], photos: Mapping[str, Path]) -> list[Path]:
    """Give the images, or, where the photos are among them, those whose path says mask."""
    images = [path for path in files if path.suffix.lower() in _IMAGES]
    if not all(
        photo.parent.resolve().is_relative_to(folder.resolve()) for photo in photos.values()
    ):
        return images
    resolved = {photo.resolve() for photo in photos.values()}
    return [
        path
        for path in images
        if path.resolve() not in resolved
        or any(map(has_label_word, path.relative_to(folder).with_suffix("").parts))
    ]
