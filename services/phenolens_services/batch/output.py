"""The output folder: where each file goes, and the rules that keep other people's files safe."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from phenolens.errors import OutputError
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.photos import Pixels
from phenolens_services.io.photos.folders import OWN_FOLDER

TABLE = "measurements.csv"
REPORT = "report.html"
RUN = "run.json"
MASKS = "masks"
OVERLAYS = "overlays"
CONES = "cones"
COLOURS = "colours.csv"
MEANS = "means.csv"
EMBEDDINGS = "embeddings.csv"
_NAMES = (TABLE, REPORT, RUN, MASKS, OVERLAYS, CONES)

_RUNS_OF_EQUAL_PIXELS = (
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE),
)


@dataclass(frozen=True)
class OutputFolder:
    """A folder of results."""

    root: Path

    @property
    def journal(self) -> Path:
        return self.root / OWN_FOLDER / "journal.sqlite"

    def mask(self, name: str) -> Path:
        return self.root / MASKS / f"{name}.png"

    def overlay(self, name: str) -> Path:
        return self.root / OVERLAYS / f"{name}.jpg"

    def false_colour(self, name: str) -> Path:
        return self.root / OVERLAYS / f"{name}.uv.jpg"

    def cone_image(self, name: str) -> Path:
        return self.root / CONES / f"{name}.tif"

    def pictures(self, name: str) -> list[Path]:
        """List those of a photo's pictures that exist."""
        paths = self.mask(name), self.overlay(name), self.false_colour(name), self.cone_image(name)
        return [path for path in paths if os.path.lexists(path)]

    def remove_pictures(self, name: str) -> None:
        for path in self.pictures(name):
            path.unlink()

    def reserve(self, name: str, *, needed: bool) -> None:
        """Clear a file that only some runs write. Someone else's file of that name stays."""
        path, receipt = self.root / name, self.root / OWN_FOLDER / f"wrote-{name}"
        if receipt.exists():
            path.unlink(missing_ok=True)
            receipt.unlink()
        if needed and os.path.lexists(path):
            raise OutputError(
                f"{path}: Phenolens did not write this. Choose another output folder."
            )
        if needed:
            receipt.touch()

    @contextmanager
    def claimed(self, photos: Path) -> Iterator[None]:
        """Hold the folder for one run on `photos`, unless that could replace someone's files."""
        root, source = self.root.resolve(), photos.resolve()
        if source == root or any(source.is_relative_to(root / name) for name in _NAMES):
            raise OutputError(
                f"{self.root}: the photos are in there. Choose another output folder."
            )
        own = root / OWN_FOLDER
        # Photos may move, but results of photos that are still there must not be replaced.
        origin = own / "source"
        if origin.exists():
            earlier = Path(os.fsdecode(origin.read_bytes()))
            if earlier.exists() and not earlier.samefile(source):
                raise OutputError(
                    f"{self.root}: it holds the results of {earlier}. Choose another output folder."
                )
        else:
            if taken := [name for name in _NAMES if os.path.lexists(root / name)]:
                raise OutputError(
                    f"{self.root}: it holds {taken[0]}, which Phenolens did not write. "
                    "Choose another output folder."
                )
            if root.is_relative_to(source) and root.exists() and any(root.iterdir()):
                raise OutputError(
                    f"{self.root}: it is one of the folders of photos. Choose a new output folder."
                )
        own.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(own / "lock", blocking=False):
                write_atomically(origin, os.fsencode(source))
                yield
        except Timeout:
            raise OutputError(
                f"{self.root}: another run is writing there. Wait for it, or choose another folder."
            ) from None


def write_mask(path: Path, mask: NDArray[np.uint8]) -> None:
    """Write classes as PNG."""
    write_atomically(path, cv2.imencode(".png", mask, _RUNS_OF_EQUAL_PIXELS)[1].data)


def write_jpeg(path: Path, pixels: Pixels) -> None:
    """Write a picture that is only for looking at."""
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    write_atomically(path, cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].data)
