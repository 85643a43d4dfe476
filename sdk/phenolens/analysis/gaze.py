"""Whether people look where a distance or saliency map is low (Risbud 2022, chapter 3)."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from phenolens.analysis.gaze_fixations import TRIAL, find_fixations, read_gaze
from phenolens.analysis.gaze_maps import Floats, SceneMap, correlation, count_under, dwell_map
from phenolens.errors import InputError

__all__ = ["Gaze", "SceneMap", "analyse_gaze", "dwell_map", "find_fixations", "read_gaze"]

SIGMA_DEGREES = 2.0
DIAMETER_DEGREES = 1.0
MEASURES = ("share", "share_over_chance", "rho")

_CURVE = ["map", "group"]
_THRESHOLDS = np.linspace(0, 1, 101).round(2)
_RESAMPLES = 1000
_MAX_PX_PER_DEGREE = 1000


@dataclass(frozen=True)
class Gaze:
    """Thresholds and the cutoff are on each map's own scale, from 0 at its least to 1."""

    cutoff: float
    correlations: pd.DataFrame
    """Of each scene's dwell map with each of its maps."""
    scenes: pd.DataFrame
    """`MEASURES` at the cutoff, for each scene, map and group."""
    curves: pd.DataFrame
    """Their means over scenes at every threshold, with standard errors."""
    comparisons: pd.DataFrame
    """Differences at the cutoff between groups, and between maps."""
    resampled: pd.DataFrame
    """The bootstrap's means at the cutoff, for each map and group."""
    notes: tuple[str, ...]


def analyse_gaze(
    fixations: pd.DataFrame,
    maps: Mapping[str, Mapping[str, SceneMap]],
    *,
    px_per_degree: float,
    cutoff: float | None = None,
    seed: int = 0,
) -> Gaze:
    """Compare fixations with maps.

    Args:
        fixations: From `find_fixations`.
        maps: For each `file`, its maps by name, as `SceneMap.all_of` gives them.
        px_per_degree: The photos' pixels in a degree, as they were shown.
        cutoff: What counts as low. By default, the mean over scenes of the first map's median.
        seed: Of the bootstrap, which resamples scenes.

    Raises:
        InputError: A scene has no map, or no fixation lies on one.
    """
    name = fixations.attrs.get("name", "gaze")
    if not 0 < px_per_degree <= _MAX_PX_PER_DEGREE or not 0 <= (cutoff or 0) <= 1:
        raise InputError(f"px_per_degree runs up to {_MAX_PX_PER_DEGREE}, and cutoff from 0 to 1.")
    if lost := [file for file in fixations["file"].unique() if file not in maps]:
        raise InputError(
            f"{name}: {len(lost)} of its scenes have no map, such as {lost[0]!r}. Map them, "
            "or remove their rows."
        )
    medians, notes = {}, []
    for file in fixations["file"].unique():
        try:
            medians[file], *_ = (np.median(m.normalised().known) for m in maps[file].values())
        except InputError as error:
            notes.append(f"{file} was left out: {error}")
    if not medians:
        raise InputError(f"{notes[0]}. No scene remains: exclude less around the animals.")
    cutoff = float(np.mean(list(medians.values()))) if cutoff is None else cutoff

    levels, radius = np.union1d(_THRESHOLDS, cutoff), px_per_degree * DIAMETER_DEGREES / 2
    parts, correlations = [], []
    for file, seen in fixations[fixations["file"].isin(medians)].groupby("file"):
        for kind, scene in maps[file].items():
            dwell = dwell_map(seen, scene, sigma_px=SIGMA_DEGREES * px_per_degree)
            correlations.append((file, kind, len(seen), correlation(dwell, scene)))
            parts += [
                part.assign(file=file, map=kind)
                for part in _measure_groups(seen, scene.normalised(), levels, radius)
            ]
    table = pd.concat(parts, ignore_index=True)
    scenes = table.loc[table["threshold"] == cutoff, ["file", *_CURVE, *MEASURES, "chance"]]
    if scenes["share"].isna().all():
        raise InputError(f"{name}: no fixation is on a map. Give x and y in the photos' pixels.")
    if fixations[["x", "y"]].abs().max(axis=None) <= 2:
        notes.append("every x and y is near 0: they should be pixels, not shares of the screen")
    if len(medians) < 2:
        notes.append("standard errors and comparisons need more than one scene")
    return Gaze(
        cutoff=cutoff,
        correlations=pd.DataFrame(correlations, columns=["file", "map", "fixations", "r"]),
        scenes=scenes.reset_index(drop=True),
        curves=_curves(table),
        comparisons=_compare(scenes, seed),
        resampled=pd.concat(
            pd.DataFrame({m: _resampled(rows[m], seed) for m in MEASURES}).assign(map=k, group=g)
            for (k, g), rows in scenes.groupby(_CURVE, sort=False)
        ),
        notes=tuple(notes),
    )


def _measure_groups(
    fixations: pd.DataFrame, scene: SceneMap, levels: Floats, radius: float
) -> Iterator[pd.DataFrame]:
    """Give each group's measures of one map, with a row for each threshold."""
    chance = count_under(scene.known, levels) / scene.known.size
    for group, rows in fixations.groupby("group"):
        discs = [scene.around(x, y, radius) for x, y in zip(rows["x"], rows["y"], strict=True)]
        under = np.array([count_under(values, levels) for values, _ in discs])
        share = under.sum(axis=0) / (sum(values.size for values, _ in discs) or math.nan)
        scale = rows["duration_ms"] / rows["trial_ms"] / [area for _, area in discs]
        terms = pd.DataFrame(
            under * scale.to_numpy()[:, None], pd.MultiIndex.from_frame(rows[TRIAL])
        )
        rho = terms.groupby(TRIAL).sum().groupby("subject").mean()  # equation 3.1
        yield pd.DataFrame(
            {
                "group": group,
                "threshold": levels,
                "share": share,
                "chance": chance,
                "share_over_chance": share - chance,
                "rho": rho.mean(),
                "rho_variance": rho.sem() ** 2,
            }
        )


def _curves(table: pd.DataFrame) -> pd.DataFrame:
    curves = table.groupby([*_CURVE, "threshold"], sort=False).agg(
        scenes=("rho", "size"),
        chance=("chance", "mean"),
        share=("share", "mean"),
        share_se=("share", "sem"),
        rho=("rho", "mean"),
        rho_se=("rho_variance", "mean"),
    )
    # The thesis's sigma. A scene with one subject has no variance, and takes the others' mean.
    curves["rho_se"] = np.sqrt(curves["rho_se"] / curves["scenes"])
    return curves.reset_index()


def _resampled(values: "pd.Series[float]", seed: int) -> Floats:
    known = values.dropna().to_numpy()
    if len(known) < 2:
        return np.full(_RESAMPLES, math.nan)
    return np.random.default_rng(seed).choice(known, (_RESAMPLES, len(known))).mean(axis=1)


def _compare(scenes: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Bootstrap the differences within scenes, between curves that share a map or a group."""
    rows: list[tuple[Any, ...]] = []
    for measure in MEASURES:
        wide = scenes.pivot(index="file", columns=_CURVE, values=measure)
        for first, second in combinations(wide.columns, 2):
            differences = (wide[first] - wide[second]).dropna()
            if len(differences) > 1 and (first[0] == second[0] or first[1] == second[1]):
                interval = np.percentile(_resampled(differences, seed), [2.5, 97.5])
                rows.append(
                    (measure, *first, *second, len(differences), differences.mean(), *interval)
                )
    names = ("measure", *_CURVE, "minus_map", "minus_group", "scenes", "difference")
    return pd.DataFrame(rows, columns=[*names, "low_95", "high_95"])
