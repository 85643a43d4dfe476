"""Asking SAM 2 for masks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from phenolens_services.io.photos import Pixels
from phenolens_services.runtime.network import Network
from phenolens_services.segmentation.masks import Binary, Field, Places, cells_at, overlap

_CORNERS = np.array([(0.02, 0.02), (0.02, 0.98), (0.98, 0.02), (0.98, 0.98)])


def _nowhere() -> Places:
    return np.empty((0, 2))


@dataclass(frozen=True, kw_only=True)
class Prompt:
    """Hints at where an object is."""

    box: Places = field(default_factory=_nowhere)
    """Two corners, or none."""
    inside: Places = field(default_factory=_nowhere)
    outside: Places = field(default_factory=_nowhere)

    def moved(self, move: Callable[[Places], Places]) -> "Prompt":
        """Give the same hints in another frame."""
        return Prompt(box=move(self.box), inside=move(self.inside), outside=move(self.outside))


@dataclass(frozen=True)
class Proposal:
    """One of SAM's masks, at a quarter of its input size."""

    logits: Field
    predicted_iou: float

    @property
    def mask(self) -> Binary:
        return self.logits > 0

    @property
    def stability(self) -> float:
        """How little the mask changes with its threshold, from 0 to 1."""
        return overlap(self.logits > 1, self.logits > -1)


class Prompter:
    """A picture that has been encoded once, and can be prompted cheaply many times."""

    def __init__(self, picture: Pixels, encoder: Network, decoder: Network) -> None:
        self._features = encoder(pictures=picture[None])
        self._decoder = decoder
        self.size = (picture.shape[1] // 4, picture.shape[0] // 4)

    def propose(self, prompt: Prompt) -> list[Proposal]:
        """Give SAM's four readings of a prompt."""
        kinds = [2, 3][: len(prompt.box)] + [1] * len(prompt.inside) + [0] * len(prompt.outside)
        points = np.concatenate([prompt.box, prompt.inside, prompt.outside], dtype=np.float32)
        output = self._decoder(**self._features, points=points, kinds=np.array(kinds, np.int32))
        return list(map(Proposal, output["masks"], output["iou"].tolist()))

    def obey(self, prompt: Prompt, *rewordings: Prompt) -> Proposal:
        """Give the reading of a prompt with a box that a person most likely meant."""
        corners = cells_at(prompt.box[0] + _CORNERS * (prompt.box[1] - prompt.box[0]), self.size)

        def merit(proposal: Proposal) -> float:
            mask = proposal.mask
            # A box means the whole animal in it: not a spot on it, nor the backdrop around it.
            extent = np.log(mask.mean() + 1e-9) / 4
            backdrop = mask[corners].mean() ** 2
            trespass = mask[cells_at(prompt.outside, self.size)].sum()
            return proposal.predicted_iou + proposal.stability + extent - 2 * backdrop - trespass

        return max((p for each in (prompt, *rewordings) for p in self.propose(each)), key=merit)

    def match(self, target: Binary, prompts: Iterable[Prompt], *, trust: float) -> Proposal:
        """Give the proposal that best fits a rough mask. `trust` weighs SAM's own opinion."""
        return max(
            (proposal for prompt in prompts for proposal in self.propose(prompt)),
            key=lambda p: overlap(p.mask, target) + trust * p.predicted_iou + p.stability / 2,
        )
