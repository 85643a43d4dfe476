"""From a network's outputs to a phenotype."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phenolens.embedding import Phenotype
from phenolens_services.embedding.crops import BACKDROP
from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import resize, size_of


def classified(
    vector: NDArray[np.float32], logits: NDArray[np.float32], names: Sequence[str]
) -> Phenotype:
    """Read a trained model's outputs for one picture."""
    confidence = 1 / np.exp(logits - logits.max()).sum()
    return Phenotype(label=names[int(logits.argmax())], confidence=float(confidence), vector=vector)


def pooled(features: NDArray[np.float32], picture: Pixels) -> Phenotype:
    """Average the features (rows x columns x N) of a crop over its specimen, to unit length."""
    # The constant keeps the mean defined for a specimen that is all of the backdrop's grey.
    cover = resize((picture != BACKDROP).any(axis=2), size_of(features)) + 1e-6
    mean = np.tensordot(cover, features, 2)
    return Phenotype(label=None, confidence=None, vector=mean / np.linalg.norm(mean))
