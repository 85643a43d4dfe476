"""The Kullback-Leibler divergence of a target's values from its surround's, in bits.

Bins hold equal shares of the target, so no rising change of scale alters the result: luminance
and its logarithm give the same. Each of the surround's bins gets half a count more, which keeps
the result finite.
"""

import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens.hsi import Divergence
from phenolens_services.hsi.zones import Sample, Zones
from phenolens_services.io.cubes import Values
from phenolens_services.vision.curves import Floats

_PSEUDO_COUNT = 0.5
_LEAST_PER_BIN = 10
_INTERVAL = (0.025, 0.5, 0.975)


def kl_bits(target: Values, surround: Values, *, bins: int = 32) -> float:
    """Give the divergence between two lists of values."""
    ordered = np.sort(target), np.sort(surround)
    edges = _edges(ordered[0], len(surround), bins)
    counts = (np.diff(v.searchsorted(edges, "right"), prepend=0, append=len(v)) for v in ordered)
    return float(_bits(*counts))


def divergence(target: Values, surround: Values, zones: Zones, *, bins: int = 32) -> Divergence:
    """Give the divergence between the values of some zones' pixels, with a 95% interval.

    Resampling adds noise, which can only raise a divergence, so the replicates' percentiles are
    moved to put their median on the estimate. Tiles are few, so they are widened as Student's are.
    """
    edges = _edges(np.sort(target), len(surround), bins)
    own = _histograms(target, edges, zones.target)
    around = _histograms(surround, edges, zones.surround)
    shares = own.sum(0, dtype=float)
    bits = float(_bits(shares, around.sum(0, dtype=float)))
    replicates = _bits(zones.target.draws @ own, zones.surround.draws @ around)
    low, middle, high = np.quantile(replicates, _INTERVAL).tolist()
    apart = np.zeros(len(shares))
    apart[shares.argmin()] = len(surround)
    tiles = max(min(len(own), len(around)), 2)
    student = scipy.special.stdtrit(tiles - 1, _INTERVAL[-1]) / scipy.special.ndtri(_INTERVAL[-1])
    widening = float(student * np.sqrt(tiles / (tiles - 1)))
    return Divergence(
        bits=bits,
        low_bits=max(bits + widening * (low - middle), 0),
        high_bits=bits + widening * (high - middle),
        bins=len(edges) + 1,
        ceiling_bits=float(_bits(shares, apart)),
    )


def _edges(ordered: Values, others: int, bins: int) -> Values:
    """Give the bins' upper edges. A value that fills several bins gets one to itself."""
    bins = max(2, min(bins, min(len(ordered), others) // _LEAST_PER_BIN))
    edges = ordered[(np.arange(1, bins) * len(ordered) - 1) // bins]
    tied = edges[1:][edges[1:] == edges[:-1]] if bins > 2 else edges[edges == ordered[0]]
    return np.union1d(edges, np.nextafter(tied, -np.inf))


def _histograms(values: Values, edges: Values, sample: Sample) -> NDArray[np.float32]:
    """Give tiles x bins."""
    # A vectorised comparison for each edge is several times faster than a search for each value.
    places = np.zeros(len(values), np.uint8)
    for edge in edges:
        places += (values > edge).view(np.uint8)
    tiles, bins = sample.draws.shape[1], len(edges) + 1
    counts = np.bincount(sample.tiles * bins + places, minlength=tiles * bins)
    return counts.reshape(tiles, bins).astype(np.float32)


def _bits(target: Values, surround: Values) -> Floats:
    smoothed = surround + _PSEUDO_COUNT
    shares = (counts / counts.sum(-1, keepdims=True) for counts in (target, smoothed))
    return np.maximum(scipy.special.rel_entr(*shares).sum(-1), 0) / np.log(2)
