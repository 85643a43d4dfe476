"""Which visible photo goes with which UV photo."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import BaseModel, ConfigDict, field_validator

_KEY = "{id}"


class PairNames(BaseModel):
    """Two patterns for paths without their suffix, in any letter case.

    `{id}` is the text that a pair shares, and `*` is text that may differ, such as a frame number.
    A final `_*` may match nothing.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    visible: str = "{id}_Vis_*"
    uv: str = "{id}_UV_*"

    @field_validator("visible", "uv")
    @classmethod
    def _check(cls, pattern: str) -> str:
        if _KEY not in pattern or pattern.count(_KEY) + pattern.count("*") > 4:
            raise ValueError(f"a pattern needs {_KEY}, and at most four of {_KEY} and * in all")
        return pattern


@dataclass(frozen=True)
class Pairing:
    """Every photo of a collection is a key or a value of one of these."""

    partners: dict[str, str | None]
    """The UV photo of each photo that can be measured, if it has one."""
    faults: dict[str, str]
    """Why each of the others cannot be."""

    def add(self, visible: list[str], uv: list[str]) -> None:
        """Add photos that are said to belong together. Only one of each kind is a pair."""
        if not uv:
            self.partners.update(dict.fromkeys(visible))
        elif len(visible) == len(uv) == 1:
            self.partners[visible[0]] = uv[0]
        elif not visible:
            fault = "this UV photo has no visible partner. Check its name, or `pairs` in the study."
            self.faults.update(dict.fromkeys(uv, fault))
        else:
            fault = (
                f"there is no telling which of {', '.join((visible + uv)[:6])} are a pair. "
                "Remove the spare photos, or list the pairs in a table."
            )
            self.faults.update(dict.fromkeys(visible + uv, fault))


def pair_by_name(names: Iterable[str], patterns: PairNames) -> Pairing:
    """Pair photos that share an id. A RAW file never pairs with the JPEG saved beside it."""
    visible, uv = _compile(patterns.visible), _compile(patterns.uv)
    groups: defaultdict[tuple[str, ...], tuple[list[str], list[str]]]
    groups = defaultdict(lambda: ([], []))
    pairing = Pairing({}, {})
    for name in names:
        path = PurePosixPath(name.casefold())
        matches = [pattern.fullmatch(str(path.with_suffix(""))) for pattern in (visible, uv)]
        if all(matches):
            pairing.faults[name] = "its name fits both patterns of `pairs`. Make them stricter."
        elif found := matches[0] or matches[1]:
            groups[(*found.groups(), path.suffix)][found is matches[1]].append(name)
        else:
            pairing.partners[name] = None
    for group in groups.values():
        pairing.add(*group)
    return pairing


def _compile(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\{id\}|_\*$|\*)", pattern.casefold().replace("\\", "/"))
    wildcards = {_KEY: "(.+)", "*": "[^/]*", "_*": "(?:_[^/]*)?"}
    # The folders above the pattern are part of what a pair shares.
    return re.compile("((?:.*/)?)" + "".join(wildcards.get(p) or re.escape(p) for p in parts))
