"""What posterior draws say, and how far to trust them."""

from collections.abc import Sequence

import numpy as np

from phenolens.analysis.columns import Floats

_MASS = 0.95
_MODE_BINS = 512


def effective_size(chain: Floats) -> float:
    """Count the independent draws that a chain is worth, by Geyer's initial monotone sequence."""
    count = len(chain)
    power = np.abs(np.fft.rfft(chain - chain.mean(), 2 * count)) ** 2
    covariances = np.fft.irfft(power)[: count - count % 2]
    if covariances[0] <= 0:
        return 1.0
    pairs = np.minimum.accumulate(covariances.reshape(-1, 2).sum(axis=1)).clip(0)
    return count / max(2 * pairs.sum() / covariances[0] - 1, 1)


def split_r_hat(chain: Floats) -> float:
    """Compare a chain's four quarters, by rank. Near 1, they agree."""
    ranks = chain[: len(chain) // 4 * 4].argsort().argsort().reshape(4, -1)
    within = ranks.var(axis=1, ddof=1).mean()
    return float(np.sqrt(1 - 1 / ranks.shape[1] + ranks.mean(axis=1).var(ddof=1) / within))


def summarise(chains: Sequence[Floats], *, independent: bool) -> dict[str, float]:
    """Pool one quantity's draws, giving each tree's chain the same weight whatever its length."""
    weights = np.concatenate([np.full(len(chain), 1 / len(chain)) for chain in chains])
    values = np.concatenate(chains)
    order = values.argsort()
    values, weights = values[order], weights[order] / len(chains)
    shares = weights.cumsum() - weights / 2
    starts = shares[shares <= 1 - _MASS]
    lows, highs = np.interp(starts, shares, values), np.interp(starts + _MASS, shares, values)
    shortest = (highs - lows).argmin()
    mean = weights @ values
    sizes = np.array([len(c) if independent else effective_size(c) for c in chains], float)
    errors = np.array([chain.var() for chain in chains]) / sizes
    tail = min(weights[values > 0].sum(), weights[values < 0].sum())
    summary = {
        "mean": mean,
        "sd": np.sqrt(weights @ (values - mean) ** 2),
        "mode": _mode(values, weights, shares, sizes.sum()),
        "low": lows[shortest],
        "high": highs[shortest],
        "p_mcmc": max(2 * tail, 1 / len(values)),
        "ess": sizes.sum(),
        "mcse": np.sqrt(errors.sum()) / len(chains),
        "r_hat": 1.0 if independent else max(map(split_r_hat, chains)),
    }
    return {name: float(value) for name, value in summary.items()}


def _mode(values: Floats, weights: Floats, shares: Floats, size: float) -> float:
    """Find the peak of a kernel density with Silverman's bandwidth, mirrored at the ends."""
    low, first, third, high = np.interp((0, 0.25, 0.75, 0.999), shares, values)
    if third <= first:
        return float(first)
    density, edges = np.histogram(values, _MODE_BINS, (low, high), weights=weights)
    width = 0.9 * (third - first) / 1.34 * size**-0.2
    offsets = np.arange(-_MODE_BINS, _MODE_BINS + 1) * (edges[1] - low)
    mirrored = np.pad(density, _MODE_BINS, "symmetric")
    peak = np.convolve(mirrored, np.exp(-0.5 * (offsets / width) ** 2), "valid").argmax()
    return float(edges[peak : peak + 2].mean())
