"""Models trained with the default settings: accuracy on the held-out fifth, and speed."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.figures import Figure, seconds
from benchmarks.memory import link_photos
from benchmarks.papers_networks import eager_networks
from benchmarks.sets import large_jpegs, paths_of
from benchmarks.speed import command_seconds
from tests.support import run

_TIMED_PHOTOS = 180


def measure(data: Path) -> Iterator[Figure]:
    """Train on each set through the command, then time the models."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        yield from accuracy(data, folder)
        yield from speed(data, folder / "fish", folder / "shells")


def train(data: Path, name: str, project: Path, *changes: str) -> tuple[dict[str, Any], Figure]:
    """Run `phenolens train`; give its metrics, and its time from labels to exported model."""
    photos, labels = paths_of(data, name)
    task = "pose" if labels.suffix == ".tps" else "segmentation"
    settings = [word for change in changes for word in ("--set", change)]
    start = time.perf_counter()
    result = run("train", task, photos, "--labels", labels, "-o", project, "--json", *settings)
    if result.returncode:
        raise RuntimeError(result.stderr)
    minutes = (time.perf_counter() - start) / 60
    return json.loads(result.stdout), Figure(f"{project.name}: minutes", minutes, at_most=10)


def accuracy(data: Path, folder: Path) -> Iterator[Figure]:
    """Train each model in a project under `folder`."""
    metrics, minutes = train(data, "fish", folder / "fish")
    yield from (minutes, Figure("fish: IoU", metrics["iou"], at_least=0.965))
    yield from (Figure(f"fish: {name}", metrics[name]) for name in ("precision", "recall"))
    for method, scores in metrics["baselines"].items():
        yield Figure(f"fish: IoU, {method}", scores["iou"])

    metrics, minutes = train(data, "shells", folder / "shells", "data.group_patterns.set=^Mollusk")
    yield from (
        minutes,
        Figure("shells: PCK at 5% of length", metrics["pck_length"], at_least=0.96),
    )
    for group, scores in metrics["groups"]["set"].items():
        yield Figure(f"shells: PCK at 5% of length, {group}", scores["pck_length"])

    metrics, minutes = train(data, "ants", folder / "ants", "evaluate.baselines=false")
    yield from (minutes, Figure("ants: IoU, parts merged", metrics["iou"], at_least=0.9))
    for label, part in {"1": "abdomen", "2": "head", "3": "thorax"}.items():
        yield Figure(f"ants: IoU, {part}", metrics["classes"][label]["iou"])

    metrics, minutes = train(data, "wings", folder / "wings")
    yield from (minutes, Figure("wings: mean error, px", metrics["error_px"], at_most=1.5))
    yield Figure("wings: share of points called absent", metrics["missed"], at_most=0)

    overlaps = []
    for seed in range(3):
        changes = ("train.max_photos=10", f"train.seed={seed}", "evaluate.baselines=false")
        metrics, minutes = train(data, "fish", folder / "fish-10", *changes)
        overlaps.append(metrics["iou"])
        yield from (minutes, Figure(f"fish, 10 labels, draw {seed}: IoU", metrics["iou"]))
    yield Figure("fish, 10 labels: IoU, mean of the draws", np.mean(overlaps), at_least=0.93)


def speed(data: Path, masks: Path, points: Path) -> Iterator[Figure]:
    """Time `measure` with two models, beside decoding and the papers' two networks."""
    photos = large_jpegs(data)
    models = ("--model", masks, "--model", points)
    command_seconds(photos[0], *models)  # engines are tried once
    start_up = command_seconds(photos[0], *models)
    with tempfile.TemporaryDirectory() as folder:
        many = link_photos(photos, _TIMED_PHOTOS, Path(folder, "photos"))
        total = command_seconds(many, *models)
    yield Figure(
        "16 MP, mask and pose, start-up included: seconds a photo",
        total / _TIMED_PHOTOS,
        at_most=0.25,
    )
    each = (total - start_up) / (_TIMED_PHOTOS - 1)  # the baseline's start-up is left out too
    yield Figure("16 MP, mask and pose: seconds for each further photo", each)

    networks = eager_networks()
    papers = seconds(lambda: networks(cv2.imread(str(photos[0]))))
    yield Figure("16 MP: times faster than the papers' networks", papers / each, at_least=5)
