"""Which files on a disk make up a cube."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from phenolens.errors import InputError

IMAGE_SUFFIXES = (".tif", ".tiff", ".png")
SELF_CONTAINED_SUFFIXES = (".mat", ".npz", ".npy", ".3d")
_ENVI_DATA_SUFFIXES = ("", ".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".cue", ".cube", ".bin")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# A wavelength, or else the last number.
_BAND = re.compile(rf"{_NUMBER.pattern}(?:[ _-]?nm|(?=\D*$))", re.IGNORECASE)


def band_sets(files: Iterable[Path]) -> list[list[Path]]:
    """Group the images whose names differ only in their numbers, the largest group first.

    A group in which a band's wavelength or number repeats holds several shots, and is divided.
    """
    families = defaultdict(list)
    for file in sorted(files):
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("."):
            families[_NUMBER.sub("0", file.stem)].append(file)
    sets = defaultdict(list)
    for pattern, family in families.items():
        repeats = len({tuple(_BAND.findall(file.stem)[:1]) for file in family}) < len(family)
        for file in family:
            sets[pattern, _BAND.sub("", file.stem, 1) if repeats else ""].append(file)
    return sorted(sets.values(), key=len, reverse=True)


def cube_files(path: str | os.PathLike[str]) -> list[Path]:
    """List the files of the cube at a path: an ENVI header or data file, or a folder of bands.

    In a folder, the bands are the largest of its `band_sets`.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if path.is_dir():
        if not (sets := band_sets(path.iterdir())):
            raise InputError(f"{path}: it holds no TIFF or PNG bands. Name the cube's file.")
        if len(sets) > 1 and len(sets[0]) == len(sets[1]):
            raise InputError(
                f"{path}: {sets[0][0].name} and {sets[1][0].name} are of different cubes. "
                "Give each cube's bands a folder."
            )
        return sets[0]
    if path.suffix.lower() in IMAGE_SUFFIXES + SELF_CONTAINED_SUFFIXES:
        return [path]
    if path.suffix.lower() == ".hdr":
        names = [path.stem + suffix for suffix in _ENVI_DATA_SUFFIXES]
    else:
        names = [f"{path.name}.hdr", f"{path.stem}.hdr"]
    beside = {file.name.lower(): file for file in path.parent.iterdir() if file.is_file()}
    return [path, *[beside[name.lower()] for name in names if name.lower() in beside][:1]]
