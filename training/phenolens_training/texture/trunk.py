"""`trunk`: export the pretrained network, as a model with equal weights."""

import json

from phenolens.errors import ModelError
from phenolens_services.export.pretrained import TEXTURE, VGG_WEIGHTS
from phenolens_services.export.vgg import export_trunk
from phenolens_services.io.atomic import write_atomically
from phenolens_training.texture.params import TextureLayout, TextureParams


def run(layout: TextureLayout, params: TextureParams) -> None:
    """Write the model, and how far its graph is from torch."""
    weights = VGG_WEIGHTS[params.trunk.network]
    manifest = TEXTURE.model_copy(update={"name": layout.name, "base_weights": (weights,)})
    try:
        error = export_trunk(manifest, layout.trunk)
    except OSError as fault:
        raise ModelError(
            f"{weights.repository} could not be fetched and exported ({fault}). "
            "Its first use needs huggingface.co."
        ) from fault
    write_atomically(layout.report("trunk.json"), json.dumps({"export_error": error}))
