"""`run.json`: what a run did, and with what."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from phenolens.plan import Machine
from phenolens.results import Provenance
from phenolens.vision import VisualRecord
from phenolens_services.batch.study import Study


class RunRecord(BaseModel):
    """A run of `measure`."""

    format_version: int = 1
    photos: str
    model_folders: tuple[Path, ...] = ()
    started: datetime
    seconds: float | None = None
    """None until the run has finished."""
    found: int
    """Photos, counting a pair as one."""
    reused: int
    """How many photos already had a current result."""
    ignored: dict[str, int]
    statuses: dict[str, int] = {"ok": 0, "flagged": 0, "failed": 0}
    classes: tuple[str, ...] = ()
    """What the values of masks mean, from 1."""
    settings: Study
    provenance: Provenance
    visual_model: VisualRecord | None = None
    place: str = "local"
    """Or the address of the server or cluster that measured."""
    machine: Machine
    """The one there. Of a cluster's workers, the first."""
