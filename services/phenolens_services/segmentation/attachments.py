"""Telling string and labels, which are tied to a specimen, from its own tail or fins.

Neither cue is enough alone: a tail is unlike the body in DINOv2's features, and SAM often takes in
string. So each long limb of the mask is judged by both.
"""

import numpy as np

from phenolens_services.io.resizing import resize, size_of
from phenolens_services.segmentation.locate import mean_of_greatest
from phenolens_services.segmentation.masks import (
    Binary,
    Field,
    depth_inside,
    distance_from,
    main_parts,
    parts_of,
    spread_points,
)
from phenolens_services.segmentation.prompting import Prompt, Prompter

# Lengths are shares of the body's half thickness.
_CORE_DEPTH = 0.4
_BODY_DEPTH = 0.3
_SHORTEST_LIMB = 1.2

_CORE_HEAT = 0.4
_CORE_NEIGHBOURS = 8
_BODY_LIKENESS = 0.35
_LIKENESS_PER_LOGIT = 0.08
_BELONGING = 0.4


def find_attachments(mask: Binary, heat: Field, features: Field, prompter: Prompter) -> Binary:
    """Find the pixels of a mask that are tied to the organism but are not part of it.

    Args:
        mask: The organism and all that is tied to it, on square pixels.
        heat: `Location.heat`, at the mask's size.
        features: Unit patch vectors, on any grid over the same picture.
        prompter: The same picture.
    """
    depth = depth_inside(mask)
    thickness = float(depth.max())
    core = depth > _CORE_DEPTH * thickness
    core &= heat >= _CORE_HEAT * heat[core].max()
    likeness = resize(_likeness_to(core, features), size_of(mask))

    attachments = np.zeros_like(mask)
    spine = (depth > _BODY_DEPTH * thickness) & (likeness > _BODY_LIKENESS)
    reach = distance_from(spine) - _BODY_DEPTH * thickness
    body = mask & (reach <= 1.5)
    limbs = [
        limb
        for limb in parts_of(mask & ~body, min_area=thickness)
        if reach[limb].max() > _SHORTEST_LIMB * thickness
    ]
    if not limbs or not body.any():
        return attachments

    on_body = Prompt(inside=spread_points(body & (likeness >= np.quantile(likeness[body], 0.2)), 3))
    alone = prompter.match(resize(body, prompter.size) > 0.5, [on_body], trust=0.3)
    vote = resize(alone.logits, size_of(mask))
    for limb in limbs:
        end = limb & (reach > reach[limb].max() / 2)
        if likeness[end].mean() + _LIKENESS_PER_LOGIT * np.median(vote[end]) < _BELONGING:
            attachments |= limb
    if not attachments.any():
        return attachments
    return mask & ~main_parts(mask & ~attachments)


def _likeness_to(region: Binary, features: Field) -> Field:
    cover = resize(region, size_of(features))
    return mean_of_greatest(features @ features[cover > 0.4 * cover.max()].T, _CORE_NEIGHBOURS)
