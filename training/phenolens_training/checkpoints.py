"""`weights.pt`: what `train` hands to `evaluate` and `export`, even those of a later Phenolens."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from phenolens.errors import ModelError
from phenolens_services.io.atomic import replacing
from phenolens_training.dataset import Dataset
from phenolens_training.designs import Design, typical_size
from phenolens_training.params import TrainParams
from phenolens_training.recipes import Recipe, make_recipe

_FORMAT_VERSION = 2


def save_trained(recipe: Recipe, path: Path) -> None:
    """Write a model's weights, with the design that they fit."""
    content = {
        "format_version": _FORMAT_VERSION,
        "design": recipe.design and recipe.design._asdict(),
        "weights": recipe.model.cpu().state_dict(),
    }
    with replacing(path) as draft:
        torch.save(content, draft)


def load_trained(path: Path, dataset: Dataset, params: TrainParams) -> Recipe:
    """Rebuild the model that was saved."""
    content = torch.load(path, weights_only=True)
    if "format_version" not in content:
        content = _from_version_1(content, dataset, params)
    if content["format_version"] > _FORMAT_VERSION:
        raise ModelError(f"{path}: a later Phenolens wrote this. Upgrade, or train again.")
    design = content["design"] and Design(**content["design"])
    recipe = make_recipe(dataset, params, len(dataset.examples), design)
    recipe.model.load_state_dict(content["weights"])
    recipe.model.eval()
    return recipe


def _from_version_1(weights: Any, dataset: Dataset, params: TrainParams) -> dict[str, Any]:
    """Version 1 is the weights alone. Their design followed from the data."""
    if dataset.task == "pose":
        pixels, patches = 120_000 if _shape_variation(dataset) > 0.04 else 240_000, 220
    else:
        pixels, patches = 180_000, 360
    design = Design(params.input_size or typical_size(dataset, pixels), 3, patches, 12)
    return {"format_version": 2, "design": design._asdict(), "weights": weights}


def _shape_variation(dataset: Dataset) -> float:
    """Give the median Procrustes distance of the complete shapes from their mean."""
    shapes = np.array([example.point_array() @ (1, 1j) for example in dataset.examples])
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes = shapes[np.linalg.norm(shapes, axis=1) > 0]  # NaN, from an absent point, fails too
    if not len(shapes):
        return 0
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    mean = np.linalg.svd(shapes, full_matrices=False).Vh[0]
    return float(np.median(np.sqrt(np.abs(1 - np.abs(shapes @ mean.conj()) ** 2))))
