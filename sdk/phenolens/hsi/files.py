"""Which files on a disk make up a cube."""

import os
import re
from collections import defaultdict
from pathlib import Path

from phenolens.errors import InputError

IMAGE_SUFFIXES = (".tif", ".tiff", ".png")
SELF_CONTAINED_SUFFIXES = (".mat", ".npz", ".npy", ".3d")
_ENVI_DATA_SUFFIXES = ("", ".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".cue", ".cube", ".bin")


def cube_files(path: str | os.PathLike[str]) -> list[Path]:
    """List the files of the cube at a path: an ENVI header or data file, or a folder of bands.

    In a folder, the bands are the largest set of images whose names differ only in their numbers.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if path.is_dir():
        families = defaultdict(list)
        for file in sorted(path.iterdir()):
            if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("."):
                families[re.sub(r"\d+(\.\d+)?", "0", file.stem)].append(file)
        if not families:
            raise InputError(f"{path}: it holds no TIFF or PNG bands. Name the cube's file.")
        return max(families.values(), key=len)
    if path.suffix.lower() in IMAGE_SUFFIXES + SELF_CONTAINED_SUFFIXES:
        return [path]
    if path.suffix.lower() == ".hdr":
        names = [path.stem + suffix for suffix in _ENVI_DATA_SUFFIXES]
    else:
        names = [f"{path.name}.hdr", f"{path.stem}.hdr"]
    beside = {file.name.lower(): file for file in path.parent.iterdir() if file.is_file()}
    return [path, *[beside[name.lower()] for name in names if name.lower() in beside][:1]]
