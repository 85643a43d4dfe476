"""Measuring photos several at a time, so that no photo's fault reaches another."""

import logging
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from phenolens.concurrency import map_bounded
from phenolens.errors import InputError, PhenolensError
from phenolens.options import Options
from phenolens.results import points_of
from phenolens.uploads import read_upload
from phenolens_services.batch.journal import stamp_of
from phenolens_services.batch.output import OutputFolder
from phenolens_services.batch.table import Row, failed_row, row_of
from phenolens_services.io.overlay import Overlay
from phenolens_services.operations.measure import measure
from phenolens_services.operations.workbench import Workbench
from phenolens_services.runtime.cpu import usable_cores

_log = logging.getLogger(__name__)

_MOST_THREADS = 8
_LONGEST_NAME = 251  # bytes: file systems allow 255, and a mask's name adds four


class Finished(NamedTuple):
    """A photo's row, and the state of its file before it was read."""

    stamp: str
    row: Row


def measure_photos(
    photos: dict[str, Path], folder: OutputFolder, workbench: Workbench, options: Options
) -> Generator[Finished]:
    """Measure each photo and write its pictures. Only a model's or the disk's fault is raised."""

    def finish(name: str) -> Finished:
        stamp = stamp_of(photos[name])
        try:
            return Finished(stamp, _measure_photo(name, photos[name], folder, workbench, options))
        except InputError as error:
            message = str(error)
        except (PhenolensError, OSError):
            raise
        except Exception as error:
            _log.exception("Phenolens failed on %s", name)
            message = f"Phenolens failed on this photo ({error!r}). Please report it."
        folder.remove_pictures(name)
        return Finished(stamp, failed_row(name, message))

    # More threads than cores, so that the engine never waits for a decoder.
    threads = min(usable_cores() + 1, _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        yield from map_bounded(pool, finish, photos, 2 * threads)


def _measure_photo(
    name: str, path: Path, folder: OutputFolder, workbench: Workbench, options: Options
) -> Row:
    if len(name.rpartition("/")[2].encode()) > _LONGEST_NAME:
        raise InputError("the name is too long for its mask to be saved. Shorten it.")
    photo = workbench.read(read_upload(path, name), options)
    result = measure(photo, options, workbench.loaded)
    overlay = Overlay(photo.view, photo.size).outline(result.mask)
    folder.write_pictures(name, result.mask, overlay.mark(points_of(result.landmarks)).pixels)
    return row_of(result)
