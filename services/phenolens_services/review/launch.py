"""Starting a review of a folder of results."""

import json
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import uvicorn
from pydantic import ValidationError

from phenolens.errors import InputError
from phenolens_services.batch.crews import hire
from phenolens_services.batch.crews.local import LocalCrew
from phenolens_services.batch.output import RUN, OutputFolder
from phenolens_services.batch.record import RunRecord
from phenolens_services.batch.runner import Progress, Run
from phenolens_services.operations.workbench import Workbench
from phenolens_services.review.app import create_app
from phenolens_services.review.editor import Editor
from phenolens_services.review.grid import Grid, read_facts
from phenolens_services.review.updater import Updater

_LOOPBACK = "127.0.0.1"


def review(
    out: Path,
    *,
    port: int,
    specimens: Path | None,
    server: str | None,
    scheduler: str | None,
    progress: Progress,
    ready: Callable[[str], None],
) -> None:
    """Bring the results up to date, call `ready` with the address, and serve until stopped."""
    photos, earlier = read_run(out)
    if earlier.place.startswith("server") and not server:
        # The address is not taken from the file, as the token would go to whoever wrote that.
        raise InputError(f"{out}: the {earlier.place} made these results. Name it with --server.")
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(port))
        crew = hire(
            earlier.model_folders, server=server, scheduler=scheduler, like=earlier.provenance
        )
        run = Run(photos, out, stack.enter_context(closing(crew)), earlier.settings)
        if run.record.provenance.models != earlier.provenance.models:
            raise InputError(
                f"{out}: the models or their engine have changed since these results. Run "
                "`phenolens measure` again first. Corrections are kept."
            )
        workbench = crew.workbench if isinstance(crew, LocalCrew) else Workbench()
        stack.callback(workbench.close)
        table = specimens or run.study.specimens
        paths = {name: job.files[name] for name, job in run.jobs.items()}
        facts = read_facts(table, paths) if table else {}
        if specimens and not facts:
            raise InputError(f"{specimens}: no row names one of these photos. Check its files.")
        stack.enter_context(run.opened()).complete(progress)
        updater = stack.enter_context(closing(Updater(run)))

        secret = secrets.token_urlsafe(16)
        grid = Grid(run.jobs, updater.card, facts)
        app = create_app(run.jobs, grid, Editor(run, updater, workbench), updater, secret)
        page = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
        ready(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{secret}/")
        with suppress(KeyboardInterrupt):
            page.run([listener])


def read_run(out: Path) -> tuple[Path, RunRecord]:
    """Give the photos that a folder holds the results of, and the record of that run."""
    if not (photos := OutputFolder(out).origin()):
        raise InputError(f"{out}: there are no results here. Run `phenolens measure` first.")
    if not photos.exists():
        raise InputError(
            f"{out}: its photos are no longer at {photos}. Run `phenolens measure` with their new "
            "path. Corrections are kept."
        )
    try:
        return photos, RunRecord.model_validate(json.loads((out / RUN).read_bytes()))
    except (OSError, ValueError, ValidationError) as error:
        raise InputError(f"{out / RUN}: cannot read it. Run `phenolens measure` again.") from error


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port} ({error}). Choose another.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
