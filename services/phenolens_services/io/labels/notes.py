"""Remarks about many photos, each said once."""

from collections import defaultdict
from collections.abc import Iterable

from phenolens.errors import listing

_EXAMPLES = 5


class Notes:
    """Gathers remarks and the photos that each concerns."""

    def __init__(self) -> None:
        self._subjects: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, remark: str, *subjects: str) -> None:
        self._subjects[remark].extend(subjects)

    def sentences(self) -> tuple[str, ...]:
        return tuple(
            f"{remark}: {some_of(subjects)}." if subjects else remark
            for remark, subjects in self._subjects.items()
        )


def some_of(names: Iterable[str]) -> str:
    """List the first few distinct names, and count the rest."""
    return listing(dict.fromkeys(names), _EXAMPLES)
