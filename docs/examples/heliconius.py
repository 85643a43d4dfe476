"""From photos of Heliconius to the findings of Hoyal Cuthill et al. (2019).

python heliconius.py DATA MODEL

DATA holds `images`, `labels.csv` and `comimics.csv`. MODEL is the folder of
`phenolens train embedding`, run as docs/statistics.md shows.
"""

import sys
from pathlib import Path

import pandas as pd

import phenolens
from phenolens.analysis.joining import phenotype_tree
from phenolens.analysis.mimicry import compare_pairs, mutual_convergence, read_pairs
from phenolens.analysis.space import PhenotypeSpace
from phenolens.analysis.splits import split_support

SPECIMEN, GROUP = "NHM specimen number", ["Species", "Subspecies"]
MIMICS, RELATIVES = ("erato cyrbia", "melpomene cythera"), ("erato venus", "melpomene vulcanus")


def findings(space: PhenotypeSpace, data: Path) -> list[tuple[str, object, str]]:
    """Give each finding, our value and the paper's."""
    species = space.group_values("Species")
    mimics = read_pairs(data / "comimics.csv", species)
    test = compare_pairs(space.group_distances(), mimics, within=species)
    distance = test.summary["mean"]
    places = space.geographic_distances("Locality latitude", "Locality longitude")
    geography = compare_pairs(places, mimics, within=species)
    km = geography.summary["mean"]

    clusters = space.clusters(6)
    cluster = dict(zip(clusters["group"], clusters["group_cluster"], strict=True))
    pairs = [pair for pair in mimics if set(pair) <= species.keys()]
    with_mimics = {cluster[one] for one, other in pairs if cluster[one] == cluster[other]}

    branches = [set(tips) for tips in split_support([phenotype_tree(space)])["tips"]]
    parted = any(branch == {g for g in species if species[g] == "melpomene"} for branch in branches)
    together = sum(any(set(pair) <= b for b in branches if len(b) <= 4) for pair in pairs)

    convergence = mutual_convergence(space, MIMICS, RELATIVES)
    erato, melpomene = convergence.sides["convergence"]
    return [
        ("Photos, subspecies", f"{len(space.names)}, {len(species)}", "2468, 38"),
        ("Variance on four components", space.components().variance_share[:4].sum(), "0.81"),
        ("Mimic pairs", len(pairs), "19"),
        ("Distance within a subspecies", distance["identity"], "the least"),
        ("Distance between mimics", distance["mimic"], "1.027"),
        ("Distance between other pairs", distance["other"], "the most"),
        ("  Kruskal-Wallis H", test.kruskal_h, "128.9"),
        ("  Mimic against other, Mann-Whitney p", test.mann_whitney_p["mimic_other"], "5.5e-07"),
        ("  Permutation p", test.permutation_p, ""),
        (
            "Km between mimics, other pairs",
            f"{km['mimic']:.0f}, {km['other']:.0f}",
            "mimics nearer",
        ),
        ("  Mann-Whitney p", geography.mann_whitney_p["mimic_other"], "0.0041"),
        ("Of six clusters, those with mimics", len(with_mimics), "6"),
        ("The tree separates the species", parted, "False"),
        ("  Mimic pairs on a branch of 2 to 4 tips", together, "grouped"),
        ("cyrbia and cythera converge mutually", convergence.mutual, "True"),
        ("  By erato, by melpomene", f"{erato:.3g}, {melpomene:.3g}", "0.26, 0.41"),
    ]


def main(data: Path, model: Path) -> None:
    """Embed the photos, and print the findings for all specimens and for those held out."""
    specimens = pd.read_csv(data / "labels.csv", dtype={SPECIMEN: str})
    with phenolens.Client(models=[model]) as client:
        photos = [data / "images" / name for name in specimens["Image filename"]]
        results = list(client.map(client.embed, photos))
    embedded = [result for result in results if isinstance(result, phenolens.Embedding)]
    print(f"Embedded {len(embedded)} of {len(photos)} photos.")

    # Training holds out every fifth specimen, in sorted order.
    specimens["held out"] = specimens[SPECIMEN].isin(sorted(set(specimens[SPECIMEN]))[4::5])
    columns = {}
    for heading, where in (("all", {}), ("held out", {"held out": True})):
        found = findings(PhenotypeSpace.of(embedded, specimens, group=GROUP, where=where), data)
        columns[heading] = {n: f"{v:.3g}" if isinstance(v, float) else v for n, v, _ in found}
    columns["the paper"] = {name: theirs for name, _, theirs in found}
    print(pd.DataFrame(columns).to_string())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
