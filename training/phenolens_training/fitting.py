"""The training loop."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.optim.lr_scheduler import LambdaLR
from tqdm import tqdm

from phenolens.errors import ModelError
from phenolens_training.dataset import Dataset, Example
from phenolens_training.optimisers import make_optimisers
from phenolens_training.params import TrainParams
from phenolens_training.recipes import Recipe, make_recipe

_GRADIENT_LIMIT = 5.0


@dataclass(frozen=True)
class Fit:
    """A recipe whose model has been trained, and the loss at each step."""

    recipe: Recipe
    losses: list[float]


class Fold(NamedTuple):
    """A trained model, the photos that it learnt from, and those to score it on."""

    recipe: Recipe
    training: list[Example]
    held_out: list[Example]


def draw_examples(examples: list[Example], params: TrainParams) -> list[Example]:
    """Give those that `fit` learns from: all, or a seeded draw of `max_photos`."""
    if not params.max_photos:
        return examples
    drawn = np.random.default_rng(params.seed).permutation(len(examples))[: params.max_photos]
    return [examples[index] for index in drawn]


def mixed_precision(device: torch.device) -> torch.autocast:
    """Give a context that uses bfloat16 where that is faster."""
    return torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))


def choose_device(asked: str) -> torch.device:
    """Use CUDA where there is one. Asked for and missing, it is an error."""
    if asked == "cuda" and not torch.cuda.is_available():
        raise ModelError("device is cuda, but torch finds no usable GPU. Set it to auto or cpu.")
    return torch.device("cuda" if asked != "cpu" and torch.cuda.is_available() else "cpu")


def fit(dataset: Dataset, examples: list[Example], params: TrainParams) -> Fit:
    """Train a new model. The same seed on the same CPU gives the same weights."""
    torch.manual_seed(params.seed)
    examples = draw_examples(examples, params)
    device = choose_device(params.device)
    recipe = make_recipe(dataset, params, len(examples))
    model = recipe.model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    schedules = [LambdaLR(optimiser, recipe.schedule) for optimiser in make_optimisers(recipe)]

    losses = []
    batches = iter(recipe.batches(dataset, examples, recipe.input_size, params))
    for _ in (
        bar := tqdm(range(recipe.steps), f"Training on {device}", unit="step", mininterval=2)
    ):
        with mixed_precision(device):
            loss = model.loss(*(tensor.to(device) for tensor in next(batches)))
        model.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), _GRADIENT_LIMIT)
        for schedule in schedules:
            schedule.optimizer.step()
            schedule.step()
        losses.append(loss.item())
        if not np.isfinite(losses[-1]):
            raise ModelError("Training diverged. Lower learning_rate in params.yaml.")
        bar.set_postfix(loss=losses[-1], refresh=False)
    model.eval()
    return Fit(recipe, losses)


def _has_bfloat16(device: torch.device) -> bool:
    """Say whether it is native. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
