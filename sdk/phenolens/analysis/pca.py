"""Principal components of the covariance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenolens.analysis.columns import Floats, Frame
from phenolens.errors import InputError


@dataclass(frozen=True, eq=False)
class Components:
    """The components that have any variance, largest first."""

    scores: Frame
    """Specimens x (`pc1`, `pc2`, ...)."""
    variances: Floats
    axes: Floats
    """Components x the original axes. Each one's largest loading is positive."""

    @property
    def variance_share(self) -> Floats:
        return self.variances / self.variances.sum()


def principal_components(values: Floats, names: Sequence[str]) -> Components:
    """Analyse specimens x axes, with n - 1 as the divisor of variances."""
    centred = values - values.mean(axis=0)
    _, sizes, axes = np.linalg.svd(centred, full_matrices=False)
    real = sizes > 1e-10 * np.linalg.norm(values)
    if not real.any():
        raise InputError("The specimens are all alike, so there is no variation to analyse.")
    sizes, axes = sizes[real], axes[real]
    axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))
    headings = [f"pc{number + 1}" for number in range(len(axes))]
    scores = pd.DataFrame(centred @ axes.T, pd.Index(names, name="specimen"), headings)
    return Components(scores, sizes**2 / (len(values) - 1), axes)
