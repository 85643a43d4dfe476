"""Saliency and the camouflage metrics, against their authors' values and the time of a peer.

The peer is installed in a temporary folder, without the old libraries that it pins.
"""

import csv
import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.figures import Figure, seconds
from phenolens.analysis.weights import Design, compare_predictors
from phenolens.analysis.weights_tables import read_experiment
from phenolens.camouflage import Camouflage, CamouflageOptions, GaborFilter
from phenolens.contract import Upload
from phenolens.saliency import FEATURES, Saliency, SaliencyOptions
from phenolens.uploads import as_upload
from phenolens_services.io.cones import read_cone_stack
from phenolens_services.operations.camouflage import camouflage
from phenolens_services.operations.saliency import saliency
from phenolens_services.operations.scene import SceneFiles
from phenolens_services.operations.workbench import Workbench

CASES = ("gravel_cryptic", "grass_coloured", "cat_brick_odd")
_PEER = ("visual-clutter==1.0.7", "pyrtools==1.1.1")
_TIMED = "grass_coloured"
_CHANNELS = ("l", "m", "s", "u", "d")
_CLUTTER = {
    "colour": "colour_congestion",
    "luminance": "luminance_congestion",
    "orientation": "orientation_congestion",
    "feature_congestion": "feature_congestion",
    "subband_entropy": "subband_entropy",
}


class Reference:
    """The reference cases, run through the operations."""

    def __init__(self, data: Path, workbench: Workbench) -> None:
        self.folder, self._workbench = data / "reference", workbench

    def stack(self, case: str) -> SceneFiles:
        names = f"{case}_lmsud.tif", f"{case}_mask.png"
        return SceneFiles(*(as_upload(self.folder / "saliency" / name) for name in names))

    def photo(self, case: str) -> Path:
        return self.folder / "clutter" / f"{case}_rgb.png"

    def saliency(self, files: SceneFiles, **options: object) -> Saliency:
        return saliency(self._workbench, files, SaliencyOptions(channels=_CHANNELS, **options))

    def camouflage(self, files: SceneFiles, **options: object) -> Camouflage:
        return camouflage(self._workbench, files, CamouflageOptions(**options))

    def accuracy(self, case: str) -> Iterator[Figure]:
        """Give the greatest error of each kind in one case."""
        files, folder = self.stack(case), self.folder / "saliency"
        rows = json.loads((folder / "target_salience.json").read_text())[case]["target_salience"]
        weightings = [tuple(row[feature] for feature in FEATURES) for row in rows]
        stated = [row["value"] for row in rows]
        result = self.saliency(files, grid_weights=weightings)
        true_map = np.asarray(Image.open(folder / f"{case}_saliency.png")) / 65535
        error = np.abs(result.saliency_map - true_map).max()
        yield Figure(f"{case}: error of the saliency map", error, at_most=1e-3)
        for way, values in {
            "one at a time": [self.saliency(files, weights=w).target_salience for w in weightings],
            "as a grid": [point.target_salience for point in result.grid],
        }.items():
            error = np.abs(np.subtract(values, stated)).max()
            yield Figure(f"{case}: error of target salience, {way}", error, at_most=1e-4)

        table = csv.DictReader((self.folder / "clutter/gabrat.csv").read_text().splitlines())
        errors = []
        for row in (row for row in table if row["case"] == case):
            gabor = GaborFilter(
                sigma_px=row["sigma"], **{k: row[k] for k in ("angles", "gamma", "frequency")}
            )
            found = self.camouflage(files, channels=_CHANNELS, metrics=["gabrat"], gabor=gabor)
            errors.append(abs(found.gabrat - float(row["gabrat"])))
        yield Figure(f"{case}: error of GabRat", max(errors), at_most=1e-6)

        original = json.loads((self.folder / "clutter/clutter.json").read_text())[case]
        found = self.camouflage(SceneFiles(as_upload(self.photo(case))))
        for key, name in _CLUTTER.items():
            error = abs(getattr(found, name) / original["rosenholtz_original"][key] - 1)
            yield Figure(f"{case}: error of {name}, %", 100 * error, at_most=1)


def mixed_model_errors(data: Path) -> Iterator[Figure]:
    """Compare the two predation models with lme4's, which stops a little short of the maximum."""
    folder = data / "reference/mixed-models"
    lme4 = json.loads((folder / "lme4.json").read_text())
    for model, (design, test) in {
        "lmer_ml": (
            Design(outcome="time", response="time", group="bird", covariates=("trial", "distance")),
            lme4["lmer_lrt"]["salience"],
        ),
        "glmer_laplace": (
            Design(outcome="survival", response="survived", group="block"),
            lme4["glmer_lrt_salience"],
        ),
    }.items():
        read = read_experiment(
            folder / f"predation_{design.outcome}.csv", design, metrics=["salience"]
        )
        row = compare_predictors(read.trials, design, metrics=read.metrics).metrics.iloc[0]
        for name, value, tolerance in (
            ("aic", lme4[model]["AIC"], 1e-3),
            ("chi_squared", test["chisq"], 1e-3),
            ("slope", lme4[model]["estimate"]["salience"], 1e-3),
            ("slope_se", lme4[model]["se"]["salience"], 5e-3),
            ("group_variance", lme4[model]["variance"][design.group], 1e-3),
        ):
            error = abs(row[name] - value)
            yield Figure(
                f"{design.outcome}: error of {name} against lme4", error, at_most=tolerance
            )


def measure(data: Path) -> Iterator[Figure]:
    """Score every reference case, and time the one of 600 x 800 pixels."""
    with closing(Workbench()) as workbench:
        reference = Reference(data, workbench)
        for case in CASES:
            yield from reference.accuracy(case)
        yield from mixed_model_errors(data)
        yield from _saliency_speed(reference)
        with peer_installed():
            yield from _clutter_speed(reference)


@contextmanager
def peer_installed() -> Iterator[None]:
    """Let `visual_clutter` be imported."""
    with tempfile.TemporaryDirectory() as folder:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*install, "--target", folder, *_PEER], check=True)
        with mock.patch.object(sys, "path", [*sys.path, folder]):
            yield


def peer_clutter(path: Path) -> Callable[[], object]:
    """Give a function that measures both kinds of clutter with the peer."""
    from visual_clutter import Vlc

    return lambda: (Vlc(str(path)).getClutter_FC(), Vlc(str(path)).getClutter_SE())


def _saliency_speed(reference: Reference) -> Iterator[Figure]:
    compressed = reference.stack(_TIMED)
    array = io.BytesIO()
    np.save(array, read_cone_stack(compressed.photo).planes)
    run = partial(reference.saliency, compressed._replace(photo=Upload("array", array.getvalue())))
    label = "saliency, 600 x 800 x 5"
    once = seconds(run, 21)
    yield Figure(f"{label}, from an array and a PNG mask: ms", 1000 * once, at_most=50)
    yield Figure(
        f"{label}, from a compressed TIFF: ms",
        1000 * seconds(lambda: reference.saliency(compressed)),
    )
    yield Figure(f"{label}, paper variant: ms", 1000 * seconds(partial(run, variant="paper")))
    grid = seconds(partial(run, grid_steps=11))
    yield Figure(f"{label}, 1,331 weightings: single runs", grid / once, at_most=10)
    some = run(grid_steps=11).grid[1::19]
    gaps = [
        point.target_salience - run(weights=[getattr(point, f) for f in FEATURES]).target_salience
        for point in some
    ]
    error = np.abs(gaps).max()
    yield Figure(f"{label}: grid against {len(some)} single runs", error, at_most=1e-4)


def _clutter_speed(reference: Reference) -> Iterator[Figure]:
    from visual_clutter import Vlc

    path = reference.photo(_TIMED)
    peers = {
        "congestion": lambda: Vlc(str(path)).getClutter_FC(),
        "entropy": lambda: Vlc(str(path)).getClutter_SE(),
    }
    for metric, peer in peers.items():
        ours = seconds(
            lambda m=metric: reference.camouflage(SceneFiles(as_upload(path)), metrics=[m])
        )
        yield Figure(f"{metric}, 600 x 800 from a PNG: ms", 1000 * ours)
        yield Figure(
            f"{metric}: times visual-clutter's speed", seconds(peer, 1) / ours, at_least=10
        )
