"""`phenolens stats phylo`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from phenolens_cli.shared import FILE, json_option
from phenolens_cli.stats_report import Report, out_option, plot, seed_option, where_option


@click.command()
@click.argument("table", type=FILE)
@click.option("--tree", type=FILE, required=True, help="Newick or Nexus. Many trees are pooled.")
@click.option("--formula", required=True, help='Such as "y ~ a + b".')
@click.option(
    "--family",
    type=click.Choice(("gaussian", "binary")),
    help="By default binary if the response is all 0 and 1.",
)
@click.option("--species-column", default="species", show_default=True, help="It names the tips.")
@click.option("--log10", metavar="COLUMN", multiple=True, help="Take its logarithm. Repeatable.")
@click.option("--standardise", is_flag=True, help="Then scale numbers to mean 0 and SD 1.")
@where_option
@click.option("--paper-h2", is_flag=True, help="Add the mode of h2 from an intercept-only model.")
@click.option("--first", type=click.IntRange(1), help="Use only the first so many trees.")
@click.option(
    "--draws",
    type=click.IntRange(100, 100_000),
    help="The effective sample for each tree. By default 4000, or 1000 if binary.",
)
@click.option("--workers", type=click.IntRange(1), help="Trees at once. By default, one a core.")
@seed_option
@out_option
@json_option
def phylo(
    tree: Path, first: int | None, paper_h2: bool, out: Path | None, as_json: bool, **settings: Any
) -> None:
    """Fit a phylogenetic mixed model, and give its effects and heritability.

    TABLE may have several rows for each species. Species that are not in the tree are left out,
    and named.
    """
    from tqdm import tqdm

    from phenolens.analysis.phylo import fit_phylo
    from phenolens.formats.trees import read_trees

    trees = read_trees(tree, first=first)
    bar = partial(tqdm, total=len(trees), unit="tree", mininterval=2, disable=len(trees) == 1)
    fit = partial(fit_phylo, trees=trees, progress=bar, **settings)
    found = fit()
    kinds = [name for name in found.variances.index if name.startswith("h2")]
    values: dict[str, Any] = {name: float(found.variances.loc[name, "mean"]) for name in kinds}
    notes, details = list(found.notes), {}
    if paper_h2:
        bare = fit(intercept_only=True)
        values |= {f"paper_{name}": float(bare.variances.loc[name, "mode"]) for name in kinds}
        notes += [f"With no predictors: {note}" for note in bare.notes if note not in found.notes]
        details["intercept_only_variances"] = bare.variances
    for name in ("family", "rows", "species", "trees", "converged", "effects", "variances"):
        values[name] = getattr(found, name)
    for name in ("species_not_in_tree", "tips_not_in_table"):
        details[name] = getattr(found, name)
    files = {
        "effects.csv": lambda: found.effects,
        "variances.csv": lambda: found.variances,
        "draws.csv": lambda: found.draws,
        "forest.png": plot("plot_effects", found),
        "traces.png": plot("plot_traces", found),
    }
    Report(values, notes, details, files).deliver(out, as_json=as_json)
