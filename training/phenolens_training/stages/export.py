"""`export`: make the model folder that `measure` and `serve` load."""

import hashlib
import json
import math

from phenolens._version import __version__
from phenolens_services.export.float16 import export_float16
from phenolens_services.export.graphs import export_graph
from phenolens_services.io.atomic import replacing
from phenolens_services.io.letterbox import Letterbox
from phenolens_services.runtime.store import GRAPH, GRAPH_FLOAT16, Manifest, Training, seal_model
from phenolens_training.checkpoints import load_trained
from phenolens_training.dataset import Dataset, evenly
from phenolens_training.layout import Layout
from phenolens_training.params import ModelParams

_CHECKED_PHOTOS = 6


def run(layout: Layout, params: ModelParams) -> None:
    """Write the graphs, each checked, and the manifest."""
    dataset = Dataset.open(layout.prepared)
    recipe = load_trained(layout.weights, dataset, params.train)
    checks = [
        {"pictures": Letterbox(example.size, recipe.input_size).fit(dataset.picture(example))[None]}
        for example in evenly(dataset.examples, _CHECKED_PHOTOS)
    ]
    outputs = recipe.model.outputs
    batched = {name: {0: "batch"} for name in ("pictures", *outputs)}
    with replacing(layout.model) as folder:
        folder.mkdir()
        graph, tolerance = folder / GRAPH, params.export.float16_tolerance
        error = export_graph(
            recipe.model, graph, probe=checks[0], outputs=outputs, free_axes=batched
        )
        float16_error = export_float16(graph, folder / GRAPH_FLOAT16, checks, tolerance=tolerance)
        training = Training(
            phenolens=__version__,
            data_sha256=dataset.sha256,
            params_sha256=hashlib.sha256(params.train.model_dump_json().encode()).hexdigest(),
            params=params.train.model_dump(mode="json"),
            metrics=json.loads(layout.report("metrics.json").read_bytes()),
            export_error=error,
            float16_error=float16_error if math.isfinite(float16_error) else None,
        )
        manifest = Manifest(
            name=layout.name,
            task=dataset.task,
            input_size=recipe.input_size,
            channels=checks[0]["pictures"].shape[-1],
            names=dataset.names,
            heatmap_sigma=recipe.model.sigma,
            mask_model=params.data.mask_model,
            base_weights=recipe.base_weights,
            training=training,
        )
        seal_model(folder, manifest, checks[0])
