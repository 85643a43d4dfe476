"""The papers' measures of accuracy: for one photo, and averaged over photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenolens_training.dataset import Example
from phenolens_training.params import EvaluateParams

Measures = dict[str, float]
"""By name; NaN where a measure does not apply to the photo."""


@dataclass(frozen=True)
class Score:
    """How a model did on one photo."""

    example: Example
    overall: Measures
    parts: dict[str, Measures]
    """By class or point."""
    badness: float
    colours: NDArray[np.float64] | None = None
    """For points: those of `colour_check.point_colours`."""


def score_mask(
    example: Example, found: NDArray[np.uint8], truth: NDArray[np.uint8], names: Sequence[str]
) -> Score:
    """Give IoU, precision and recall, for all classes merged and for each."""
    overall = overlap_measures(found > 0, truth > 0)
    parts = {
        name: overlap_measures(found == label, truth == label)
        for label, name in enumerate(names, 1)
    }
    return Score(example, overall, parts, badness=float(np.nan_to_num(1 - overall["iou"])))


def overlap_measures(found: NDArray[np.bool_], truth: NDArray[np.bool_]) -> Measures:
    """Compare two regions."""
    shared, claimed, real = (
        int(np.count_nonzero(region)) for region in (found & truth, found, truth)
    )
    wholes = {"iou": claimed + real - shared, "precision": claimed, "recall": real}
    return {name: shared / whole if whole else np.nan for name, whole in wholes.items()}


def score_points(
    example: Example, found: NDArray[np.float64], names: Sequence[str], params: EvaluateParams
) -> Score:
    """Give pixel distance and PCK. A labelled point that was called absent fails both PCKs."""
    truth = example.point_array()
    labelled, predicted = ~np.isnan(truth[:, 0]), ~np.isnan(found[:, 0])
    errors = np.linalg.norm(found - truth, axis=1)
    length = np.linalg.norm(truth[labelled, None] - truth[labelled], axis=2).max(initial=0)
    columns = {
        "error_px": errors,
        "pck_px": np.where(labelled, errors <= params.pck_px, np.nan),
        "pck_length": np.where(
            labelled & (length > 0), errors <= params.pck_length * length, np.nan
        ),
        "missed": np.where(labelled, ~predicted, np.nan),
        "spurious": np.where(labelled, np.nan, predicted),
    }
    parts = {
        name: {key: float(values[i]) for key, values in columns.items()}
        for i, name in enumerate(names)
    }
    scale = length or max(example.size)
    badness = np.where(labelled == predicted, np.nan_to_num(errors) / scale, 1).mean()
    return Score(example, mean_of(parts.values()), parts, float(badness))


def mean_of(rows: Iterable[Measures]) -> Measures:
    """Average each measure where it applies, and leave out one that never does."""
    columns: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            if not np.isnan(value):
                columns.setdefault(name, []).append(value)
    return {name: round(float(np.mean(values)), 5) for name, values in columns.items()}


def summarise(scores: Sequence[Score], parts_title: str) -> dict[str, Any]:
    """Average over all photos, then for each class or point, then within each group."""
    groups: dict[str, dict[str, list[Score]]] = {}
    for score in scores:
        for column, value in score.example.groups.items():
            groups.setdefault(column, {}).setdefault(value, []).append(score)
    names = scores[0].parts if scores else ()
    return _overall(scores) | {
        parts_title: {name: mean_of(score.parts[name] for score in scores) for name in names},
        "groups": {
            column: {value: _overall(members) for value, members in sorted(values.items())}
            for column, values in groups.items()
        },
    }


def _overall(scores: Sequence[Score]) -> dict[str, Any]:
    return {"photos": len(scores)} | mean_of(score.overall for score in scores)
