"""Peak memory of `measure`, its decoders included, on 16-megapixel photos."""

import contextlib
import itertools
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.figures import Figure
from benchmarks.sets import large_jpegs
from tests.support import COMMAND


class Cost(NamedTuple):
    """Of a command, with the processes that it starts."""

    seconds: float
    gigabytes: float


def measure(data: Path) -> Iterator[Figure]:
    """Compare a run of 50 photos with one of 500."""
    with tempfile.TemporaryDirectory() as folder:
        few, many = (_peak(large_jpegs(data), count, Path(folder)) for count in (50, 500))
    yield Figure("50 photos: peak GB", few, at_most=3)
    yield Figure("500 photos: peak GB", many, at_most=3)
    yield Figure("500 photos: peak against 50", many / few, at_most=1.1)


def link_photos(sources: list[Path], count: int, folder: Path) -> Path:
    """Make a folder of `count` photos by repeating these."""
    folder.mkdir()
    for index, source in zip(range(count), itertools.cycle(sources)):
        (folder / f"{index}.jpg").symlink_to(source)
    return folder


def watch(*arguments: object) -> Cost:
    """Run `phenolens`."""
    command, start, peak = [*COMMAND, *map(str, arguments)], time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, family_bytes(process))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, peak / 1e9)


def family_bytes(process: psutil.Process) -> int:
    """Give the resident memory of a process and its descendants, or 0 if one has just ended."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    return 0


def _peak(sources: list[Path], count: int, folder: Path) -> float:
    photos = link_photos(sources, count, folder / str(count))
    return watch("measure", photos, "-o", folder / f"out-{count}").gigabytes
