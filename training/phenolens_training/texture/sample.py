"""`sample`: measure each scene at some positions with both estimators, layer by layer."""

import logging
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.texture import TextureOptions
from phenolens_services.batch.scene_jobs import list_scenes, plan_scenes
from phenolens_services.io.atomic import replacing
from phenolens_services.io.faults import naming
from phenolens_services.io.photos import Pixels
from phenolens_services.operations.scene import read_scene
from phenolens_services.operations.texture import Plan
from phenolens_services.operations.workbench import Workbench
from phenolens_services.runtime.cpu import leave_cores_to_engines
from phenolens_services.texture.distance import dense_terms, patch_terms
from phenolens_training.texture.params import SampleParams, TextureLayout, TextureParams

_log = logging.getLogger(__name__)


class Samples(NamedTuple):
    """The unweighted terms of equation 2.1, as scenes x layers x positions."""

    dense: NDArray[np.float32]
    patch: NDArray[np.float32]
    files: NDArray[np.str_]
    digests: NDArray[np.str_]
    """The SHA-256 of each scene's photo, then of its mask."""
    references: Pixels
    skipped: NDArray[np.str_]
    """Rows of a file that could not be used, and the reason."""

    @classmethod
    def open(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as archive:
            return cls(**archive)


def run(layout: TextureLayout, params: TextureParams) -> None:
    """Write the samples."""
    leave_cores_to_engines()
    samples = sample_scenes(params.sample, [layout.trunk])
    with replacing(layout.samples) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **samples._asdict())


def sample_scenes(params: SampleParams, models: Iterable[Path] = ()) -> Samples:
    """Sample every scene in which a patch fits the target, at places seeded by its content."""
    if not params.targets.is_dir():
        raise InputError(f"{params.targets}: this is not a folder. Give one with the masks.")
    options = TextureOptions(patch_px=params.patch_px)
    rows, skipped = [], []
    with closing(Workbench(list(models))) as workbench:
        for job in plan_scenes(list_scenes(params.photos, skip=[params.targets]), params.targets):
            try:
                if job.fault:
                    raise InputError(f"{job.name}: {job.fault}")
                files = job.read()
                scene = read_scene(workbench, files, options)
                with naming(job.name):
                    plan = Plan.of(scene, options)
            except InputError as error:
                _log.warning("Skipped %s", error)
                skipped.append((job.name, str(error)))
                continue
            _log.info("Sampling %s", job.name)
            trunk, grid = workbench.loaded.texture(options), plan.grid
            corners = grid.corners().reshape(-1, 2)
            random = np.random.default_rng([params.seed, int(scene.photo.sha256, 16)])
            chosen = random.choice(len(corners), params.positions, len(corners) < params.positions)
            reference = grid.cut(scene.view, plan.patches[0]).copy()
            dense = dense_terms(trunk, scene.view, [reference], grid)[0]
            patch = patch_terms(trunk.exact, scene.view, [reference], grid, corners[chosen])[0]
            digests = [file.sha256 for file in files if file]
            rows.append(
                (dense.reshape(len(dense), -1)[:, chosen], patch, job.name, digests, reference)
            )
    if not rows:
        raise InputError(f"{params.photos}: no scene could be used. The first, {skipped[0][1]}")
    return Samples._make([*map(np.array, zip(*rows, strict=True)), np.array(skipped, np.str_)])
