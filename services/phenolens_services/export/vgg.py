"""The trunk of a VGG network, as far as the last layer that texture distance reads."""

from itertools import pairwise
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor, nn

from phenolens.texture import LAYERS
from phenolens_services.export.backbones import limit_hub_timeout, normalise
from phenolens_services.export.graphs import export_graph
from phenolens_services.io.atomic import replacing
from phenolens_services.runtime.store import (
    GRAPH,
    BaseWeights,
    Manifest,
    seal_model,
    stand_in_probe,
)

_FREE_AXES = {"pictures": {0: "batch", 1: "height", 2: "width"}} | {
    layer: {0: "batch", 1: f"{layer}_rows", 2: f"{layer}_columns"} for layer in LAYERS
}


class Trunk(nn.Module):
    """Gives each of `LAYERS` after its ReLU, as batch x rows x columns x filters.

    The weights of any VGG without batch normalisation say what its layers are: in their
    numbering a ReLU follows each convolution, and a further gap is a pooling.
    """

    def __init__(self, weights: BaseWeights) -> None:
        super().__init__()
        limit_hub_timeout()
        file = hf_hub_download(weights.repository, "model.safetensors", revision=weights.revision)
        self.stages = nn.ModuleList()
        stage = nn.Sequential()
        with safe_open(file, "pt") as stored:
            names = [name.split(".") for name in stored.keys()]  # noqa: SIM118 (not a dict)
            numbers = sorted({int(name[1]) for name in names if name[0] == "features"})
            for before, number in pairwise([0, *numbers]):
                if pooled := number - before > 2:
                    stage.append(nn.MaxPool2d(2))
                kernel = stored.get_tensor(f"features.{number}.weight")
                convolution = nn.Conv2d(kernel.shape[1], kernel.shape[0], 3, padding=1)
                bias = stored.get_tensor(f"features.{number}.bias")
                convolution.load_state_dict({"weight": kernel, "bias": bias})
                stage.extend([convolution, nn.ReLU(inplace=True)])
                if pooled or number == 0:
                    self.stages.append(stage)
                    stage = nn.Sequential()

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        features, layers = normalise(pictures), []
        for stage in self.stages:
            features = stage(features)
            layers.append(features.permute(0, 2, 3, 1))
        return tuple(layers)


def export_trunk(manifest: Manifest, model: Path) -> float:
    """Write a model that takes pictures of any size, and give its graph's error against torch."""
    probe = stand_in_probe(manifest)
    trunk = Trunk(manifest.base_weights[0])
    with replacing(model) as folder:
        folder.mkdir()
        error = export_graph(
            trunk, folder / GRAPH, probe=probe, outputs=LAYERS, free_axes=_FREE_AXES
        )
        seal_model(folder, manifest, probe)
    return error
