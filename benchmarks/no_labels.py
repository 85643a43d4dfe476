"""Accuracy with no labels, beside the classic methods and beside full precision."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import get_args
from unittest.mock import patch

import numpy as np

from benchmarks.figures import Figure
from benchmarks.sets import load_set
from phenolens import Client, Options
from phenolens.options import Method
from phenolens_services.segmentation.outline import measure_outline
from tests.support import iou


def measure(data: Path) -> Iterator[Figure]:
    """Measure the fish and the annotated birds."""
    with Client() as client:
        photos, labels = load_set(data, "birds")
        overlaps, length_errors = [], []
        for name, truth in labels.photos.items():
            result = client.measure(photos[name])
            overlaps.append(iou(result.mask, truth.mask()))
            ratio = result.outline.length_px / measure_outline(truth.mask()).length_px
            length_errors.append(abs(ratio - 1))
        yield Figure("birds: mean IoU", np.mean(overlaps), at_least=0.85)
        yield Figure("birds: worst error in length", max(length_errors), at_most=0.2)

        photos, labels = load_set(data, "fish")
        paths, truths = list(photos.values()), [labels.photos[name].mask() for name in photos]
        masks = [result.mask for result in client.map(client.segment, paths)]
        overlaps = list(map(iou, masks, truths))
        yield Figure("fish: mean IoU, all", np.mean(overlaps), at_least=0.96)
        yield Figure("fish: mean IoU, held-out fifth", np.mean(overlaps[4::5]), at_least=0.96)
        for method in get_args(Method)[1:]:
            results = client.map(client.segment, paths[4::5], Options(method=method))
            overlaps = list(map(iou, (result.mask for result in results), truths[4::5]))
            yield Figure(f"fish: mean IoU, held-out fifth, {method}", np.mean(overlaps))

    with patch.dict(os.environ, PHENOLENS_ENGINE="onnxruntime"), Client() as client:
        exact = (result.mask for result in client.map(client.segment, paths[4::5]))
        agreement = np.mean(list(map(iou, exact, masks[4::5])))
    yield Figure("fish: mean IoU of the chosen engine with float32", agreement, at_least=0.99)
