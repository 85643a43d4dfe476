"""`evaluate`: score photos that the model did not train on, at their full size."""

import csv
import heapq
import io
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from phenolens.formats.cells import protect_path
from phenolens_services.export.graphs import run_eagerly
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.overlay import Overlay
from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import resize, size_of
from phenolens_services.pose.heatmaps import decode_heatmaps
from phenolens_services.segmentation.classic import METHODS, segment_classically
from phenolens_services.segmentation.masks import spread_points
from phenolens_services.segmentation.trained import decode_logits
from phenolens_training.checkpoints import load_trained
from phenolens_training.colour_check import colour_correlations, point_colours
from phenolens_training.dataset import Dataset, Example, evenly
from phenolens_training.embedding.evaluation import evaluate_embedding
from phenolens_training.fitting import Fold, draw_examples, fit
from phenolens_training.layout import Layout
from phenolens_training.params import EvaluateParams, ModelParams
from phenolens_training.recipes import Recipe
from phenolens_training.scoring import (
    Score,
    mean_of,
    overlap_measures,
    score_mask,
    score_points,
    summarise,
)
from phenolens_training.sheets import TILES, write_sheet

_LABEL_COLOUR = (60, 220, 60)
_MOST_FOR_BASELINES = 40


def run(layout: Layout, params: ModelParams) -> None:
    """Write `metrics.json`, `photos.csv` and `worst.jpg`."""
    dataset = Dataset.open(layout.prepared)
    if dataset.task == "embedding":
        evaluate_embedding(layout, dataset, _folds(layout, dataset, params))
        return
    scores: list[Score] = []
    worst: list[tuple[Score, Pixels]] = []
    for recipe, _, held_out in _folds(layout, dataset, params):
        for example in tqdm(held_out, "Evaluating", unit="photo", mininterval=2):
            judged = judge(recipe, dataset, example, params.evaluate)
            scores.append(judged[0])
            worst = heapq.nlargest(TILES, [*worst, judged], key=lambda pair: pair[0].badness)

    metrics = summarise(scores, "points" if dataset.task == "pose" else "classes")
    metrics["against"] = "model-labelled masks" if dataset.model_labelled else "labels"
    if colours := [score.colours for score in scores if score.colours is not None]:
        metrics["colour_r"] = colour_correlations(colours, dataset.names)
    if dataset.task == "segmentation" and params.evaluate.baselines and scores:
        metrics["baselines"] = _baselines(dataset, [score.example for score in scores])
    write_atomically(layout.report("metrics.json"), json.dumps(metrics, indent=2))
    write_atomically(layout.report("photos.csv"), _table(scores))
    write_sheet(layout.report("worst.jpg"), ((_caption(score), pixels) for score, pixels in worst))


def judge(
    recipe: Recipe, dataset: Dataset, example: Example, params: EvaluateParams
) -> tuple[Score, Pixels]:
    """Predict as `measure` does; give the score, and a picture with the labels in green."""
    picture, box = dataset.picture(example), Letterbox(example.size, recipe.input_size)
    outputs = run_eagerly(recipe.model, {"pictures": box.fit(picture)[None]}, recipe.model.outputs)
    overlay = Overlay(picture[..., :3], example.size)
    if dataset.task == "pose":
        points = decode_heatmaps(outputs["heatmaps"][0], outputs["presence"][0], box).points
        overlay.mark(example.point_array(), _LABEL_COLOUR).mark(points)
        colours = point_colours(
            picture, box, example.point_array(), points, outputs["heatmaps"][0], recipe.model.sigma
        )
        score = score_points(example, points, dataset.names, params)
        return replace(score, colours=colours), overlay.pixels
    found, truth = decode_logits(outputs["logits"][0], box).mask, dataset.mask(example)
    overlay.outline(truth, [_LABEL_COLOUR]).outline(found)
    return score_mask(example, found, truth, dataset.names), overlay.pixels


def _folds(layout: Layout, dataset: Dataset, params: ModelParams) -> Iterator[Fold]:
    folds = params.train.holdout
    training, held_out = dataset.split(folds)
    yield Fold(
        load_trained(layout.weights, dataset, params.train),
        draw_examples(training, params.train),
        held_out,
    )
    for fold in range(folds - 1 if params.evaluate.cross_validate else 0):
        training, held_out = dataset.split(folds, fold)
        if held_out:
            recipe = fit(dataset, training, params.train).recipe
            yield Fold(recipe, draw_examples(training, params.train), held_out)


def _baselines(dataset: Dataset, examples: list[Example]) -> dict[str, Any]:
    """Score the classic methods. As in the paper, three of them start from labelled points."""
    rows: dict[str, list[dict[str, float]]] = {method: [] for method in METHODS}
    for example in evenly(examples, _MOST_FOR_BASELINES):
        picture, truth = dataset.picture(example)[..., :3], dataset.mask(example) > 0
        if not truth.any():
            continue
        seeds = spread_points(resize(truth, size_of(picture)) > 0, 5)
        for method, measures in rows.items():
            given = np.empty((0, 2)) if method == "threshold" else seeds
            found = segment_classically(picture, example.size, method, seeds=given).mask
            measures.append(overlap_measures(found > 0, truth))
    return {method: mean_of(measures) for method, measures in rows.items()}


def _table(scores: list[Score]) -> str:
    rows = [
        {"file": protect_path(score.example.name)} | mean_of([score.overall]) for score in scores
    ]
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list({"file": None} | {column: None for row in rows for column in row})
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _caption(score: Score) -> str:
    name, value = next(iter(score.overall.items()), ("", np.nan))
    return f"{name} {value:.3g}   {score.example.name}"
