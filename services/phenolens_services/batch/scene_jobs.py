"""The scenes in a folder, each with its mask."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from phenolens.errors import InputError
from phenolens.uploads import printable, read_upload
from phenolens_services.batch.jobs import plan_jobs
from phenolens_services.io.labels.entries import Entry
from phenolens_services.io.labels.matching import PhotoIndex, has_label_word
from phenolens_services.io.labels.notes import some_of
from phenolens_services.io.photos import list_photos
from phenolens_services.io.photos.pairs import PairNames
from phenolens_services.operations.scene import SceneFiles

_log = logging.getLogger(__name__)

_MORE_SCENES = (".npy",)
_MORE_MASKS = (".npy", ".bmp", ".gif")


@dataclass(frozen=True)
class SceneJob:
    """The files behind one row of a table."""

    name: str
    path: Path
    target: Path | None = None
    uv: Path | None = None
    fault: str | None = None
    """Why it cannot be measured."""

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.path, self.target, self.uv) if path]

    def read(self) -> SceneFiles:
        target, uv = (
            read_upload(p, printable(p.name)) if p else None for p in (self.target, self.uv)
        )
        return SceneFiles(read_upload(self.path, self.name), target, uv)


def list_scenes(root: Path, *, skip: Collection[Path] = ()) -> dict[str, Path]:
    """List a folder's photos and stacks by name, without the folders in it that are in `skip`."""
    inner = [folder.resolve() for folder in skip if root.resolve() in folder.resolve().parents]
    scenes = {
        name: path
        for name, path in _list(root, _MORE_SCENES).items()
        if not any(map(path.resolve().is_relative_to, inner))
    }
    if not scenes:
        raise InputError(f"{root}: there is no photo or stack here. Check the path.")
    return scenes


def plan_scenes(
    scenes: dict[str, Path], targets: Path | None, pairs: PairNames | Path | None = None
) -> list[SceneJob]:
    """Give each scene its UV partner, and its mask from a folder or the one mask for all.

    Masks are matched as labels are. Where they lie among the scenes, their names must say so.
    """
    masks = _list(targets, _MORE_MASKS) if targets and targets.is_dir() else None
    if masks is not None:
        among = {path.resolve() for path in scenes.values()}
        masks = {n: p for n, p in masks.items() if p.resolve() not in among or _is_mask_name(n)}
    taken = {path.resolve() for path in (masks or {}).values()}
    jobs = plan_jobs({n: p for n, p in scenes.items() if p.resolve() not in taken}, pairs)
    matched = _match(masks, {job.name: job.files[job.name] for job in jobs}) if masks else {}
    planned = []
    for job in jobs:
        path, *uv = job.files.values()
        found = matched.get(job.name, []) if masks is not None else [targets] if targets else []
        fault = job.fault
        if masks is not None and not found:
            fault = fault or f"{targets} has no mask for it. Give one the scene's name."
        elif len(found) > 1:
            fault = fault or f"it has several masks: {some_of(p.name for p in found)}. Keep one."
        planned.append(
            SceneJob(job.name, path, next(iter(found), None), next(iter(uv), None), fault)
        )
    return planned


def _list(root: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    files = list_photos(root).photos
    for path in root.rglob("*"):
        name = path.relative_to(root)
        if path.suffix.lower() in suffixes and not any(p.startswith(".") for p in name.parts):
            files[printable(name.as_posix())] = path
    return dict(sorted(files.items()))


def _is_mask_name(name: str) -> bool:
    path = PurePosixPath(name)
    return any(map(has_label_word, (*path.parent.parts, path.stem)))


def _match(masks: dict[str, Path], scenes: dict[str, Path]) -> dict[str, list[Path]]:
    matches = PhotoIndex(scenes).match(Entry(name, named_by_file=True) for name in masks)
    if len(scenes) > 1 and (spare := [name for name in masks if name not in matches]):
        _log.warning("There is no scene for the masks %s", some_of(spare))
    found: dict[str, list[Path]] = {}
    for mask, scene in matches.items():
        found.setdefault(scene, []).append(masks[mask])
    return found
