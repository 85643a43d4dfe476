"""Who does a run's measuring: this machine, a server, or the workers of a cluster."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Protocol

from phenolens.options import Options
from phenolens.plan import Plan
from phenolens.results import Provenance
from phenolens_services.batch.jobs import Job
from phenolens_services.batch.work import Finished, Order


class Crew(Protocol):
    """Turns jobs into rows, and writes their pictures."""

    @property
    def place(self) -> str:
        """Where it works, for the record of the run."""

    @property
    def model_folders(self) -> tuple[Path, ...]: ...

    def plan(self, options: Options) -> Plan: ...

    def measure(self, jobs: Sequence[Job], order: Order) -> Generator[Finished]:
        """Yield each job exactly once, in any order."""

    def close(self) -> None: ...


def hire(
    model_folders: Sequence[Path],
    *,
    server: str | None = None,
    scheduler: str | None = None,
    like: Provenance | None = None,
) -> Crew:
    """Give the crew at an address, or else this machine. `like` is as for `Workbench`."""
    # Each is slow to import, and a run needs one.
    if server:
        from phenolens_services.batch.crews.server import ServerCrew

        return ServerCrew(server)
    if scheduler:
        from phenolens_services.batch.crews.cluster import ClusterCrew

        return ClusterCrew(scheduler, model_folders)
    from phenolens_services.batch.crews.local import LocalCrew

    return LocalCrew(model_folders, like=like)
