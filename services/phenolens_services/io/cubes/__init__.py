"""Hyperspectral cubes, read a strip at a time."""

from phenolens_services.io.cubes.files import File
from phenolens_services.io.cubes.model import Cube, Values
from phenolens_services.io.cubes.reading import open_cube

__all__ = ["Cube", "File", "Values", "open_cube"]
