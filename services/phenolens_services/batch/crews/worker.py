"""What runs on each worker of a Dask cluster."""

import os
import threading
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import distributed

from phenolens.errors import OutputError
from phenolens.options import Options
from phenolens.plan import Plan
from phenolens.results import Provenance
from phenolens_services.batch.jobs import Job
from phenolens_services.batch.work import Finished, Order, measure_photo
from phenolens_services.runtime.cpu import leave_cores_to_engines

if TYPE_CHECKING:
    from phenolens_services.batch.crews.local import LocalCrew

_LOADING = threading.Lock()


def plan(model_folders: tuple[Path, ...], options: Options) -> Plan:
    """Choose the engines, which every other worker will use too."""
    with closing(_local_crew(model_folders, None)) as crew:
        return crew.plan(options)


def measure(job: Job, order: Order, model_folders: tuple[Path, ...], mark: Path) -> Finished | None:
    """Measure a photo, or give None if this attempt has been made before by a worker that died.

    Dask sends a dead worker's tasks to another, and one photo could kill each in turn. `mark`
    exists while the photo is being measured, so it outlasts such a death.
    """
    with _LOADING:
        crew = _kept_crew(model_folders, order.provenance)
    try:
        mark.touch(exist_ok=False)
        finished = measure_photo(job, order, crew)
        mark.unlink()
    except FileExistsError:
        return None
    except OSError as error:
        raise OutputError(
            f"{order.folder.root}: the worker at {distributed.get_worker().address} cannot write "
            f"there ({error.strerror}). Every worker needs it at this path, with free space."
        ) from error
    return finished


def _local_crew(model_folders: tuple[Path, ...], like: Provenance | None) -> "LocalCrew":
    # The scheduler and the client import this module too, and need no operations.
    from phenolens_services.batch.crews.local import LocalCrew

    # Workers may share a machine, and each must keep to its part of it.
    os.environ.setdefault("PHENOLENS_CORES", str(distributed.get_worker().state.nthreads))
    leave_cores_to_engines()
    return LocalCrew(model_folders, like=like)


_kept_crew = lru_cache(maxsize=2)(_local_crew)
