"""`phenolens stats`: the statistics that follow measurement."""

import click


@click.group()
def stats() -> None:
    """Analyse measurements: shape, phenotype space, trees and mixed models."""
