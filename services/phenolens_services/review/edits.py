"""What the page can ask to change. Places are pixels of the upright photo."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, StringConstraints

from phenolens.options import Setting

Coordinate = Annotated[float, Field(ge=-1e5, le=1e5)]
Place = tuple[Coordinate, Coordinate]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^\P{C}+$")
]


class Click(Setting):
    """Add the region at a place to a class or, with no class, take it out of the mask."""

    kind: Literal["click"]
    at: Place
    label: str | None
    small: bool = False


class Stroke(Setting):
    """Paint a class or, with none, erase."""

    kind: Literal["stroke"]
    path: list[Place] = Field(min_length=1, max_length=20_000)
    radius: float = Field(gt=0, le=5000)
    label: str | None


class MovePoint(Setting):
    """Place a point or, with no place, call it absent."""

    kind: Literal["point"]
    name: str
    at: Place | None


class MoveStandard(Setting):
    """Place one of the grey standards."""

    kind: Literal["standard"]
    index: NonNegativeInt
    at: Place


class Command(Setting):
    """An edit that needs no more said."""

    kind: Literal["accept", "reject", "clear", "undo"]


Edit = Annotated[Click | Stroke | MovePoint | MoveStandard | Command, Field(discriminator="kind")]


class Change(Setting):
    """An edit, and the revision of the photo's correction that the page was showing."""

    name: str
    revision: str
    photo_sha256: str
    edit: Edit


class Naming(Setting):
    """A class or point to define, or to remove."""

    kind: Literal["classes", "points"]
    name: Name
    remove: bool = False
