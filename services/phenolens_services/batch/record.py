"""`run.json`: what a run did, and with what."""

from datetime import datetime

from pydantic import BaseModel, Field

from phenolens.options import Options
from phenolens.results import Provenance
from phenolens_services.runtime.machine import Machine, describe_machine


class RunRecord(BaseModel):
    """A run of `measure`."""

    format_version: int = 1
    photos: str
    started: datetime
    seconds: float | None = None
    """None until the run has finished."""
    found: int
    reused: int
    """How many photos already had a current result."""
    ignored: dict[str, int]
    statuses: dict[str, int] = {"ok": 0, "flagged": 0, "failed": 0}
    settings: Options
    provenance: Provenance
    machine: Machine = Field(default_factory=describe_machine)
