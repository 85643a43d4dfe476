"""Measuring photos several at a time, so that no photo's fault reaches another."""

import logging
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from phenolens.concurrency import map_bounded
from phenolens.errors import InputError, PhenolensError
from phenolens.measurement import Measurement
from phenolens.options import Options
from phenolens.results import points_of
from phenolens.uploads import read_upload
from phenolens_services.batch.jobs import Job
from phenolens_services.batch.output import OutputFolder, write_jpeg, write_mask
from phenolens_services.batch.table import Row, failed_row, flagged, row_of
from phenolens_services.io.cones import write_cone_image
from phenolens_services.io.overlay import Overlay
from phenolens_services.io.photos import Photo, Pixels
from phenolens_services.operations.measure import measure
from phenolens_services.operations.workbench import Workbench
from phenolens_services.runtime.cpu import usable_cores
from phenolens_services.runtime.store import MAPPING_TASK

_log = logging.getLogger(__name__)

_MOST_THREADS = 8
_LONGEST_NAME = 248  # bytes: file systems allow 255, and a picture's name adds up to seven


class Finished(NamedTuple):
    """A photo's row, and the state of its files before they were read."""

    stamp: str
    row: Row


def measure_photos(
    jobs: list[Job], folder: OutputFolder, workbench: Workbench, options: Options
) -> Generator[Finished]:
    """Measure each photo and write its pictures. Only a model's or the disk's fault is raised."""

    def finish(job: Job) -> Finished:
        name, stamp = job.name, job.stamp()
        folder.remove_pictures(name)
        try:
            return Finished(stamp, _measure_job(job, folder, workbench, options))
        except InputError as error:
            message = str(error)
        except (PhenolensError, OSError):
            raise
        except Exception as error:
            _log.exception("Phenolens failed on %s", name)
            message = f"Phenolens failed on this photo ({error!r}). Please report it."
        return Finished(stamp, failed_row(name, message))

    # More threads than cores, so that the engine never waits for a decoder.
    threads = min(usable_cores() + 1, _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        yield from map_bounded(pool, finish, jobs, 2 * threads)


def _measure_job(job: Job, folder: OutputFolder, workbench: Workbench, options: Options) -> Row:
    if job.fault:
        raise InputError(job.fault)
    if len(job.name.rpartition("/")[2].encode()) > _LONGEST_NAME:
        raise InputError("the name is too long for its mask to be saved. Shorten it.")
    visible, *uv = (read_upload(path, name) for name, path in job.files.items())
    photo = workbench.read(visible, options, *uv)
    result = measure(photo, options, workbench.loaded)
    _write_pictures(folder, photo, result)
    row = row_of(result) | {"pictures": len(folder.pictures(job.name))}
    return flagged(row, "it has no UV partner") if job.lacks_uv else row


def _write_pictures(folder: OutputFolder, photo: Photo, result: Measurement) -> None:
    write_mask(folder.mask(photo.name), result.mask)
    write_jpeg(folder.overlay(photo.name), _overlay(photo, result))
    if result.false_colour is not None:
        write_jpeg(folder.false_colour(photo.name), result.false_colour)
    if result.cone_image is not None:
        shrink = result.cone_image.shape[1] / photo.size[0]
        write_cone_image(
            folder.cone_image(photo.name),
            result.cone_image,
            next(model.names for model in result.provenance.models if model.task == MAPPING_TASK),
            px_per_mm=result.scale.px_per_mm * shrink if result.scale else None,
        )


def _overlay(photo: Photo, result: Measurement) -> Pixels:
    overlay = Overlay(photo.view, photo.size).outline(result.mask)
    if result.scale:
        overlay.ticks(np.array(result.scale.ticks))
    for standard in sorted(result.standards, key=lambda standard: bool(standard.fault)):
        text = f"{standard.reflectance_percent:g}%" if standard.photo == "visible" else ""
        overlay.ring((standard.x, standard.y), standard.radius_px, text, sound=not standard.fault)
    return overlay.mark(points_of(result.landmarks)).pixels
