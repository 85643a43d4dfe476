"""From a job to its row and pictures, so that no photo's fault reaches another."""

import logging
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, Protocol

import numpy as np

from phenolens.concurrency import map_bounded
from phenolens.contract import Upload
from phenolens.errors import InputError, ModelError, PhenolensError
from phenolens.measurement import Measurement
from phenolens.options import Options
from phenolens.results import Provenance, points_of
from phenolens.uploads import read_upload
from phenolens_services.batch.jobs import Job
from phenolens_services.batch.output import OutputFolder, write_jpeg
from phenolens_services.batch.table import Row, failed_row, flagged, row_of
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.cones import write_cone_image
from phenolens_services.io.masks import encode_mask
from phenolens_services.io.overlay import Overlay
from phenolens_services.io.photos import Photo, Pixels
from phenolens_services.operations.corrected import NOTHING, Given
from phenolens_services.runtime.store import MAPPING_TASK

_log = logging.getLogger(__name__)

_OFF_SPECIMEN = 0.03  # of its length
_LONGEST_NAME = 248  # bytes: file systems allow 255, and a picture's name adds up to seven


@dataclass(frozen=True)
class Order:
    """What is the same for every photo of a run."""

    folder: OutputFolder
    options: Options
    provenance: Provenance


class Finished(NamedTuple):
    """A photo's row, and the state of its files before they were read."""

    job: Job
    stamp: str
    row: Row


class Instrument(Protocol):
    """What reads and measures one photo or pair."""

    def read(self, files: Sequence[Upload], options: Options, /) -> Photo: ...

    def examine(
        self, photo: Photo, files: Sequence[Upload], options: Options, given: Given, /
    ) -> Measurement: ...


def measure_in_threads(
    jobs: Iterable[Job], order: Order, instrument: Instrument, threads: int
) -> Generator[Finished]:
    """Run `measure_photo` on each job."""
    finish = partial(measure_photo, order=order, instrument=instrument)
    with ThreadPoolExecutor(threads) as pool:
        yield from map_bounded(pool, finish, jobs, 2 * threads)


def measure_photo(job: Job, order: Order, instrument: Instrument) -> Finished:
    """Measure a photo and write its pictures. Only a model's or the disk's fault is raised."""
    stamp = job.stamp()
    order.folder.remove_pictures(job.name)
    try:
        return Finished(job, stamp, _measure_job(job, order, instrument))
    except InputError as error:
        return fail_photo(job, order, str(error))
    except (PhenolensError, OSError):
        raise
    except Exception as error:
        _log.exception("Phenolens failed on %s", job.name)
        return fail_photo(
            job, order, f"Phenolens failed on this photo ({error!r}). Please report it."
        )


def fail_photo(job: Job, order: Order, message: str) -> Finished:
    """Give a photo a failed row, and no pictures."""
    order.folder.remove_pictures(job.name)
    return Finished(job, job.stamp(), failed_row(job.name, message))


def _measure_job(job: Job, order: Order, instrument: Instrument) -> Row:
    if job.fault:
        raise InputError(job.fault)
    if len(job.name.rpartition("/")[2].encode()) > _LONGEST_NAME:
        raise InputError("the name is too long for its mask to be saved. Shorten it.")
    folder, files = order.folder, [read_upload(path, name) for name, path in job.files.items()]
    photo = instrument.read(files, order.options)
    doubts = ["it has no UV partner"] if job.lacks_uv else []
    given, cells = NOTHING, dict[str, object]()
    if correction := job.revision and folder.corrections.get(job.revision):
        if correction.describes(photo):
            given = Given.of(correction, job.classes)
            cells = {"review": correction.review, "given": sorted(correction.parts)}
        elif correction.review:
            cells = {"review": "outdated"}
            doubts.append("the photo has changed since its review, so that was not used")
    result = instrument.examine(photo, files, order.options, given)
    if result.provenance != order.provenance:
        raise ModelError(
            f"{job.name} was measured with other models, engines or code than the rest of the "
            "run. Give every server or worker the same ones, then run again."
        )
    _write_pictures(folder, photo, result)
    cells |= {"pictures": len(folder.pictures(job.name)), "points_off": _points_off(result)}
    return reduce(flagged, doubts, row_of(result) | cells)


def _points_off(result: Measurement) -> list[str]:
    if not result.outline:
        return []
    reach = _OFF_SPECIMEN * result.outline.length_px + 1
    off = []
    for point, place in zip(result.landmarks, points_of(result.landmarks), strict=True):
        if point.x is not None:
            (left, top), (right, bottom) = np.add.outer((-reach, reach), place).clip(0).astype(int)
            if not result.mask[top : bottom + 1, left : right + 1].any():
                off.append(point.name)
    return off


def _write_pictures(folder: OutputFolder, photo: Photo, result: Measurement) -> None:
    write_atomically(folder.mask(photo.name), encode_mask(result.mask))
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
