"""The default embedding of the Heliconius photos: time, accuracy, and whether mimics stay close.

The project is kept under the folder that `PHENOLENS_KEEP` names, if that is set.
"""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu

from benchmarks.figures import Figure
from phenolens import Client
from tests.support import read_rows, run

_SET = "photos/emb-heliconius-cuthill"


def measure(data: Path) -> Iterator[Figure]:
    """Train through the command, then embed the held-out photos with the exported model."""
    with tempfile.TemporaryDirectory() as temporary:
        project = Path(os.environ.get("PHENOLENS_KEEP") or temporary, "embedding")
        if project.exists() and any(project.iterdir()):
            raise RuntimeError(f"{project}: DVC would reuse what is there. Name a new folder.")
        yield from train(data / _SET, project)
        yield from served(data / _SET, project)


def train(source: Path, project: Path) -> Iterator[Figure]:
    """Time `phenolens train`, from labels to exported model, and give its metrics."""
    start = time.perf_counter()
    result = run(
        *("train", "embedding", source / "images", "--labels", source / "labels.csv"),
        *("--label-column", "Species", "--label-column", "Subspecies"),
        *("--group-column", "NHM specimen number", "-o", project, "--json"),
    )
    if result.returncode:
        raise RuntimeError(result.stderr)
    yield Figure("heliconius: minutes", (time.perf_counter() - start) / 60, at_most=10)
    metrics = json.loads(result.stdout)
    yield Figure("heliconius: accuracy", metrics["accuracy"], at_least=0.91)
    for name in ("balanced_accuracy", "svc_accuracy", "svc_balanced_accuracy"):
        yield Figure(f"heliconius: {name.replace('_', ' ')}", metrics[name])


def served(source: Path, project: Path) -> Iterator[Figure]:
    """Compare mean distances between subspecies, from held-out specimens alone."""
    rows = read_rows(project / "reports/embedding/photos.csv")
    with Client(models=[project]) as client:
        found = [client.embed(source / "images" / row["file"]) for row in rows]
    labels, vectors = np.array([row["label"] for row in rows]), np.array([e.vector for e in found])
    yield Figure("heliconius: accuracy as served", np.mean(labels == [e.label for e in found]))

    distances = {
        (a, b): cdist(vectors[labels == a], vectors[labels == b]).mean()
        for a, b in combinations(sorted(set(labels)), 2)
    }
    pairs = {
        (f"erato {row['Erato']}", f"melpomene {row['Melpomene']}")
        for row in read_rows(source / "comimics.csv")
    }
    mimics = [distance for pair, distance in distances.items() if pair in pairs]
    others = [distance for pair, distance in distances.items() if pair not in pairs]
    ratio, test = (
        np.mean(mimics) / np.mean(others),
        mannwhitneyu(mimics, others, alternative="less"),
    )
    yield Figure(f"heliconius: distance of {len(mimics)} mimic pairs / others'", ratio, at_most=1)
    yield Figure("heliconius: p that mimics are no closer, Mann-Whitney", test.pvalue, at_most=0.05)
