"""Measuring on this machine."""

from collections.abc import Generator, Iterable, Sequence
from pathlib import Path

from phenolens.contract import Upload
from phenolens.measurement import Measurement
from phenolens.options import Options
from phenolens.plan import Plan
from phenolens.results import Provenance
from phenolens_services.batch.jobs import Job
from phenolens_services.batch.work import Finished, Order, measure_in_threads
from phenolens_services.io.photos import Photo
from phenolens_services.operations.corrected import Given
from phenolens_services.operations.measure import measure
from phenolens_services.operations.plan import plan
from phenolens_services.operations.workbench import Workbench
from phenolens_services.runtime.cpu import usable_cores

_MOST_THREADS = 8


class LocalCrew:
    """A `Crew`, and the `Instrument` that it uses."""

    place = "local"

    def __init__(
        self, model_folders: Iterable[Path] = (), *, like: Provenance | None = None
    ) -> None:
        self.workbench = Workbench(model_folders, like=like)
        self.model_folders = self.workbench.model_folders

    def plan(self, options: Options) -> Plan:
        self.workbench.loaded.refuse_idle(options)
        return plan(options, self.workbench.loaded)

    def measure(self, jobs: Sequence[Job], order: Order) -> Generator[Finished]:
        # More threads than cores, so that the engine never waits for a decoder.
        return measure_in_threads(jobs, order, self, min(usable_cores() + 1, _MOST_THREADS))

    def read(self, files: Sequence[Upload], options: Options) -> Photo:
        return self.workbench.read(files[0], options, *files[1:])

    def examine(
        self, photo: Photo, _files: Sequence[Upload], options: Options, given: Given
    ) -> Measurement:
        return measure(photo, options, self.workbench.loaded, given)

    def close(self) -> None:
        self.workbench.close()
