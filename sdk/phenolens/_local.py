"""Find the in-process backend without importing any service code."""

import os
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path

from phenolens.contract import Backend
from phenolens.errors import InputError

ModelFolders = Iterable[str | os.PathLike[str]]


def open_local_backend(url: str | None, models: ModelFolders) -> Backend | None:
    """Open the backend that the full package registers, or give None if a server is to be used."""
    folders = [Path(models)] if isinstance(models, str | os.PathLike) else list(map(Path, models))
    if url is not None:
        if folders:
            raise InputError("A server uses its own models: start it with --model.")
        return None
    for entry in entry_points(group="phenolens.backends", name="local"):
        return entry.load()(folders)
    raise InputError(
        "Only the Phenolens SDK is installed. Give the client a server's URL, "
        "or install the full package to run in this process."
    )
