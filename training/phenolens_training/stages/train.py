"""`train`: fit a model to the photos that are not held out."""

from phenolens_services.io.atomic import write_atomically
from phenolens_training.checkpoints import save_trained
from phenolens_training.dataset import Dataset
from phenolens_training.fitting import fit
from phenolens_training.layout import Layout
from phenolens_training.params import ModelParams


def run(layout: Layout, params: ModelParams) -> None:
    """Write the weights and `loss.csv`."""
    dataset = Dataset.open(layout.prepared)
    training, _ = dataset.split(params.train.holdout)
    result = fit(dataset, training, params.train)
    save_trained(result.recipe, layout.weights)
    lines = (f"{step},{loss:.6g}\n" for step, loss in enumerate(result.losses, 1))
    write_atomically(layout.report("loss.csv"), "step,loss\n" + "".join(lines))
