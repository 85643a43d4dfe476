"""The optimisers of a recipe: Muon for hidden convolutions if it asks, and AdamW for the rest."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from phenolens_training.recipes import Recipe

_MUON_GAIN = 7  # its learning rate, over AdamW's
_MOMENTUM = 0.9
_ITERATIONS = 4
_QUINTIC = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Optimizer):
    """Momentum whose every direction is given the same length (Jordan et al. 2024).

    torch's own takes no convolutions, and computes in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in group["params"]:
                momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
                momentum.lerp_(weights.grad, 1 - _MOMENTUM)
                matrix = weights.grad.lerp(momentum, _MOMENTUM).flatten(1)
                rate = group["lr"] * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5
                weights.sub_(orthogonalise(matrix).reshape(weights.shape), alpha=rate)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring a matrix's singular values near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    linear, cubic, quintic = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


def make_optimisers(recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Divide the trainable parameters among optimisers, each at its share of the rate."""
    by_adam: dict[float, list[Tensor]] = defaultdict(list)
    by_muon: dict[float, list[Tensor]] = defaultdict(list)
    for name, parameter in recipe.model.named_parameters():
        if parameter.requires_grad:
            shares = (share for part, share in recipe.rate_shares.items() if f".{part}." in name)
            rate = recipe.learning_rate * next(shares, 1.0)
            if recipe.muon and parameter.ndim == 4 and ".head." not in name:
                by_muon[rate * _MUON_GAIN].append(parameter)
            else:
                by_adam[rate].append(parameter)
    adam = torch.optim.AdamW(_groups(by_adam), weight_decay=recipe.weight_decay, fused=True)
    return [adam, Muon(_groups(by_muon))] if by_muon else [adam]


def _groups(by_rate: dict[float, list[Tensor]]) -> list[dict[str, Any]]:
    return [{"params": parameters, "lr": rate} for rate, parameters in by_rate.items()]
