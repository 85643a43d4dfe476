"""Each architecture with its input size, schedule and starting weights."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import transformers

from phenolens.errors import ModelError
from phenolens_services.export.backbones import load_weights
from phenolens_services.export.pretrained import DINO_WEIGHTS
from phenolens_services.runtime.store import BaseWeights
from phenolens_training.batches import Batches, SmallBatches
from phenolens_training.dataset import Dataset
from phenolens_training.designs import Design, default_design, typical_size
from phenolens_training.embedding.batches import Specimens, Triplets
from phenolens_training.embedding.objectives import PapersSpace, Space
from phenolens_training.networks.cpm import PoseMachine
from phenolens_training.networks.deeplab import DeepLabV3Plus
from phenolens_training.networks.embedders import ButterflyNet, PooledResNet
from phenolens_training.networks.fusion import Fusion, UNet
from phenolens_training.networks.hourglass import StackedHourglass
from phenolens_training.networks.layers import ResNet
from phenolens_training.objectives import Chances, Classes, Heatmaps, Objective
from phenolens_training.params import TrainParams

_RESNET_18 = BaseWeights(
    repository="microsoft/resnet-18",
    revision="65a5785d9156231087c481e0c7dd33a5ff6f7e3e",
    licence="Apache-2.0",
)
_WARM_UP = 0.05


@dataclass(frozen=True)
class Recipe:
    """An untrained model, and how to train it."""

    model: Objective
    input_size: tuple[int, int]
    base_weights: tuple[BaseWeights, ...]
    steps: int
    learning_rate: float
    schedule: Callable[[int], float]
    """The share of the learning rate to use at a step."""
    rate_shares: Mapping[str, float] = field(default_factory=dict)
    """The share of it for pretrained layers, by the first of these modules that holds them."""
    weight_decay: float = 0
    muon: bool = False
    batches: type[Batches] = Batches
    design: Design | None = None


def make_recipe(
    dataset: Dataset, params: TrainParams, photos: int, design: Design | None = None
) -> Recipe:
    """Build the architecture that `params` names, for training on this many photos."""
    if params.architecture == "butterflynet":
        return _butterflynet_recipe(dataset, params)
    if dataset.task == "embedding":
        return _embedding_recipe(dataset, params, photos)
    if params.architecture in ("fusion", "resnet"):
        return _our_recipe(dataset, params, photos, design or default_design(dataset, params))
    return _papers_recipe(dataset, params, photos)


def _our_recipe(dataset: Dataset, params: TrainParams, photos: int, design: Design) -> Recipe:
    resnet, weights = _load_resnet(params.backbone or _RESNET_18.repository)
    pose = dataset.task == "pose"
    outputs, finest = (len(dataset.names), 1) if pose else (len(dataset.names) + 1, 0)
    fused = params.architecture == "fusion"
    network = (
        Fusion(ResNet(resnet, design.stages), outputs, design, finest=finest)
        if fused
        else UNet(ResNet(resnet), outputs, finest=finest)
    )
    brief = min(250 + 7 * photos, 1000) if pose else min(200 + 4 * photos, 600)
    steps = params.steps or max(brief, 2 * photos)  # no label goes unseen
    return Recipe(
        model=Chances(network) if pose else Classes(network, overlap_weight=1),
        input_size=design.input_size,
        base_weights=(weights, DINO_WEIGHTS) if fused else (weights,),
        steps=steps,
        learning_rate=params.learning_rate or 3e-3,
        schedule=_warm_cosine(steps),
        rate_shares={"dino": 0.03, "encoder": 0.3 if fused else 0.15},
        weight_decay=0.02,
        muon=fused,
        batches=SmallBatches if fused else Batches,
        design=design,
    )


def _papers_recipe(dataset: Dataset, params: TrainParams, photos: int) -> Recipe:
    """Adam from 0.01, with cosine restarts after 1, 2, 4... epochs."""
    model: Objective
    if params.architecture == "deeplabv3plus":
        resnet, weights = _load_resnet(params.backbone or "microsoft/resnet-101")
        network = DeepLabV3Plus(ResNet(resnet), len(dataset.names) + 1, uv=dataset.has_uv)
        model, size, epochs, bases = Classes(network, overlap_weight=0), (618, 410), 31, [weights]
    else:
        architecture = StackedHourglass if params.architecture == "hourglass" else PoseMachine
        model, size, epochs, bases = Heatmaps(architecture(len(dataset.names))), (494, 328), 15, []
    steps = params.steps or epochs * math.ceil(photos / (params.batch_size or Batches.usual_size))

    def restarts(step: int) -> float:
        position = 1 + step * epochs / steps  # periods start where this is a power of two
        return _cosine(position / 2 ** math.floor(math.log2(position)) - 1)

    rate = params.learning_rate or 0.01
    return Recipe(model, params.input_size or size, tuple(bases), steps, rate, restarts)


def _embedding_recipe(dataset: Dataset, params: TrainParams, photos: int) -> Recipe:
    resnet, weights = _load_resnet(params.backbone or _RESNET_18.repository)
    size = params.input_size or typical_size(dataset, 15_000)
    network = PooledResNet(ResNet(resnet, depth=3), size, len(dataset.names))
    steps = params.steps or min(100 + photos // 2, 800)
    return Recipe(
        model=Space(network, mirror=params.mirror is not False),
        input_size=size,
        base_weights=(weights,),
        steps=steps,
        learning_rate=params.learning_rate or 2e-3,
        schedule=_warm_cosine(steps),
        rate_shares={"encoder": 0.5},
        weight_decay=0.05,
        batches=Specimens,
    )


def _butterflynet_recipe(dataset: Dataset, params: TrainParams) -> Recipe:
    """Adam at a constant 0.0001, for 30,000 batches."""
    size = params.input_size or (140, 64)
    model = PapersSpace(ButterflyNet(size, len(dataset.names)))
    steps, rate = params.steps or 30_000, params.learning_rate or 1e-4
    return Recipe(model, size, (), steps, rate, lambda _step: 1, batches=Triplets)


def _warm_cosine(steps: int) -> Callable[[int], float]:
    return lambda step: min((step + 1) / (_WARM_UP * steps), _cosine(step / steps))


def _cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


def _load_resnet(repository: str) -> tuple[Any, BaseWeights]:
    known = repository == _RESNET_18.repository
    weights = (
        _RESNET_18
        if known
        else BaseWeights(repository=repository, revision="main", licence="see its page")
    )
    try:
        resnet = load_weights(transformers.ResNetModel, weights)
    except OSError as error:
        raise ModelError(
            f"Cannot fetch {repository} ({str(error).splitlines()[0]}). "
            "Check the connection, or name another backbone in params.yaml."
        ) from error
    return resnet, weights
