"""Segmentation with no labels: locate the organism, outline it, cut off what is tied on."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from phenolens.options import Options
from phenolens_services.io.photos import Photo, Pixels
from phenolens_services.io.resizing import resize, size_of
from phenolens_services.runtime.network import Network
from phenolens_services.segmentation.attachments import find_attachments
from phenolens_services.segmentation.locate import Location, PatchGraph
from phenolens_services.segmentation.masks import (
    Binary,
    Field,
    Found,
    bounds_of,
    main_parts,
    spread_points,
    without_specks,
)
from phenolens_services.segmentation.picking import Picker
from phenolens_services.segmentation.prompting import Prompt, Prompter, Proposal
from phenolens_services.segmentation.scenes import is_empty
from phenolens_services.segmentation.window import Window

_MARGIN = 0.15
_WORKING_PIXELS = 90_000


@dataclass(frozen=True)
class PretrainedSegmenter:
    """The four pretrained networks, and the two ways to use them."""

    features: Network
    evidence: Network
    encoder: Network
    decoder: Network

    @property
    def networks(self) -> tuple[Network, ...]:
        return self.features, self.evidence, self.encoder, self.decoder

    def networks_for(self, options: Options) -> tuple[Network, ...]:
        """List the networks that run for these options."""
        by_points = options.points and not options.box
        return (self.features, self.encoder, self.decoder) if by_points else self.networks

    def find(self, photo: Photo) -> Found:
        """Find the organism unaided."""
        picture = photo.view
        scene = Window.whole(size_of(picture))
        location = self._locate(picture, scene)
        patches = scene.turn(location.patches)

        window = Window.around(bounds_of(patches), scene.frame, margin=_MARGIN)
        prompter = self._prompter(picture, window)
        rough = window.cut_field(patches, prompter.size) >= 0.5
        box, inside = bounds_of(rough), spread_points(rough, 4)
        prompts = [Prompt(box=box), Prompt(box=box, inside=inside), Prompt(inside=inside)]
        proposal = prompter.match(rough, prompts, trust=0.5)

        size = _square_pixels(window)
        mask = main_parts(resize(proposal.logits, size) > 0)
        if not mask.any() or is_empty(location, mask, window.cut(picture, size)):
            return Found(np.zeros(photo.size[::-1], np.uint8))
        heat = window.cut_field(scene.turn(location.heat), size)
        tied_on = find_attachments(mask, heat, self._describe(picture, window), prompter)
        if tied_on.any():
            proposal = _redraw_without(tied_on, mask, prompter)
        return _found(proposal, window, photo)

    def follow(self, photo: Photo, prompt: Prompt) -> Found:
        """Outline the object that a prompt points to."""
        picture = photo.view
        scene = Window.whole(size_of(picture))
        boxed = bool(len(prompt.box))
        if not boxed:  # given a point alone, SAM may answer with the spot that it hit
            graph = PatchGraph(self._describe(picture, scene))
            patches = graph.objects_at(scene.places_within(prompt.inside))
            prompt = replace(prompt, box=bounds_of(scene.turn(patches)))
        places = np.concatenate([prompt.box, prompt.inside, prompt.outside])
        corners = np.array([places.min(axis=0), places.max(axis=0)])
        window = Window.around(corners, scene.frame, margin=_MARGIN)
        prompter, prompt = self._prompter(picture, window), prompt.moved(window.places_within)
        rewordings = []
        if boxed:  # in a loose box, SAM offers only the backdrop
            patches = self._locate(picture, window).patches
            tight = bounds_of(patches).clip(*prompt.box)
            inside = prompt.inside if len(prompt.inside) else spread_points(patches, 4)
            if ((tight[0] <= inside) & (inside <= tight[1])).all():
                rewordings.append(replace(prompt, box=tight, inside=inside))
        return _found(prompter.obey(prompt, *rewordings), window, photo)

    def picker(self, picture: Pixels, mask: Binary) -> Picker:
        """Prepare for clicks on a picture, in finer detail around what a mask already holds."""
        windows = [Window.whole(size_of(picture))]
        if mask.any():
            close = Window.around(bounds_of(mask), windows[0].frame, margin=_MARGIN)
            if np.prod(close.size) < 0.7 * np.prod(close.frame):
                windows.insert(0, close)
        return Picker({window: self._prompter(picture, window) for window in windows})

    def _locate(self, picture: Pixels, scene: Window) -> Location:
        small = scene.cut(picture, self.evidence.input_size)
        evidence = self.evidence(pictures=small[None])["evidence"][0]
        return PatchGraph(self._describe(picture, scene)).locate_organism(small, evidence)

    def _describe(self, picture: Pixels, window: Window) -> Field:
        output = self.features(pictures=window.cut(picture, self.features.input_size)[None])
        features = output["features"][0]
        return features / np.linalg.norm(features, axis=-1, keepdims=True)

    def _prompter(self, picture: Pixels, window: Window) -> Prompter:
        return Prompter(window.cut(picture, self.encoder.input_size), self.encoder, self.decoder)


def _square_pixels(window: Window) -> tuple[int, int]:
    """Give a working size for a window that, unlike the networks' inputs, is not stretched."""
    stretch = (max(window.size) / min(window.size)) ** 0.5
    return round(_WORKING_PIXELS**0.5 * stretch), round(_WORKING_PIXELS**0.5 / stretch)


def _redraw_without(tied_on: Binary, mask: Binary, prompter: Prompter) -> Proposal:
    kept = resize(mask & ~tied_on, prompter.size) > 0.5
    dropped = resize(tied_on, prompter.size) > 0.25
    box, inside = bounds_of(kept), spread_points(kept, 4)
    prompts = [
        Prompt(box=box),
        Prompt(box=box, inside=inside),
        Prompt(box=box, inside=inside, outside=spread_points(dropped, 2)),
    ]
    proposal = prompter.match(kept, prompts, trust=1)
    banned = cv2.dilate(dropped.view(np.uint8), None).view(bool) & ~kept
    return replace(proposal, logits=np.where(banned, -np.abs(proposal.logits) - 1, proposal.logits))


def _found(proposal: Proposal, window: Window, photo: Photo) -> Found:
    smooth = cv2.resize(proposal.logits, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    return Found(
        mask=window.paste(without_specks(smooth), photo.size),
        confidence=float(np.clip(proposal.predicted_iou, 0, 1)) * proposal.stability,
    )
