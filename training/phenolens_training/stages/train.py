"""`train`: fit a model to the photos that are not held out."""

import torch

from phenolens_services.io.atomic import replacing, write_atomically
from phenolens_training.dataset import Dataset
from phenolens_training.fitting import fit
from phenolens_training.layout import Layout
from phenolens_training.params import ModelParams
from phenolens_training.recipes import Recipe, make_recipe


def run(layout: Layout, params: ModelParams) -> None:
    """Write the weights and `loss.csv`."""
    dataset = Dataset.open(layout.prepared)
    training, _ = dataset.split(params.train.holdout)
    result = fit(dataset, training, params.train)
    with replacing(layout.weights) as draft:
        torch.save(result.recipe.model.cpu().state_dict(), draft)
    lines = (f"{step},{loss:.6g}\n" for step, loss in enumerate(result.losses, 1))
    write_atomically(layout.report("loss.csv"), "step,loss\n" + "".join(lines))


def load_trained(layout: Layout, dataset: Dataset, params: ModelParams) -> Recipe:
    """Rebuild the model that `run` saved."""
    recipe = make_recipe(dataset, params.train, len(dataset.examples))
    recipe.model.load_state_dict(torch.load(layout.weights, weights_only=True))
    recipe.model.eval()
    return recipe
