"""From the journal's rows to the tables that people open."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from phenolens.plan import Plan
from phenolens_services.batch import table
from phenolens_services.batch.columns import StudyColumns, region_rows
from phenolens_services.batch.doubt import Doubts
from phenolens_services.batch.embeddings import write_embeddings
from phenolens_services.batch.landmarks import LANDMARK_FILES, write_landmarks
from phenolens_services.batch.outliers import UsualScale
from phenolens_services.batch.output import COLOURS, EMBEDDINGS, MEANS, TABLE, OutputFolder
from phenolens_services.batch.specimens import Specimens, mean_rows
from phenolens_services.batch.study import Study
from phenolens_services.batch.table import Row
from phenolens_services.io.corrections import Scheme

Rows = Callable[[], Iterator[Row]]
"""Starts another pass over every row, which need not fit in memory."""


class Tables:
    """The tables of one study."""

    def __init__(
        self, folder: OutputFolder, study: Study, plan: Plan, specimens: Specimens
    ) -> None:
        self._folder, self._study, self._specimens = folder, study, specimens
        self._embeds, self._has_pose = plan.embeds, bool(plan.points)
        self._added = StudyColumns(study, plan.mapping)

    def clear(self, scheme: Scheme) -> None:
        """Remove the tables that are written only when a run ends."""
        for name in LANDMARK_FILES:
            self._folder.reserve(name, needed=bool(scheme.points))
        self._folder.reserve(EMBEDDINGS, needed=self._embeds)
        self._folder.reserve(COLOURS, needed=bool(self._study.standards))
        self._folder.reserve(MEANS, needed=bool(self._study.specimens))

    @contextmanager
    def growing(self, scheme: Scheme, done: Iterable[Row]) -> Iterator[Callable[[Row], None]]:
        """Leave only the rows that are done, and yield a function that adds one."""
        path, columns = self._folder.root / TABLE, self._columns(scheme)
        table.write_table(path, columns, (self._described(row, scheme) for row in done))
        with table.appending(path, columns) as append:
            yield lambda row: append(self._described(row, scheme))

    def judge(self, scheme: Scheme, rows: Rows) -> Callable[[Row], Row]:
        """Give the function that completes a row with what only the whole collection shows."""
        usual = UsualScale.of(rows() if self._study.ruler_tick_mm else ())
        doubts = Doubts(self._described(row, scheme) for row in rows())
        return lambda row: doubts.scored(usual.check(self._described(row, scheme)))

    def write(self, scheme: Scheme, rows: Rows) -> Counter[str]:
        """Replace every table, and count the rows of each status."""

        def counted(row: Row) -> Row:
            statuses[row["status"]] += 1
            return row

        root, statuses = self._folder.root, Counter[str]()
        table.write_table(root / TABLE, self._columns(scheme), map(counted, rows()))
        if scheme.points:
            for name in LANDMARK_FILES:  # a review may have defined the first points
                self._folder.claim(name)
            write_landmarks(self._folder, rows())
        if self._embeds:
            write_embeddings(self._folder, rows)
        if self._study.standards:
            table.write_table(root / COLOURS, self._added.regions, region_rows(rows()))
        if self._study.specimens:
            groups, averaged = self._specimens.groups, self._added.averaged
            averaged = averaged or ["area_px", "length_px", "width_px", "perimeter_px"]
            columns = [*groups, "specimens", "photos", "flagged", *averaged]
            table.write_table(root / MEANS, columns, mean_rows(rows(), groups, averaged))
        return statuses

    def _columns(self, scheme: Scheme) -> list[str]:
        return [
            *table.columns_for(scheme.classes, pose=self._has_pose),
            *self._specimens.columns,
            *self._added.measurements,
        ]

    def _described(self, row: Row, scheme: Scheme) -> Row:
        if row.get("review") == "rejected":
            row = table.rejected(row)
        if "landmarks" in row:  # every photo lists the same points, in the same order
            found = {point[0]: point for point in row["landmarks"]}
            row = row | {"landmarks": [found.get(n, [n, None, None, 0]) for n in scheme.points]}
        return row | self._specimens.facts.get(row["file"], {})
