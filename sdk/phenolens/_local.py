"""Find the in-process backend without importing any service code."""

from importlib.metadata import entry_points

from phenolens.contract import Backend
from phenolens.errors import InputError


def open_local_backend() -> Backend:
    """Open the backend that the full package registers."""
    for entry in entry_points(group="phenolens.backends", name="local"):
        return entry.load()()
    raise InputError(
        "Only the Phenolens SDK is installed. Give the client a server's URL, "
        "or install the full package to run in this process."
    )
