"""`phenolens stats space`, `mimicry`, `convergence` and `tree`: analyses of embeddings."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.shared import EXISTING_FOLDER, FILE, Command, json_option, with_options
from phenolens_cli.stats_report import Report, out_option, plot, seed_option, where_option

if TYPE_CHECKING:
    from phenolens.analysis.space import PhenotypeSpace

_THUMBNAIL_PX = 128


def _space_options(command: Command) -> Command:
    """Add what `PhenotypeSpace.of` takes, and the outputs."""
    options = (
        click.argument("embeddings", type=FILE),
        click.option("--specimens", type=FILE, help="A table with a row for each photo."),
        click.option(
            "--group",
            metavar="COLUMN",
            multiple=True,
            help="Repeatable: values are joined by a space. By default, the predicted label.",
        ),
        where_option,
        out_option,
        json_option,
    )
    return with_options(command, options)


def _open(source: dict[str, Any]) -> tuple["PhenotypeSpace", Report]:
    from phenolens.analysis.space import PhenotypeSpace

    found = PhenotypeSpace.of(**source)
    counts = {"photos": len(found.names), "groups": len(set(found.groups))}
    return found, Report(counts, list(found.notes))


def _thumbnail(photos: Path, notes: list[str], name: str) -> Any:
    from phenolens.errors import InputError
    from phenolens.uploads import read_upload
    from phenolens_services.io.photos import ReadOptions, read_photo

    try:
        upload = read_upload(photos / name, name)
        return read_photo(upload, ReadOptions(long_side=_THUMBNAIL_PX)).view
    except InputError as error:
        if not any(note.startswith("A thumbnail") for note in notes):
            notes.append(f"A thumbnail is missing. {error}")
        return None


@click.command()
@_space_options
@click.option(
    "--photos",
    type=EXISTING_FOLDER,
    help="The folder that was measured, for thumbnails.",
)
@click.option("--nearest", type=click.IntRange(1, 100), default=5, show_default=True)
@click.option("--clusters", type=click.IntRange(1), default=6, show_default=True)
def space(
    photos: Path | None, nearest: int, clusters: int, out: Path | None, as_json: bool, **source: Any
) -> None:
    """Map an embeddings.csv: components, nearest photos, clusters and distances between groups."""
    from phenolens.analysis.distances import MAX_GROUPS
    from phenolens.analysis.space import MAX_CLUSTERED

    found, report = _open(source)
    components = found.components()
    report.values["pc_variance_share"] = components.variance_share.tolist()
    thumbnail = photos and partial(_thumbnail, photos, report.notes)
    report.files = {
        "space_scores.csv": lambda: components.scores,
        "space.png": plot("plot_space", found, thumbnail),
        "nearest.csv": partial(found.nearest, nearest),
    }
    if len(found.names) <= MAX_CLUSTERED:
        report.files["clusters.csv"] = partial(found.clusters, clusters)
    else:
        report.notes.append(f"No clusters: there are over {MAX_CLUSTERED:,} photos.")
    if not 1 < report.values["groups"] <= MAX_GROUPS:
        report.notes.append(f"No distances: they need 2 to {MAX_GROUPS:,} groups.")
    elif out:
        distances = found.group_distances()
        report.files["group_distances.csv"] = lambda: distances
        report.files["group_distances.png"] = plot("plot_distances", distances)
    report.deliver(out, as_json=as_json)


@click.command()
@_space_options
@click.option("--mimics", type=FILE, required=True, help="A table with a pair of groups a row.")
@click.option("--within", metavar="COLUMN", help="Permute only groups that share this column.")
@click.option(
    "--geography",
    nargs=2,
    metavar="LATITUDE LONGITUDE",
    help="Test distances in km between the places in these columns, not phenotypes.",
)
@seed_option
def mimicry(
    mimics: Path,
    within: str | None,
    geography: tuple[str, str] | None,
    seed: int,
    out: Path | None,
    as_json: bool,
    **source: Any,
) -> None:
    """Test whether mimics are closer than other pairs of groups."""
    from phenolens.analysis.mimicry import compare_pairs, read_pairs

    found, report = _open(source)
    distances = found.geographic_distances(*geography) if geography else found.group_distances()
    strata = found.group_values(within) if within else None
    test = compare_pairs(distances, read_pairs(mimics, set(found.groups)), within=strata, seed=seed)
    for name in ("kruskal_h", "kruskal_p", "mann_whitney_p", "permutation_p", "summary"):
        report.values[name] = getattr(test, name)
    report.notes += test.notes
    unit = "mean distance (km)" if geography else "mean phenotypic distance"
    report.files = {"pairs.csv": lambda: test.pairs, "pairs.png": plot("plot_pairs", test, unit)}
    report.deliver(out, as_json=as_json)


@click.command()
@_space_options
@click.option("--mimics", nargs=2, metavar="GROUP GROUP", required=True)
@click.option("--relatives", nargs=2, metavar="GROUP GROUP", required=True, help="In their order.")
def convergence(
    mimics: tuple[str, str],
    relatives: tuple[str, str],
    out: Path | None,
    as_json: bool,
    **source: Any,
) -> None:
    """Test whether two mimics have each moved towards the other, from their relatives."""
    from phenolens.analysis.mimicry import mutual_convergence

    found, report = _open(source)
    test = mutual_convergence(found, mimics, relatives)
    report.values |= {"mutual": test.mutual, "sides": test.sides}
    report.files = {
        "convergence.csv": lambda: test.sides,
        "convergence.png": plot("plot_convergence", test),
    }
    report.deliver(out, as_json=as_json)


@click.command()
@_space_options
@click.option("--replicates", type=click.IntRange(0, 10_000), default=100, show_default=True)
@click.option("--axes", type=click.IntRange(1), help="For each replicate. By default, half.")
@click.option("--centroids", is_flag=True, help="Join the groups' means: quick for many photos.")
@click.option("--against", type=FILE, help="Trees to compare with, such as those of genes.")
@click.option("--nexus", is_flag=True, help="Write Nexus, not Newick.")
@seed_option
def tree(
    replicates: int,
    axes: int | None,
    centroids: bool,
    against: Path | None,
    nexus: bool,
    seed: int,
    out: Path | None,
    as_json: bool,
    **source: Any,
) -> None:
    """Join groups into a tree by their phenotypes, with support from samples of the axes."""
    from phenolens.analysis.joining import phenotype_tree, replicate_trees
    from phenolens.analysis.splits import compare_trees, split_support, with_support
    from phenolens.errors import listing
    from phenolens.formats.trees import format_trees, read_trees

    found, report = _open(source)
    reference = read_trees(against) if against else None
    whole, sets = phenotype_tree(found, centroids=centroids), {}
    write, suffix = (
        (partial(format_trees, schema="nexus"), "nex") if nexus else (format_trees, "nwk")
    )
    if replicates and len(whole.tips) > 3:
        axes = axes or found.vectors.shape[1] // 2
        sampled = replicate_trees(
            found, axes=axes, count=replicates, centroids=centroids, seed=seed
        )
        whole, splits = with_support(whole, sampled), split_support(sampled)
        sets[f"{axes} axes"] = sampled
        report.files[f"replicates.{suffix}"] = lambda: write(sampled)
        report.files["splits.csv"] = lambda: splits.assign(tips=splits["tips"].map("|".join))
    report.values["newick"] = format_trees([whole]).strip()
    report.files |= {f"tree.{suffix}": lambda: write([whole]), "tree.png": plot("plot_tree", whole)}
    if reference:
        test = compare_trees({"all axes": [whole], **sets}, reference, seed=seed)
        if pruned := sorted(set(whole.tips) - set(test.tips)):
            report.notes.append(
                f"Compared without the groups that a tree lacks: {listing(pruned)}."
            )
        report.values |= {"tips_compared": len(test.tips), "robinson_foulds": test.summary}
        report.files["robinson_foulds.csv"] = lambda: test.summary
        report.files["robinson_foulds.png"] = plot("plot_tree_distances", test)
    report.deliver(out, as_json=as_json)
