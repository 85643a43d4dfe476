"""Peak memory of `measure`, its decoders included, on 16-megapixel photos."""

import contextlib
import itertools
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.figures import Figure
from benchmarks.sets import large_jpegs
from tests.support import COMMAND


def measure(data: Path) -> Iterator[Figure]:
    """Compare a run of 50 photos with one of 500."""
    few, many = (_peak_gigabytes(large_jpegs(data), count) for count in (50, 500))
    yield Figure("50 photos: peak GB", few, at_most=3)
    yield Figure("500 photos: peak GB", many, at_most=3)
    yield Figure("500 photos: peak against 50", many / few, at_most=1.1)


def link_photos(sources: list[Path], count: int, folder: Path) -> Path:
    """Make a folder of `count` photos by repeating these."""
    folder.mkdir()
    for index, source in zip(range(count), itertools.cycle(sources)):
        (folder / f"{index}.jpg").symlink_to(source)
    return folder


def _peak_gigabytes(sources: list[Path], count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        photos = link_photos(sources, count, Path(folder, "photos"))
        command = [*COMMAND, "measure", photos, "-o", Path(folder, "out")]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        peak = 0
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.05)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return peak / 1e9
