"""The papers' own networks and schedules, each on one real set. They have no target."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.trained import train


def measure(data: Path) -> Iterator[Figure]:
    """Train each, on few enough photos for a CPU."""
    with tempfile.TemporaryDirectory() as folder:
        for network in ("hourglass", "cpm"):
            metrics, _ = train(
                data, "wings", Path(folder, network), f"train.architecture={network}"
            )
            yield Figure(f"{network}, wings: mean error, px", metrics.get("error_px", float("nan")))
            yield Figure(f"{network}, wings: share of points called absent", metrics["missed"])
        changes = ("architecture=deeplabv3plus", "backbone=microsoft/resnet-18", "max_photos=20")
        metrics, _ = train(data, "fish", Path(folder, "deeplab"), *(f"train.{c}" for c in changes))
        yield Figure("deeplabv3plus on ResNet-18, 20 fish: IoU", metrics["iou"])
