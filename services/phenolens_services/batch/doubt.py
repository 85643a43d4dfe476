"""One score for how much a photo needs a look, with its reasons, from the whole collection."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens_services.batch.table import Row

Floats = NDArray[np.float64]

_FEWEST = 8  # photos, for "unlike the rest" to mean anything
_NEIGHBOUR = 3
_MOST_COMPARED = 400
_CHUNK = 250
_FAULT = 4.0  # in robust standard deviations, as is all evidence here
_WORTH_SAYING = 1.5
_RARE = 0.2
_UNSURE_MASK = "the model is less sure of this outline than of most"
_UNSURE_POINTS = "the model is less sure of these landmarks than of most"
_ODD_MASK = "the outline is unlike the others"
_ODD_POINTS = "the landmarks are arranged unlike the others"
_WEIGHTS = {_UNSURE_MASK: 1.0, _UNSURE_POINTS: 1.0, _ODD_MASK: 0.5, _ODD_POINTS: 0.5}


class Doubts:
    """How each photo stands out from its collection."""

    def __init__(self, rows: Iterable[Row]) -> None:
        traits: dict[str, dict[str, Any]] = {reason: {} for reason in _WEIGHTS}
        off: Counter[str] = Counter()
        for row in rows:
            off.update(row.get("points_off", ()))
            for reason, trait in _traits(row):
                traits[reason][row["file"]] = trait
        # A model may mark equipment too, and those points are always off the specimen.
        self._often_off = {n for n, count in off.items() if count > _often(traits[_ODD_POINTS])}
        oddness: dict[str, Callable[[Floats], Floats]] = {
            _ODD_MASK: _outline_oddness,
            _ODD_POINTS: _shape_oddness,
        }
        self._evidence: dict[str, dict[str, float]] = {}
        for reason, found in traits.items():
            if len(found) >= _FEWEST:
                values = oddness.get(reason, np.asarray)(np.array(list(found.values())))
                # Softplus keeps the order among ordinary photos, which clipping at 0 would lose.
                evidence = _WEIGHTS[reason] * np.logaddexp(0, 2 * _robust(values)) / 2
                self._evidence[reason] = dict(zip(found, evidence.tolist(), strict=True))

    def scored(self, row: Row) -> Row:
        """Add `doubt`, from 0 to 1, and `doubt_reasons`."""
        evidence = dict.fromkeys(filter(None, row["message"].split("; ")), _FAULT)
        if row.get("review") == "rejected":
            evidence = {}
        elif row.get("review") not in ("accepted", "corrected"):
            evidence |= {why: of.get(row["file"], 0) for why, of in self._evidence.items()}
            if off := [name for name in row.get("points_off", ()) if name not in self._often_off]:
                evidence[f"off the specimen: {', '.join(off)}"] = _FAULT * 0.75
        total = sum(amount**2 for amount in evidence.values()) ** 0.5
        reasons = sorted(evidence, key=evidence.__getitem__, reverse=True)
        return row | {
            "doubt": 1.0 if row["status"] == "failed" else total / (total + _FAULT / 2),
            "doubt_reasons": "; ".join(r for r in reasons if evidence[r] >= _WORTH_SAYING),
        }


def _often(photos: dict[str, Any]) -> float:
    return max(_RARE * len(photos), 2)


def _traits(row: Row) -> Iterator[tuple[str, Any]]:
    if row.get("confidence") is not None:
        yield _UNSURE_MASK, np.log(1.001 - row["confidence"])
    if area := row.get("area_px"):
        length, width = row["length_px"], row["width_px"]
        ratios = length / width, area / (length * width), row["perimeter_px"] / area**0.5
        yield _ODD_MASK, np.log(ratios)
    if points := row.get("landmarks"):
        shape = np.array([np.nan if x is None else complex(x, y) for _, x, y, _ in points])
        if (present := ~np.isnan(shape)).sum() >= 3:
            shape = np.where(present, shape - shape[present].mean(), 0)
            yield _ODD_POINTS, shape / (np.linalg.norm(shape) or 1)
        sureness = [point[3] for point in points if point[1] is not None]
        if min(sureness, default=1) < 1:  # a person's points say nothing of the model
            yield _UNSURE_POINTS, -np.log(np.add(sureness, 0.01)).mean()


def _outline_oddness(ratios: Floats) -> Floats:
    return _isolation(_robust(ratios), scipy.spatial.distance.cdist)


def _shape_oddness(shapes: Floats) -> Floats:
    """Use the full Procrustes distance, from a shape or from its mirror image."""

    def distances(some: Floats, others: Floats) -> Floats:
        likeness = np.maximum(np.abs(some @ others.conj().T), np.abs(some @ others.T))
        return np.sqrt((1 - likeness**2).clip(0))

    return _isolation(shapes, distances)


def _isolation(items: Floats, distances: Callable[[Floats, Floats], Floats]) -> Floats:
    """Measure to near neighbours, not to the mean: a collection has several views and species."""
    others = items[:: len(items) // _MOST_COMPARED + 1]
    chunks = np.array_split(items, len(items) // _CHUNK + 1)
    near = [  # copied, as a view would keep all of a chunk's distances
        np.partition(distances(chunk, others), _NEIGHBOUR)[:, _NEIGHBOUR].copy() for chunk in chunks
    ]
    return np.log(np.concatenate(near) + 1e-3)


def _robust(values: Floats) -> Floats:
    """Give deviations from the median, in standard deviations that outliers do not widen."""
    deviations = values - np.median(values, axis=0)
    return deviations / np.maximum(1.4826 * np.median(np.abs(deviations), axis=0), 0.02)
