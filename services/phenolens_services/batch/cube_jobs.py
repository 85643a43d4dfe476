"""The cubes in a folder, each with its mask."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from phenolens.errors import InputError
from phenolens.hsi import IMAGE_SUFFIXES, SELF_CONTAINED_SUFFIXES, band_sets, cube_files
from phenolens.uploads import printable
from phenolens_services.batch.scene_jobs import plan_scenes
from phenolens_services.io.cubes.stacks import is_one_band
from phenolens_services.io.cubes.wavelengths import in_names
from phenolens_services.io.labels.matching import has_label_word
from phenolens_services.io.photos.folders import OWN_FOLDER

MAPS_FOLDER = "hsi"


@dataclass(frozen=True)
class CubeJob:
    """The files behind a cube's rows."""

    name: str
    """Its path from the folder that was given."""
    path: Path
    """For bands, their folder; or if they share that, the start of their names in it."""
    files: tuple[Path, ...]
    target: Path | None = None
    fault: str | None = None
    """Why it cannot be measured."""


def plan_cubes(root: Path, targets: Path | None, *, skip: Collection[Path] = ()) -> list[CubeJob]:
    """List the cube that `root` is, or those under it, with masks matched as scenes' are.

    Args:
        root: A cube, or a folder of them at any depth.
        targets: One mask for all, or a folder of masks.
        skip: Files and inner folders that are something else, such as references.
    """
    if root.is_file():
        jobs = [CubeJob(printable(root.name), root, tuple(cube_files(root)))]
    else:
        skipped = {path.resolve() for path in (*skip, *filter(None, [targets]))}
        jobs = sorted(_walk(root, skipped), key=lambda job: job.name)
    if not jobs:
        raise InputError(f"{root}: there is no cube here. Check the path.")
    if not (targets and targets.is_dir()):
        return [replace(job, target=targets) for job in jobs]
    masks = {s.name: s for s in plan_scenes({_as_photo(j): j.files[0] for j in jobs}, targets)}
    return [
        replace(job, target=found.target, fault=found.fault)
        for job in jobs
        if (found := masks.get(_as_photo(job)))
    ]


def _walk(root: Path, skipped: set[Path]) -> Iterator[CubeJob]:
    def wanted(path: Path) -> bool:
        hidden = path.name.startswith((".", "__MACOSX"))
        return not (hidden or has_label_word(path.stem) or path.resolve() in skipped)

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot list it ({error.strerror}). Check permissions.")

    for parent, folders, names in os.walk(root, onerror=refuse):
        folder = Path(parent)
        if OWN_FOLDER in folders and MAPS_FOLDER in folders:
            folders.remove(MAPS_FOLDER)
        folders[:] = [name for name in folders if wanted(folder / name)]
        for path, files in _cubes_among([p for name in names if wanted(p := folder / name)]):
            name = path.relative_to(root).as_posix() if path != root else root.resolve().name
            yield CubeJob(printable(name), path, tuple(files))


def _cubes_among(files: list[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Yield the path that each cube in one folder goes by, and its files."""
    whole = [file for file in files if _is_whole(file)]
    yield from ((file, cube_files(file)) for file in whole)
    # Beside other cubes, numbered images are previews unless their names give wavelengths.
    sets = [
        bands
        for bands in band_sets(set(files) - set(whole))
        if len(bands) > 1 and (not whole or in_names([band.name for band in bands]))
    ]
    for bands in sets:
        start = os.path.commonprefix([band.name for band in bands])  # noqa: RUF071
        shot = start.rstrip("0123456789").rstrip("_-. ") or bands[0].stem
        yield bands[0].parent / (shot if whole or len(sets) > 1 else ""), bands


def _is_whole(file: Path) -> bool:
    if file.suffix.lower() not in IMAGE_SUFFIXES:
        return file.suffix.lower() in (".hdr", *SELF_CONTAINED_SUFFIXES)
    try:
        return not is_one_band(file)
    except InputError:
        return True  # so that a damaged file gets a failed row


def _as_photo(job: CubeJob) -> str:
    """Give the name of a photo that would take the same mask."""
    return f"{job.name.removesuffix(job.files[0].suffix)}.tif"
