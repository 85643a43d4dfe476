"""Phenotype space: specimens as points, whose Euclidean distances say how alike they look."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from phenolens.analysis import distances
from phenolens.analysis.columns import Columns, Floats, Frame, TableSource, Texts, named
from phenolens.analysis.formula import case_notes
from phenolens.analysis.pca import Components, principal_components
from phenolens.embedding import Embedding
from phenolens.errors import InputError, LimitError, listing
from phenolens.measurement import Measurement

MAX_CLUSTERED = 10_000
EmbeddingSource: TypeAlias = TableSource | Iterable[Embedding | Measurement]


@dataclass(frozen=True, eq=False, kw_only=True)
class PhenotypeSpace:
    """Photos, their embeddings and their groups."""

    names: tuple[str, ...]
    vectors: Floats
    groups: Texts
    """Each photo's group. With no grouping and no labels, each photo is its own."""
    specimens: Columns
    """Each photo's row, of the specimen table or else of the embeddings."""
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        embeddings: EmbeddingSource,
        specimens: TableSource | None = None,
        *,
        group: str | Sequence[str] = (),
        where: Mapping[str, object] | None = None,
    ) -> Self:
        """Join embeddings to what is known of their specimens.

        Args:
            embeddings: `embeddings.csv`, a DataFrame like it, or results of `embed` or `measure`.
            specimens: A table with a row for each photo, one of whose columns names the files.
                By default the columns below are those of `embeddings`.
            group: The columns whose values, joined by spaces, are a photo's group. By default,
                the label that the model predicted.
            where: Keep only the photos whose rows have these values.
        """
        own, vectors = _read(embeddings)
        names = own.text("file")
        table = own if specimens is None else Columns.of(specimens)
        places = np.arange(len(names)) if specimens is None else table.places_of(list(names))
        table, notes = table.take(places), []
        if group:
            groups = table.text(*([group] if isinstance(group, str) else group))
        elif own.table.find("label") is not None and (groups := own.text("label")).any():
            notes.append("The groups are the model's predicted labels, which flatter its clusters.")
        else:
            groups = names
        kept = np.ones(len(names), bool)
        for faulty, why in (
            (np.isnan(vectors).any(axis=1), "with no embedding"),
            (places < 0, f"that are not in {table.table.name}"),
            (~table.matching(where), ""),
            (groups == "", "with no group"),
        ):
            if why and (lost := faulty & kept).any():
                notes.append(f"Left out {lost.sum()} photos {why}: {named(names, lost)}.")
            kept &= ~faulty
        if kept.sum() < 3:
            raise InputError(f"{own.table.name}: under three photos are left. {' '.join(notes)}")
        return cls(
            names=tuple(names[kept]),
            vectors=vectors[kept],
            groups=groups[kept],
            specimens=table.take(np.flatnonzero(kept)),
            notes=(*notes, *case_notes({"The grouping": groups[kept]})),
        )

    def members(self, group: str) -> Floats:
        """Give the vectors of one group."""
        if not (chosen := self.groups == group).any():
            raise InputError(
                f"There is no group {group!r} among {listing(sorted({*self.groups}))}."
            )
        return self.vectors[chosen]

    def components(self) -> Components:
        return principal_components(self.vectors, self.names)

    def nearest(self, count: int = 5) -> Frame:
        """List each photo's nearest others: `rank`, `neighbour`, its `group` and `distance`."""
        from sklearn.neighbors import NearestNeighbors  # slow to import

        count = min(count, len(self.names) - 1)
        lengths, places = NearestNeighbors(n_neighbors=count).fit(self.vectors).kneighbors()
        names = np.array(self.names, object)
        found = {
            "rank": np.tile(np.arange(count) + 1, len(names)),
            "neighbour": names[places.ravel()],
            "group": self.groups[places.ravel()],
            "distance": lengths.ravel(),
        }
        return pd.DataFrame(found, pd.Index(names.repeat(count), name="specimen"))

    def typical(self) -> dict[str, str]:
        """Name the photo nearest to each group's mean."""
        frame = pd.DataFrame(self.vectors)
        offsets = ((frame - frame.groupby(self.groups).transform("mean")) ** 2).sum(axis=1)
        return {g: self.names[i] for g, i in offsets.groupby(self.groups).idxmin().items()}

    def group_distances(self) -> Frame:
        """Give the mean distance between the photos of each two groups, and within each."""
        return distances.mean_distances(self.vectors, self.groups)

    def geographic_distances(self, latitude: str, longitude: str) -> Frame:
        """Give the same in km, between the places in two columns of decimal degrees."""
        north, east = self.specimens.numbers(latitude), self.specimens.numbers(longitude)
        return distances.geographic_distances(north, east, self.groups)

    def clusters(self, count: int) -> Frame:
        """Cut Ward's hierarchy of the photos into at most `count` clusters.

        Returns:
            For each photo its `group`, `cluster`, and `group_cluster`, its group's commonest.
        """
        if len(self.names) > MAX_CLUSTERED:
            raise LimitError(f"At most {MAX_CLUSTERED:,} photos can be clustered. Choose fewer.")
        found = hierarchy.fcluster(hierarchy.linkage(self.vectors, "ward"), count, "maxclust")
        frame = pd.DataFrame(
            {"group": self.groups, "cluster": found}, pd.Index(self.names, name="specimen")
        )
        commonest = frame.groupby("group")["cluster"].agg(lambda each: np.bincount(each).argmax())
        return frame.assign(group_cluster=frame["group"].map(commonest))

    def group_values(self, column: str) -> dict[str, str]:
        """Give each group's one value in a column, such as each subspecies' species."""
        values: dict[str, str] = {}
        for group, value in zip(self.groups, self.specimens.text(column), strict=True):
            if values.setdefault(group, value) != value:
                raise InputError(
                    f"{self.specimens.table.name}: the group {group} has both {values[group]!r} "
                    f"and {value!r} as its {column}. Choose a column with one value a group."
                )
        return values


def _read(source: EmbeddingSource) -> tuple[Columns, Floats]:
    if not isinstance(source, Path | str | pd.DataFrame):
        return _gather(source)
    columns = Columns.of(source)
    axes = [name for name in columns.table.columns if re.fullmatch(r"[zZ]\d+", name)]
    return columns, np.column_stack([columns.numbers(name) for name in axes or ["z0"]])


def _gather(results: Iterable[object]) -> tuple[Columns, Floats]:
    rows, vectors, models = [], [], set()
    for result in results:
        if not isinstance(result, Embedding | Measurement):
            raise InputError(f"Expected an embedding, not {result!r:.200}. Leave it out.")
        found = result if isinstance(result, Embedding) else result.phenotype
        rows.append((result.photo.name, found.label if found else None))
        vectors.append(found.vector if found else None)
        models |= {m.version for m in result.provenance.models if m.task == "embedding"}
    sizes = {len(vector) for vector in vectors if vector is not None}
    if len(sizes) != 1 or len(models) > 1:
        raise InputError("The results must hold embeddings, all made by one version of one model.")
    absent = np.full(sizes.pop(), np.nan)
    table = Columns.of(pd.DataFrame(rows, columns=["file", "label"]))
    return table, np.array([absent if vector is None else vector for vector in vectors], float)
