"""`report.html`: a summary, plots, and overlays with the most doubtful first. It opens offline."""

import heapq
from collections.abc import Iterable, Iterator
from operator import itemgetter

import jinja2

from phenolens_services.batch.output import REPORT, OutputFolder
from phenolens_services.batch.plots import calibration_curves, histogram, tetrahedron_views
from phenolens_services.batch.record import RunRecord
from phenolens_services.batch.table import Row
from phenolens_services.io.atomic import write_atomically

_MOST_CARDS = 300
_MOST_DOTS = 1500


class _Summary:
    """What the plots need of every row."""

    def __init__(self, run: RunRecord) -> None:
        self._receptors = run.visual_model.receptors if run.visual_model else ()
        in_mm = run.settings.ruler_tick_mm or run.settings.px_per_mm
        self._titles = {
            "confidence": "Confidence",
            **({"length_mm": "Length (mm)"} if in_mm else {"length_px": "Length (px)"}),
            **({"px_per_mm": "Scale (px a mm)"} if in_mm else {"area_px": "Area (px)"}),
            **(
                {"standards_residual_percent": "Grey misfit (%)"}
                if run.settings.standards
                else {"uncalibrated_lab_l_mean": "Uncalibrated L*"}
            ),
            "mean_u": "Mean u",
            "peak_u": "Peak u",
        }
        self._values: dict[str, list[float]] = {column: [] for column in self._titles}
        self._stride = run.found // _MOST_DOTS + 1
        self._cells_each = _MOST_DOTS // run.found
        self._means: dict[str, list[float]] = {}
        self._cells: list[list[float]] = []
        self.failures: list[Row] = []

    def measured(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Take note of each row, and pass on those that did not fail."""
        for index, row in enumerate(rows):
            for column, seen in self._values.items():
                if row.get(column) is not None:
                    seen.append(row[column])
            if row.get("colour_volume") is not None and index % self._stride == 0:
                self._means[row["file"]] = [row[f"mean_{name}"] for name in self._receptors]
                self._cells += row["some_cells"][: self._cells_each]
            if row["status"] != "failed":
                yield row
            elif len(self.failures) < _MOST_CARDS:
                self.failures.append(row)

    def plots(self) -> dict[str, object]:
        views = self._means and tetrahedron_views(self._receptors, self._means, self._cells)
        histograms = [histogram(self._titles[c], seen) for c, seen in self._values.items() if seen]
        return {"histograms": histograms, "tetrahedra": views}


def write_report(folder: OutputFolder, run: RunRecord, rows: Iterable[Row]) -> None:
    """Write the report in one pass over the rows, holding only those that it shows."""
    summary = _Summary(run)
    cards = heapq.nlargest(_MOST_CARDS, summary.measured(rows), key=itemgetter("doubt"))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"figure": _figure, "curves": calibration_curves}
    page = templates.get_template("report.html").render(
        run=run, cards=cards, failures=summary.failures, **summary.plots()
    )
    write_atomically(folder.root / REPORT, page)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
