"""The output folder: where each file goes, and the rules that keep other people's files safe."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout

from phenolens.errors import OutputError
from phenolens_services.io.atomic import DRAFTS, write_atomically
from phenolens_services.io.corrections import CORRECTIONS, Corrections
from phenolens_services.io.encoding import encode_jpeg
from phenolens_services.io.photos import Pixels
from phenolens_services.io.photos.folders import ORIGIN, OWN_FOLDER

TABLE = "measurements.csv"
REPORT = "report.html"
RUN = "run.json"
MASKS = "masks"
OVERLAYS = "overlays"
CONES = "cones"
COLOURS = "colours.csv"
MEANS = "means.csv"
EMBEDDINGS = "embeddings.csv"
_MASK, _OVERLAY, _FALSE_COLOUR, _CONE_IMAGE = _PICTURES = (
    MASKS + "/{}.png",
    OVERLAYS + "/{}.jpg",
    OVERLAYS + "/{}.uv.jpg",
    CONES + "/{}.tif",
)
_NAMES = (TABLE, REPORT, RUN, MASKS, OVERLAYS, CONES)


@dataclass(frozen=True)
class OutputFolder:
    """A folder of results."""

    root: Path

    @property
    def journal(self) -> Path:
        return self.root / OWN_FOLDER / "journal.sqlite"

    @property
    def scratch(self) -> Path:
        """For files that mean nothing once their run has ended."""
        return self.root / OWN_FOLDER / "scratch"

    @property
    def corrections(self) -> Corrections:
        return Corrections(self.root / CORRECTIONS)

    def origin(self) -> Path | None:
        """Give the photos that these are the results of, if any run has begun here."""
        path = self.root / ORIGIN
        return Path(os.fsdecode(path.read_bytes())) if path.exists() else None

    def mask(self, name: str) -> Path:
        return self.root / _MASK.format(name)

    def overlay(self, name: str) -> Path:
        return self.root / _OVERLAY.format(name)

    def false_colour(self, name: str) -> Path:
        return self.root / _FALSE_COLOUR.format(name)

    def cone_image(self, name: str) -> Path:
        return self.root / _CONE_IMAGE.format(name)

    def pictures(self, name: str) -> list[str]:
        """List those of a photo's pictures that exist, as text: a `Path` takes longer to make."""
        return list(filter(os.path.lexists, (f"{self.root}/{p.format(name)}" for p in _PICTURES)))

    def remove_pictures(self, name: str) -> None:
        for path in self.pictures(name):
            Path(path).unlink()

    def reserve(self, name: str, *, needed: bool) -> None:
        """Clear a file that only some runs write. Someone else's file of that name stays."""
        if self._receipt(name).exists():
            (self.root / name).unlink(missing_ok=True)
            self._receipt(name).unlink()
        if needed:
            self.claim(name)

    def claim(self, name: str) -> None:
        """Note that such a file is ours, unless someone else's is there."""
        if os.path.lexists(path := self.root / name) and not self._receipt(name).exists():
            raise OutputError(
                f"{path}: Phenolens did not write this. Choose another output folder."
            )
        self._receipt(name).touch()

    def _receipt(self, name: str) -> Path:
        return self.root / OWN_FOLDER / f"wrote-{name}"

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
        if earlier := self.origin():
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
                self._sweep()
                write_atomically(root / ORIGIN, os.fsencode(source))
                yield
        except Timeout:
            raise OutputError(
                f"{self.root}: another run or a review is using it. End that, or choose another "
                "folder."
            ) from None

    def _sweep(self) -> None:
        """Remove what a killed run was writing."""
        drafts = [self.root.glob(DRAFTS)]
        drafts += [
            (self.root / name).rglob(DRAFTS) for name in (MASKS, OVERLAYS, CONES, OWN_FOLDER)
        ]
        for draft in chain(*drafts):
            draft.unlink()


def write_jpeg(path: Path, pixels: Pixels) -> None:
    """Write a picture that is only for looking at."""
    write_atomically(path, encode_jpeg(pixels, 85))
