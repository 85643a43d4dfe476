"""Scoring an embedding by its own classifier, and by a support vector classifier on its vectors."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.svm import SVC
from tqdm import tqdm

from phenolens.embedding import Phenotype
from phenolens_services.batch.table import write_table
from phenolens_services.embedding.vectors import classified
from phenolens_services.export.graphs import run_eagerly
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.letterbox import Letterbox
from phenolens_training.dataset import Dataset, Example
from phenolens_training.embedding.confusion import write_confusion
from phenolens_training.fitting import Fold, mixed_precision
from phenolens_training.layout import Layout
from phenolens_training.recipes import Recipe
from phenolens_training.sheets import TILES, write_sheet

_BATCH = 16
_COLUMNS = ["file", "specimen", "label", "predicted", "confidence", "svc_predicted"]


class Verdict(NamedTuple):
    """What the two classifiers call a held-out photo."""

    example: Example
    predicted: str
    confidence: float
    svc_predicted: str


def evaluate_embedding(layout: Layout, dataset: Dataset, folds: Iterable[Fold]) -> None:
    """Write `metrics.json`, `photos.csv`, `worst.jpg` and `confusion.png`."""
    verdicts = [verdict for fold in folds if fold.held_out for verdict in _judge(dataset, fold)]
    write_atomically(layout.report("metrics.json"), json.dumps(summarise(verdicts), indent=2))
    rows = ((example.name, example.specimen, example.label, *rest) for example, *rest in verdicts)
    write_table(
        layout.report("photos.csv"), _COLUMNS, (dict(zip(_COLUMNS, r, strict=True)) for r in rows)
    )
    worst = sorted(verdicts, key=_wrongness, reverse=True)[:TILES]
    write_sheet(
        layout.report("worst.jpg"),
        ((f"{v.example.label}, called {v.predicted}", dataset.picture(v.example)) for v in worst),
    )
    (plot := layout.report("confusion.png")).unlink(missing_ok=True)
    if verdicts:
        write_confusion(plot, [v.example.label for v in verdicts], [v.predicted for v in verdicts])


def summarise(verdicts: list[Verdict]) -> dict[str, Any]:
    """Give the accuracies: overall, for each label, and within each group."""
    labels, groups = defaultdict(list), defaultdict[str, Any](lambda: defaultdict(list))
    for verdict in verdicts:
        labels[verdict.example.label].append(verdict)
        for key, value in verdict.example.groups.items():
            groups[key][value].append(verdict)
    classes = {label: _accuracies(labels[label]) for label in sorted(labels)}
    balanced = {
        f"{by}balanced_accuracy": np.mean([each[f"{by}accuracy"] for each in classes.values()])
        for by in (("", "svc_") if verdicts else ())
    }
    return (_accuracies(verdicts) if verdicts else {"photos": 0}) | {
        **balanced,
        "against": "labels",
        "classes": classes,
        "groups": {
            key: {value: _accuracies(members) for value, members in values.items()}
            for key, values in groups.items()
        },
    }


def _accuracies(verdicts: list[Verdict]) -> dict[str, Any]:
    return {
        "photos": len(verdicts),
        "accuracy": np.mean([v.predicted == v.example.label for v in verdicts]),
        "svc_accuracy": np.mean([v.svc_predicted == v.example.label for v in verdicts]),
    }


def _wrongness(verdict: Verdict) -> float:
    return verdict.confidence * (-1 if verdict.predicted == verdict.example.label else 1)


def _judge(dataset: Dataset, fold: Fold) -> Iterator[Verdict]:
    known, unseen = (
        list(_embed(fold.recipe, dataset, examples)) for examples in (fold.training, fold.held_out)
    )
    labels = [example.label for example in fold.training]
    svc = SVC() if len(set(labels)) > 1 else DummyClassifier()
    guesses = svc.fit([p.vector for p in known], labels).predict([p.vector for p in unseen])
    for example, found, guess in zip(fold.held_out, unseen, guesses, strict=True):
        yield Verdict(example, found.label or "", found.confidence or 0, str(guess))


def _embed(recipe: Recipe, dataset: Dataset, examples: list[Example]) -> Iterator[Phenotype]:
    device = next(recipe.model.parameters()).device
    for start in tqdm(range(0, len(examples), _BATCH), "Evaluating", unit="batch", mininterval=2):
        pictures = [
            Letterbox(example.size, recipe.input_size).fit(dataset.picture(example))
            for example in examples[start : start + _BATCH]
        ]
        with mixed_precision(device):
            outputs = run_eagerly(
                recipe.model, {"pictures": np.stack(pictures)}, recipe.model.outputs
            )
        for vector, logits in zip(outputs["vector"], outputs["logits"], strict=True):
            yield classified(vector, logits, dataset.names)
