"""Geometric morphometrics: Procrustes alignment, its principal components, and tests of groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenolens.analysis.columns import Columns, Floats, Frame, TableSource, Texts, named
from phenolens.analysis.distances import centroid_distances
from phenolens.analysis.formula import Formula, case_notes, complete_rows, read_variables
from phenolens.analysis.landmarks import Landmarks, LandmarkSource, Negatives, read_landmarks
from phenolens.analysis.manova import manova
from phenolens.analysis.pca import Components, principal_components
from phenolens.errors import InputError, listing


@dataclass(frozen=True, eq=False, kw_only=True)
class ShapeAnalysis:
    """The specimens that could be aligned, in their first order."""

    aligned: Floats
    """Specimens x points x (x, y), with y upward, in the tangent space of unit-size shapes."""
    sizes: Frame
    """`centroid_size_px`, and `centroid_size_scaled` where a specimen has a scale."""
    components: Components
    groups: Texts | None
    """Each specimen's values of the formula's categories."""
    manova: Frame | None
    group_distances: Frame | None
    """Procrustes distances between the groups' mean shapes."""
    left_out: dict[str, str]
    """Each specimen that was not aligned, and why."""
    notes: tuple[str, ...]

    def coordinates(self) -> Frame:
        """Give the sizes, and the aligned points as `x1`, `y1`, `x2`, ..."""
        headings = [f"{axis}{n + 1}" for n in range(self.aligned.shape[1]) for axis in "xy"]
        flat = pd.DataFrame(self.aligned.reshape(-1, len(headings)), self.sizes.index, headings)
        return pd.concat([self.sizes, flat], axis=1)


def procrustes(points: Floats) -> Floats:
    """Align specimens x points x 2 by generalised Procrustes analysis (Rohlf and Slice 1990).

    Shapes are centred, scaled to centroid size 1, rotated without reflection, and projected onto
    the tangent space at their mean, which is turned to face as the first specimen does.
    """
    shapes = _unit_shapes(points)
    mean = shapes[0]
    for _ in range(200):
        turned = shapes * np.exp(1j * np.angle(shapes.conj() @ mean))[:, None]
        previous, mean = mean, turned.mean(axis=0) / np.linalg.norm(turned.mean(axis=0))
        if np.linalg.norm(mean - previous) < 1e-13:
            break
    projected = turned + (1 - (turned @ mean.conj()).real)[:, None] * mean
    projected *= np.exp(1j * np.angle(mean.conj() @ shapes[0]))
    return np.stack([projected.real, projected.imag], axis=-1)


def analyse_shape(
    landmarks: LandmarkSource,
    specimens: TableSource | None = None,
    formula: str | None = None,
    *,
    components: int | None = None,
    negatives: Negatives | None = None,
) -> ShapeAnalysis:
    """Align shapes and find their principal components, leaving out those with missing points.

    Args:
        landmarks: See `read_landmarks`.
        specimens: A table with a row for each specimen.
        formula: The table's columns to test by MANOVA, such as `species * site`.
        components: How many components the tests and group distances use; by default, all.
        negatives: See `read_landmarks`.
    """
    if (specimens is None) != (formula is None):
        raise InputError("Give a table of specimens and a formula of its columns together.")
    read = read_landmarks(landmarks, negatives)
    faults = _faults(read.points)
    variables: dict[str, Floats | Texts] = {}
    if formula is not None:
        model = Formula.parse(formula)
        if not model.predictors or () not in model.terms:
            raise InputError(f'{formula!r} needs a column and its intercept, as in "~ species".')
        variables = _variables(read, Columns.of(specimens), model, faults)
    kept = faults == ""
    left_out = {read.names[place]: faults[place] for place in np.flatnonzero(~kept)}
    reasons = listing(f"{name} ({why})" for name, why in left_out.items())
    if kept.sum() < 3:
        raise InputError(
            f"{read.source}: fewer than three specimens can be aligned. Add or complete some. "
            f"Left out: {reasons or 'none'}."
        )
    notes = [*read.notes, *case_notes(variables)]
    if left_out:
        notes.append(f"Left out {len(left_out)} of {len(kept)} specimens: {reasons}.")

    names, points = [read.names[place] for place in np.flatnonzero(kept)], read.points[kept]
    aligned = procrustes(points)
    if (mirrored := _mirrored(points, aligned.mean(axis=0))).any():
        notes.append(f"These would fit better as mirror images: {named(names, mirrored)}.")
    found = principal_components(aligned.reshape(len(names), -1), names)
    size = np.linalg.norm(points - points.mean(axis=1, keepdims=True), axis=(1, 2))
    sizes = {"centroid_size_px": size, "centroid_size_scaled": size * read.scales[kept]}

    groups = tests = distances = None
    if formula is not None:
        if components is not None and not 1 <= components <= len(found.variances):
            raise InputError(f"Choose 1 to {len(found.variances)} components, not {components}.")
        scores = found.scores.to_numpy()[:, :components]
        variables = {name: values[kept] for name, values in variables.items()}
        tests = manova(scores, model.design(variables, len(names)))
        if categories := [values for values in variables.values() if values.dtype == object]:
            groups = np.array([" ".join(each) for each in zip(*categories, strict=True)], object)
            distances = centroid_distances(scores, groups)
    return ShapeAnalysis(
        aligned=aligned,
        sizes=pd.DataFrame(sizes, found.scores.index),
        components=found,
        groups=groups,
        manova=tests,
        group_distances=distances,
        left_out=left_out,
        notes=tuple(notes),
    )


def _unit_shapes(points: Floats) -> NDArray[np.complex128]:
    shapes = points[..., 0] + 1j * points[..., 1]
    shapes -= shapes.mean(axis=-1, keepdims=True)
    return shapes / np.linalg.norm(shapes, axis=-1, keepdims=True)


def _faults(points: Floats) -> Texts:
    """Say why each specimen cannot be aligned; "" if it can."""
    faults = np.full(len(points), "", object)
    faults[(points == points[:, :1]).all(axis=(1, 2))] = "its points coincide"
    for place, sums in enumerate(points.sum(axis=2)):
        if len(missing := np.flatnonzero(np.isnan(sums))):
            faults[place] = f"missing point {listing(map(str, missing + 1))}"
    return faults


def _variables(
    read: Landmarks, table: Columns, model: Formula, faults: Texts
) -> dict[str, Floats | Texts]:
    """Give each specimen's predictors, and add to `faults` those that have none."""
    places = table.places_of(read.names, read.ids)
    variables = read_variables(table.take(places), model.predictors)
    faults[~complete_rows(variables, len(places))] = f"a value is empty in {table.table.name}"
    faults[places < 0] = f"not in {table.table.name}"
    return variables


def _mirrored(points: Floats, mean: Floats) -> NDArray[np.bool_]:
    """Mark shapes whose mirror images have under half their squared distance from the mean."""
    shapes, target = _unit_shapes(points), _unit_shapes(mean).conj()
    return 1 - np.abs(shapes.conj() @ target) < (1 - np.abs(shapes @ target)) / 2 - 1e-12
