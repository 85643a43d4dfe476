"""Triplet plus classification losses."""

import torch
from torch import Tensor
from torch.nn import functional

from phenolens_training.networks.embedders import Embedder
from phenolens_training.objectives import Objective


class Space(Objective):
    """Every triplet in a batch, with a soft margin (Hermans et al. 2017), and cross-entropy.

    Both terms fade once labels are told apart. Smoothed labels would not: they push every pair of
    labels to one distance, and look-alikes are then hardly closer than the rest.
    """

    outputs = ("vector", "logits")
    network: Embedder

    def __init__(self, network: Embedder, *, mirror: bool = False) -> None:
        super().__init__(network)
        self._mirror = mirror

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        vectors = self.network(pictures).float()
        if self._mirror:
            vectors = (vectors + self.network(pictures.float().flip(2))) / 2
        return vectors, self.network.classifier(vectors).float()

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        vectors = self.network(pictures).float()
        logits = self.network.classifier(vectors).float()
        return functional.cross_entropy(logits, targets) + soft_triplets(vectors, targets)


class PapersSpace(Space):
    """Hoyal Cuthill et al.'s equations S1 and S2, on `Triplets`, with their weights."""

    _EQUAL_STEPS = 1000
    _LATER_WEIGHT = 0.1
    _L2 = 6e-5
    _step = 0

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        self._step += 1
        vectors, logits = self(pictures)
        anchor, same, other = vectors.unflatten(0, (-1, 3)).unbind(1)
        triplet = ((anchor - same).square() - (anchor - other).square()).sum(dim=1).mean()
        weight = 1 if self._step <= self._EQUAL_STEPS else self._LATER_WEIGHT
        size = torch.stack([weights.square().sum() for weights in self.parameters()]).sum()
        return triplet + weight * functional.cross_entropy(logits, targets) + self._L2 * size


def soft_triplets(vectors: Tensor, labels: Tensor) -> Tensor:
    """Average softplus(distance to the same label - distance to another); 0 with no triplet."""
    distances = torch.cdist(vectors, vectors)
    same = labels[:, None] == labels
    partners = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    valid = partners[:, :, None] & ~same[:, None]
    losses = functional.softplus(distances[:, :, None] - distances[:, None])
    return (losses * valid).sum() / valid.sum().clamp(min=1)
