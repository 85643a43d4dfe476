"""Which photo each label is for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from phenolens.errors import InputError
from phenolens_services.io.labels.entries import Entry
from phenolens_services.io.labels.notes import some_of
from phenolens_services.io.photos.folders import SUFFIXES

_WORD = (
    r"(?:masks?|msk|seg|segmentation|labels?|gt|annotations?"
    r"|landmarks|points|outline|xy|rois?|roiset)"
)
_LABEL_WORD = re.compile(rf"^{_WORD}[-_. ]|[-_. ]{_WORD}$|^{_WORD}$", re.IGNORECASE)
_OTHER_IMAGES = {".bmp", ".gif", ".heic"}

_Rank = tuple[int, int, int, int]


def has_label_word(stem: str) -> bool:
    """Tell names such as `a_mask`, `seg-a` and `masks`."""
    return bool(_LABEL_WORD.search(stem))


class PhotoIndex:
    """Photos by the names that labels may give them."""

    def __init__(self, photos: Mapping[str, Path]) -> None:
        self._photos = photos
        self._by_key: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for photo in photos:
            name = _parts(photo)[-1]
            stem = _stem(name)
            self._by_key["name", name].append(photo)
            self._by_key["stem", stem].append(photo)
            self._by_key["start", re.sub(r"[-_ ][^-_ ]*$", "", stem)].append(photo)

    def candidates(self, label: str, *, named_by_file: bool) -> tuple[_Rank, list[str]]:
        """Give the photos that fit a label best, and how well: the higher the closer."""
        parts = _parts(label)
        for looseness, key in enumerate(_keys(parts[-1], named_by_file)):
            if found := self._by_key.get(key):
                ranks = {photo: (-looseness, *self._closeness(label, photo)) for photo in found}
                best = max(ranks.values())
                return best, [photo for photo in found if ranks[photo] == best]
        return (0, 0, 0, 0), []

    def find(self, label: str) -> str | None:
        """Give the one photo that a table's cell names, if there is one."""
        _, found = self.candidates(label, named_by_file=False)
        if len(found) > 1:
            raise InputError(
                f"{label} fits several photos: {some_of(found)}. Give its folder and extension."
            )
        return next(iter(found), None)

    def match(self, entries: Iterable[Entry]) -> dict[str, str]:
        """Give the photo for each entry's name that has one.

        Where different names fit one photo, the closest keeps it and the others are left out.

        Raises:
            InputError: A label fits several photos equally, or labels from several folders fit one.
        """
        claims: defaultdict[str, dict[str, _Rank]] = defaultdict(dict)
        for label, named_by_file in dict.fromkeys((e.name, e.named_by_file) for e in entries):
            rank, found = self.candidates(label, named_by_file=named_by_file)
            if len(found) > 1:
                raise InputError(
                    f"the label for {label} fits several photos: {some_of(found)}. Give it the "
                    "photo's folder and extension, or choose a folder with only one of them."
                )
            if found:
                claims[found[0]][label] = rank
        matches = {}
        for photo, ranks in claims.items():
            closest = max(rank[:2] for rank in ranks.values())
            labels = [label for label, rank in ranks.items() if rank[:2] == closest]
            if len({_parts(label)[:-1] for label in labels}) > 1:
                raise InputError(
                    f"several labels fit the photo {photo}: {some_of(labels)}. Put the photos in "
                    "folders named as the labels say, or remove the labels that are not for it."
                )
            matches.update(dict.fromkeys(labels, photo))
        return matches

    def _closeness(self, label: str, photo: str) -> tuple[int, int, int]:
        """Count the folders that end both paths; then prefer a whole name, then the same case."""
        folders, own = _parts(label)[:-1], _parts(photo)[:-1]
        above = _parts(str(self._photos[photo].absolute()))[: -len(own) - 1]
        pairs = zip(reversed(folders), reversed(above + own), strict=False)
        shared = next((i for i, (a, b) in enumerate([*pairs, (0, 1)]) if a != b))
        return shared, len(own) if shared >= len(own) else -1, label.endswith(photo)


def _keys(name: str, named_by_file: bool) -> Iterator[tuple[str, str]]:
    """Yield what to look a name up by, from the strictest to the loosest."""
    if named_by_file:
        name = PurePosixPath(name).stem
    yield "name", name
    yield "stem", name
    yield "stem", _stem(name)
    if named_by_file and has_label_word(name):
        bare = _LABEL_WORD.sub("", name)
        yield from (("name", bare), ("stem", bare), ("start", bare))


def _parts(name: str) -> tuple[str, ...]:
    """Split a path or URL from any system, ignoring case and how accents are encoded."""
    if re.match(r"\w{2,}://", name):
        name = unquote(re.split(r"[?#]", name)[0])
    folded = unicodedata.normalize("NFC", name).casefold()
    return tuple(part for part in re.split(r"[/\\]", folded) if part not in {"", "."}) or ("",)


def _stem(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in SUFFIXES or dot + suffix in _OTHER_IMAGES else name
