"""The region that a click means, when it adds to a mask or takes from it."""

from dataclasses import dataclass

import cv2
import numpy as np

from phenolens_services.io.resizing import border_of, size_of
from phenolens_services.segmentation.masks import Binary, Places, cells_at, spread_points
from phenolens_services.segmentation.prompting import Prompt, Prompter, Proposal
from phenolens_services.segmentation.window import Window

_SLIVER = np.ones((3, 3), np.uint8)  # cells: where two outlines of one edge differ
_CREDIBLE = 0.25  # how far below the best merit a smaller reading may be


@dataclass(frozen=True)
class Picker:
    """Views of one picture that SAM has encoded, the closest first."""

    views: dict[Window, Prompter]

    def pick(self, place: Places, mask: Binary, *, adding: bool, small: bool) -> Binary:
        """Give the region at a place, at the size of `mask`.

        Args:
            place: One (x, y), as shares of the picture.
            mask: The pixels that are already in: of the class when adding, or else of any.
            adding: Whether the region is to join them, or leave.
            small: Take the least region that SAM believes in, and not the likeliest.
        """
        window = next(w for w in self.views if (np.abs(w.places_within(place) - 0.5) <= 0.5).all())
        prompter, click = self.views[window], window.places_within(place)
        reduced = cv2.resize(mask.view(np.uint8), window.frame, interpolation=cv2.INTER_NEAREST)
        held = window.cut_field(reduced, prompter.size) > 0.5
        proposals = prompter.propose(Prompt(inside=click))
        if held.any():  # say which side of the region the rest of the mask is on
            core = spread_points(held, 3)
            core = core[np.linalg.norm(core - click, axis=1) > 0.1]
            joined = Prompt(inside=np.concatenate([click, core]))
            proposals += prompter.propose(joined if adding else Prompt(inside=click, outside=core))

        changes = [_change(proposal, held, click, adding=adding) for proposal in proposals]
        merits = np.array(
            [_merit(*pair, held, adding=adding) for pair in zip(proposals, changes, strict=True)]
        )
        credible = np.flatnonzero(merits >= merits.max() - _CREDIBLE * small)
        best = min(credible, key=lambda index: np.count_nonzero(changes[index]))
        near = cv2.dilate(changes[best].view(np.uint8), _SLIVER, iterations=2).view(bool)
        # What leaves takes its fringe along; what joins keeps SAM's own edge.
        logits = proposals[best].logits if adding else cv2.dilate(proposals[best].logits, _SLIVER)
        if not adding:
            kept = cv2.morphologyEx((held & ~changes[best]).view(np.uint8), cv2.MORPH_OPEN, _SLIVER)
            logits = np.where(kept, proposals[best].logits, np.maximum(logits, 1))
        return window.paste(np.where(near, logits, -8), size_of(mask)).view(bool)


def _change(proposal: Proposal, held: Binary, click: Places, *, adding: bool) -> Binary:
    """Give the connected cells at the click that a proposal would change."""
    differing = (proposal.mask & (~held if adding else held)).view(np.uint8)
    cell = cells_at(click, size_of(held))
    solid = cv2.morphologyEx(differing, cv2.MORPH_OPEN, _SLIVER)
    _, labels = cv2.connectedComponents(solid if solid[cell].all() else differing)
    return (labels == labels[cell]) & (labels > 0)


def _merit(proposal: Proposal, change: Binary, held: Binary, *, adding: bool) -> float:
    if not change.any():
        return -np.inf
    if adding:  # the backdrop lines the edges of the view
        excess = border_of(change).mean() * 4
    else:  # a click seldom means the whole specimen
        excess = (np.count_nonzero(change) / np.count_nonzero(held)) ** 2
    extent = np.log(change.mean()) / (5 if adding else 10)  # the animal, and not a spot on it
    return proposal.predicted_iou + proposal.stability + extent - excess
