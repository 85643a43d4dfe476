"""The papers' own networks, each on one real set. They have no target."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.trained import train

# At half the papers' width and height, so that a CPU can take enough steps to learn.
_POSE = ("input_size=[256, 192]", "steps=250", "learning_rate=0.002")
_MASKS = ("input_size=[309, 205]", "steps=120", "backbone=microsoft/resnet-18")


def measure(data: Path) -> Iterator[Figure]:
    """Train each."""
    with tempfile.TemporaryDirectory() as folder:
        yield from pose(data, Path(folder), "hourglass")
        yield from pose(data, Path(folder), "cpm")
        yield from masks(data, Path(folder))


def pose(data: Path, folder: Path, network: str) -> Iterator[Figure]:
    """Train from random weights on the fly wings."""
    changes = (f"train.{change}" for change in (f"architecture={network}", *_POSE))
    metrics, _ = train(data, "wings", folder / network, *changes)
    yield Figure(f"{network}, wings: mean error, px", metrics.get("error_px", float("nan")))
    yield Figure(f"{network}, wings: share of points called absent", metrics["missed"])


def masks(data: Path, folder: Path) -> Iterator[Figure]:
    """Train DeepLabv3+ on the fish."""
    changes = (f"train.{change}" for change in ("architecture=deeplabv3plus", *_MASKS))
    metrics, _ = train(data, "fish", folder / "deeplab", "evaluate.baselines=false", *changes)
    yield Figure("deeplabv3plus on ResNet-18, fish: IoU", metrics["iou"])
