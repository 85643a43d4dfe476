"""Finding the photos in a folder."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from phenolens.errors import InputError
from phenolens.uploads import printable
from phenolens_services.io.photos import raw

SUFFIXES = raw.SUFFIXES | {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp"}

OWN_FOLDER = ".phenolens"
"""Phenolens has written beside a folder of this name: the images in `_WRITTEN` are not photos."""

ORIGIN = f"{OWN_FOLDER}/source"
"""In a folder of results: the path of its photos."""

_WRITTEN = {"masks", "overlays", "cones", "model-labels", "reports", "work"}


@dataclass(frozen=True)
class PhotoListing:
    """The photos under a folder, and what was passed over."""

    photos: dict[str, Path]
    """By name: the path from the folder, with forward slashes. In sorted order."""
    ignored: Counter[str]
    """How many other files there are, by suffix. Hidden ones are not counted."""


def list_photos(root: Path) -> PhotoListing:
    """List a folder's photos at any depth, or the one photo that `root` is."""
    if root.is_file():
        return PhotoListing({printable(root.name): root}, Counter())
    photos: dict[str, Path] = {}
    ignored: Counter[str] = Counter()
    visited = {root.resolve()}
    locked: list[OSError] = []
    for parent, folders, files in os.walk(root, onerror=locked.append, followlinks=True):
        written = _WRITTEN if OWN_FOLDER in folders else set()
        # Real folders go first, so that a link to one of them is the one passed over.
        found = sorted((Path(parent, name) for name in folders), key=lambda f: (f.is_symlink(), f))
        folders.clear()
        for folder in found:
            skip = _is_hidden(folder.name) or folder.name in written
            if not skip and folder.resolve() not in visited:
                visited.add(folder.resolve())
                folders.append(folder.name)
        for path in (Path(parent, name) for name in files if not _is_hidden(name)):
            if path.suffix.lower() in SUFFIXES:
                photos[printable(path.relative_to(root).as_posix())] = path
            else:
                ignored[printable(path.suffix.lower()) or "no suffix"] += 1
    for error in locked:
        if (path := Path(error.filename)) == root:
            raise InputError(f"{root}: cannot list the folder ({error.strerror}). Check its path.")
        photos[printable(path.relative_to(root).as_posix())] = path  # to fail, visibly, when read
    return PhotoListing(dict(sorted(photos.items())), ignored)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in {
        "$RECYCLE.BIN",
        "@eaDir",
        "System Volume Information",
        "__MACOSX",
        "lost+found",
    }
