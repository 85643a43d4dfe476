"""`phenolens stats`: the statistics that follow measurement."""

import click

from phenolens_cli.stats_gaze import gaze
from phenolens_cli.stats_phylo import phylo
from phenolens_cli.stats_shape import shape
from phenolens_cli.stats_space import convergence, mimicry, space, tree
from phenolens_cli.stats_weights import weights


@click.group(commands=[convergence, gaze, mimicry, phylo, shape, space, tree, weights])
def stats() -> None:
    """Analyse measurements: shape, phenotype space, trees and mixed models."""
