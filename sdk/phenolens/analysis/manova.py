"""Multivariate analysis of variance, with sequential sums of squares as in R's `manova`."""

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.special import fdtrc

from phenolens.analysis.columns import Floats, Frame
from phenolens.analysis.formula import Design
from phenolens.errors import InputError


def manova(values: Floats, design: Design) -> Frame:
    """Test each term after those before it, on specimens x responses.

    Returns:
        A row for each term and statistic: `term`, `test`, `statistic`, `f`, `df1`, `df2`, `p`,
        and `r_squared`, the term's share of the responses' total variance.
    """
    responses, spare = values.shape[1], len(values) - design.matrix.shape[1]
    basis = np.linalg.qr(design.matrix).Q
    fitted = basis.T @ values
    residuals = values - basis @ fitted
    if (rank := np.linalg.matrix_rank(residuals, rtol=1e-9)) < responses:
        raise InputError(
            f"{len(values)} specimens leave room to test {rank} components, not {responses}. "
            "Set components (--components) to fewer."
        )
    total = values.var(axis=0).sum() * len(values)
    rows = []
    for term, columns in design.terms.items():
        if term == "(Intercept)":
            continue
        part = fitted[columns]
        roots = eigh(part.T @ part, residuals.T @ residuals, eigvals_only=True).clip(0)
        for test, (statistic, ratio, df1, df2) in _tests(roots, len(part), spare).items():
            f = ratio * df2 / df1 if df2 > 0 else np.nan
            share = (part**2).sum() / total
            rows.append((term, test, statistic, f, df1, df2, fdtrc(df1, df2, f), share))
    headings = ["term", "test", "statistic", "f", "df1", "df2", "p", "r_squared"]
    return pd.DataFrame(rows, columns=headings).set_index("term")


def _tests(roots: Floats, q: int, spare: int) -> dict[str, tuple[float, float, float, float]]:
    """Give each statistic, the ratio that its F approximation scales, and its two degrees."""
    p = len(roots)
    s, larger = min(p, q), max(p, q)
    pillai, wilks = (roots / (1 + roots)).sum(), np.exp(-np.log1p(roots).sum())
    t = np.sqrt((p**2 * q**2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1.0
    wilks_df = t * (spare - (p - q + 1) / 2) - (p * q - 2) / 2
    return {
        "pillai": (pillai, pillai / (s - pillai), p * q, s * (spare - p + s)),
        "wilks": (wilks, wilks ** (-1 / t) - 1, p * q, wilks_df),
        "hotelling_lawley": (roots.sum(), roots.sum() / s, p * q, s * (spare - p - 1) + 2),
        "roy": (roots.max(), roots.max(), larger, spare - larger + q),
    }
