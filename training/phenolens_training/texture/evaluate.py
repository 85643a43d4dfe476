"""`evaluate`: fit the layers' weights, and report how well `dense` agrees with `patch`."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import gmean, spearmanr

from phenolens.errors import InputError
from phenolens.texture import LAYERS
from phenolens_services.batch.table import failed_row, write_table
from phenolens_services.io.atomic import write_atomically
from phenolens_training.texture.params import TextureLayout, TextureParams
from phenolens_training.texture.sample import Samples

Floats = NDArray[np.floating[Any]]


def run(layout: TextureLayout, params: TextureParams) -> None:
    """Write the metrics, and a row for each scene. No scene is scored by weights fitted on it."""
    samples = Samples.open(layout.samples)
    means = samples.patch.mean(axis=2, dtype=np.float64)
    weights, held_out = np.ones_like(means[0]), np.ones_like(means)
    if params.evaluate.weights == "balanced":
        if len(means) < 2:
            raise InputError(
                f"{params.sample.photos}: fitting weights needs two scenes in which a patch fits "
                "the target. Add scenes, or use a smaller patch_px."
            )
        weights = balanced_weights(means)
        held_out = np.array([balanced_weights(np.delete(means, i, 0)) for i in range(len(means))])

    shares = held_out * means / np.vecdot(held_out, means)[:, None]
    scores = agreement(samples, held_out) | {
        f"{layer}_share": share for layer, share in zip(LAYERS, shares.T, strict=True)
    }
    rows = [
        {"file": file, "status": "ok"} | {name: _finite(score[i]) for name, score in scores.items()}
        for i, file in enumerate(samples.files.tolist())
    ]
    rows += [failed_row(file, reason) for file, reason in samples.skipped.tolist()]
    write_table(layout.report("scenes.csv"), ["file", "status", "message", *scores], rows)
    metrics = {
        "scenes": len(samples.files),
        "skipped": len(samples.skipped),
        "positions": samples.patch.shape[2],
        "layer_weights": dict(zip(LAYERS, weights.tolist(), strict=True)),
        "least_rank_correlation": _finite(np.nanmin(scores["rank_correlation"])),
    } | {f"median_{name}": _finite(np.nanmedian(score)) for name, score in scores.items()}
    write_atomically(layout.report("metrics.json"), json.dumps(metrics, indent=2))


def balanced_weights(means: Floats) -> Floats:
    """Give each layer an equal share of a typical scene's distances, whose mean stays as it was.

    Args:
        means: Scenes x layers of unweighted terms.
    """
    typical = gmean(means, axis=0)  # scenes differ by orders of magnitude
    return typical.mean() / typical


def agreement(samples: Samples, weights: Floats) -> dict[str, Floats]:
    """Compare the estimators in each scene, under scenes x layers of weights."""
    dense, patch = (np.einsum("sl,slp->sp", weights, t) for t in (samples.dense, samples.patch))
    scores = {
        "rank_correlation": _rank_correlations(dense, patch),
        "dense_over_patch": dense.mean(axis=1) / patch.mean(axis=1),
    }
    for index, layer in enumerate(LAYERS):
        terms = samples.dense[:, index], samples.patch[:, index]
        scores[f"{layer}_rank_correlation"] = _rank_correlations(*terms)
    return scores


def _rank_correlations(first: Floats, second: Floats) -> Floats:
    return np.array([spearmanr(a, b).statistic for a, b in zip(first, second, strict=True)])


def _finite(value: np.floating[Any]) -> float | None:
    return float(value) if np.isfinite(value) else None
