"""A museum's 30,000 photos, and a second worker."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.memory import link_photos, watch
from benchmarks.review import grid
from benchmarks.sample_models import sample_models
from benchmarks.sets import load_set
from tests.support import chromium, dask_cluster, run, write_blobs

_FEW, _MANY = 3_000, 30_000
_CLUSTER_PHOTOS = 100


def measure(data: Path) -> Iterator[Figure]:
    """Measure each target."""
    with tempfile.TemporaryDirectory() as folder:
        yield from collection(Path(folder))
        yield from workers(data, Path(folder))


def collection(folder: Path) -> Iterator[Figure]:
    """Use the cheapest method, so that whatever grows with the collection shows."""
    sources, runs = sorted(write_blobs(folder / "sources", 20, 200).iterdir()), {}
    for count in (_FEW, _MANY):
        photos, out = link_photos(sources, count, folder / str(count)), folder / f"out-{count}"
        command = ("measure", photos, "-o", out, "--method", "threshold")
        runs[count] = watch(*command)
    few, many = runs.values()
    yield Figure("30,000 photos: seconds", many.seconds)
    each = many.seconds / few.seconds * _FEW / _MANY
    yield Figure("30,000 photos: time for each, against 3,000", each, at_most=1.15)
    yield Figure("30,000 photos: peak GB", many.gigabytes)
    yield Figure("30,000 photos: peak against 3,000", many.gigabytes / few.gigabytes, at_most=1.25)
    yield Figure("30,000 photos: seconds to rerun unchanged", watch(*command).seconds, at_most=15)
    with chromium() as browser:
        page, start = browser.new_page(), time.perf_counter()
        page.goto((out / "report.html").as_uri())
        took = time.perf_counter() - start
    yield Figure("30,000 photos: seconds to open the report", took, at_most=1)
    yield from grid(out)


def workers(data: Path, folder: Path) -> Iterator[Figure]:
    """Pin each worker to a core, which it shares with the scheduler and the command."""
    fish, seconds = list(load_set(data, "fish")[0].values()), {}
    first = link_photos(fish, 8, folder / "first")
    photos = link_photos(fish, _CLUSTER_PHOTOS, folder / "fish")
    for count in (1, 2):
        with dask_cluster(count, pinned=True) as address:
            for source in (first, photos):  # the first loads each worker's model
                out = folder / f"{source.name}-{count}"
                how = ("--model", sample_models()[0], "--scheduler", address, "--json")
                result = run("measure", source, "-o", out, *how)
                result.check_returncode()
        seconds[count] = json.loads(result.stdout)["seconds"]
    yield Figure("one worker: seconds a photo", seconds[1] / _CLUSTER_PHOTOS)
    yield Figure("two workers: times one", seconds[1] / seconds[2], at_least=1.8)
