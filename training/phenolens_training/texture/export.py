"""`export`: make the model folder that `texture` and `serve` load."""

import hashlib
import json
import math
import shutil

from phenolens._version import __version__
from phenolens_services.export.float16 import export_float16
from phenolens_services.io.atomic import replacing
from phenolens_services.runtime.store import GRAPH, GRAPH_FLOAT16, Model, Training, seal_model
from phenolens_training.texture.params import TextureLayout, TextureParams
from phenolens_training.texture.sample import Samples

_CHECKED_PATCHES = 8


def run(layout: TextureLayout, params: TextureParams) -> None:
    """Write the trunk with its weights, and a float16 graph if that is accurate on the scenes."""
    trunk, samples = Model.open(layout.trunk), Samples.open(layout.samples)
    metrics = json.loads(layout.report("metrics.json").read_bytes())
    fitted_by = params.model_dump(mode="json", exclude={"sample": {"photos", "targets"}})
    checks = [{"pictures": patch[None]} for patch in samples.references[:_CHECKED_PATCHES]]
    with replacing(layout.model) as folder:
        folder.mkdir()
        graph = shutil.copyfile(trunk.graph, folder / GRAPH)
        float16_error = export_float16(
            graph, folder / GRAPH_FLOAT16, checks, tolerance=params.export.float16_tolerance
        )
        training = Training(
            phenolens=__version__,
            data_sha256=hashlib.sha256("".join(samples.digests.flat).encode()).hexdigest(),
            params_sha256=hashlib.sha256(json.dumps(fitted_by).encode()).hexdigest(),
            params=fitted_by,
            metrics=metrics,
            export_error=json.loads(layout.report("trunk.json").read_bytes())["export_error"],
            float16_error=float16_error if math.isfinite(float16_error) else None,
        )
        fitted = {"layer_weights": tuple(metrics["layer_weights"].values()), "training": training}
        seal_model(folder, trunk.manifest.model_copy(update=fitted), trunk.probe())
