"""`report.html`: a summary, plots, and overlays with the most doubtful first. It opens offline."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import jinja2
import numpy as np

from phenolens_services.batch.output import REPORT, OutputFolder
from phenolens_services.batch.record import RunRecord
from phenolens_services.batch.table import Row
from phenolens_services.io.atomic import write_atomically

_MOST_CARDS = 300
_MOST_BINS = 24
_PLOTTED = {
    "confidence": "Confidence",
    "length_px": "Length (px)",
    "area_px": "Area (px)",
    "uncalibrated_lab_l_mean": "Uncalibrated L*",
}


@dataclass(frozen=True)
class Histogram:
    """One column's distribution."""

    title: str
    counts: list[int]
    edges: list[float]
    median: float


def write_report(folder: OutputFolder, run: RunRecord, rows: Iterable[Row]) -> None:
    """Write the report in one pass over the rows, holding only those that it shows."""
    values: dict[str, list[float]] = {column: [] for column in _PLOTTED}
    failures: list[Row] = []

    def measured() -> Iterator[Row]:
        for row in rows:
            for column, seen in values.items():
                if row.get(column) is not None:
                    seen.append(row[column])
            if row["status"] != "failed":
                yield row
            elif len(failures) < _MOST_CARDS:
                failures.append(row)

    cards = heapq.nsmallest(_MOST_CARDS, measured(), key=_trust)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["figure"] = _figure
    page = templates.get_template("report.html").render(
        run=run,
        cards=cards,
        failures=failures,
        plots=[_histogram(_PLOTTED[column], seen) for column, seen in values.items() if seen],
    )
    write_atomically(folder.root / REPORT, page)


def _trust(row: Row) -> tuple[bool, float]:
    return row["status"] == "ok", (row["confidence"] or 0) * (row.get("landmark_confidence") or 1)


def _histogram(title: str, values: list[float]) -> Histogram:
    counts, edges = np.histogram(np.round(values, 4), min(len(values), _MOST_BINS))
    return Histogram(title, counts.tolist(), edges.tolist(), float(np.median(values)))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
