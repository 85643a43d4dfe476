"""What `measure` would use with some options, known before any photo is read."""

from phenolens.results import Provenance, Record
from phenolens.vision import VisualRecord


class Machine(Record):
    """The device and the libraries that can affect a number."""

    system: str
    processor: str
    cores: int
    python: str
    libraries: dict[str, str]


class MappingInfo(Record):
    """What a cone mapping takes and gives."""

    channels: tuple[str, ...]
    visual_model: VisualRecord
    judges_uv: bool
    """Whether it gives the UV-colouration metrics."""


class Plan(Record):
    """The models behind each `Measurement`, and so the fields that it will have."""

    provenance: Provenance
    machine: Machine
    classes: tuple[str, ...]
    """Of the trained mask model, if one is used."""
    points: tuple[str, ...]
    embeds: bool
    mapping: MappingInfo | None
