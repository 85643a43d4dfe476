"""A cube through some eyes: adapted catches, distances from the background, and divergences."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.hsi import Average, Contrast, EyeView, HsiOptions
from phenolens_services.hsi.divergence import divergence
from phenolens_services.hsi.eyes import BandEye
from phenolens_services.hsi.spectra import Mask
from phenolens_services.hsi.zones import Zones, surround_of
from phenolens_services.io.cubes import Values
from phenolens_services.vision.catches import FLOOR
from phenolens_services.vision.curves import Floats
from phenolens_services.vision.noise import opponent_axes
from phenolens_services.vision.observer import MIN_COVERAGE

_STEPS_PER_JND = 1000
_NOTABLY_FLOORED = 0.01


class Masks(NamedTuple):
    """The usable pixels of a target and its background. With no target, that is the scene."""

    target: Mask | None
    background: Mask

    @classmethod
    def of(cls, target: Mask | None, usable: Mask, options: HsiOptions, name: str) -> "Masks":
        """Find a target's surround, in the cube that messages call `name`."""
        if target is None:
            parts = {"frame": usable}
        else:
            surround = surround_of(target, options.surround)
            parts = {"target": target & usable, "surround": surround & usable}
        for part, mask in parts.items():
            if not mask.any():
                raise InputError(
                    f"{name}: every pixel of the {part} is clipped or missing in some band. "
                    "Check the exposure, and leave out any bad band."
                )
        return cls(parts.get("target"), mask)


class Seen(NamedTuple):
    """Some eyes' views, and eyes x rows x columns of distances from the background."""

    views: tuple[EyeView, ...]
    chromatic_jnd: Values
    luminance_jnd: Values


def look(
    catches: Values, eyes: Sequence[BandEye], masks: Masks, options: HsiOptions, *, calibrated: bool
) -> Seen:
    """Adapt the channels of every eye x rows x columns, in place, and measure the contrasts."""
    zones = None if masks.target is None else Zones.of(masks.target, masks.background)
    around = zones.surround.pixels if zones else np.flatnonzero(masks.background)
    maps = np.empty((2, len(eyes), *catches.shape[1:]), catches.dtype)
    ends = np.cumsum([len(eye.observer.channels) for eye in eyes])
    usable = np.count_nonzero(catches[0] == catches[0])
    views = []
    for index, (eye, own) in enumerate(zip(eyes, np.split(catches, ends[:-1]), strict=True)):
        model, flat = eye.observer.record, own.reshape(len(own), -1)
        white = eye.observer.white if calibrated else None
        background, raised = adapt(flat, around, white=white, average=options.average)
        chromatic, luminance = maps[:, index]
        logs = np.log(flat)
        chromatic.ravel()[:] = chromatic_jnd(logs[:-1], opponent_axes(model.noise))
        np.divide(logs[-1], model.luminance_noise, out=luminance.ravel())
        sees_colour = len(model.receptors) > 1
        floored_share = raised / (usable * len(own))
        view = EyeView(
            eye=eye.name,
            flags=tuple(_flags(eye, floored_share)),
            visual_model=model,
            channels=eye.observer.channels,
            coverage=eye.coverage.tolist(),
            background_catches=background.tolist(),
            floored_share=floored_share,
            colour=_contrast(chromatic, zones, options.bins) if zones and sees_colour else None,
            luminance=_contrast(luminance, zones, options.bins) if zones else None,
        )
        views.append(view)
    return Seen(tuple(views), *maps)


def adapt(
    catches: Values, around: NDArray[np.intp], *, white: Floats | None, average: Average
) -> tuple[Floats, int]:
    """Floor channels x pixels and divide them by the average of some of those pixels, in place.

    With no catches for a perfect white, the floor is a share of the background's instead.

    Returns:
        The background's catches, and how many catches were raised to the floor.
    """
    background, raised = np.empty(len(catches)), 0
    for channel, values in enumerate(catches):
        sample = values.take(around)
        level = np.abs(sample).mean() if white is None else white[channel]
        least = float(FLOOR * level) or FLOOR
        if low := np.count_nonzero(values < least):
            raised += int(low)
            np.maximum(values, least, out=values)
            np.maximum(sample, least, out=sample)
        mean = sample.mean() if average == "arithmetic" else np.exp(np.log(sample).mean())
        values /= mean
        background[channel] = mean
    return background, raised


def chromatic_jnd(logs: Values, axes: Floats) -> Values:
    """Give the distance from the background of receptors x pixels of log adapted catches."""
    steps = axes.astype(logs.dtype) @ logs
    return np.sqrt(np.einsum("ap,ap->p", steps, steps))


def in_steps(jnd: Values) -> Values:
    """Round distances, so that equal colours are not told apart by errors of arithmetic."""
    return np.rint(jnd * _STEPS_PER_JND)


def _flags(eye: BandEye, floored_share: float) -> Iterator[str]:
    if (least := eye.coverage.min()) < MIN_COVERAGE:
        channel = eye.observer.channels[eye.coverage.argmin()]
        yield f"the bands cover only {least:.0%} of receptor {channel} of {eye.name}"
    if floored_share > _NOTABLY_FLOORED:
        yield f"{floored_share:.1%} of {eye.name}'s catches were raised to {FLOOR:g} of white"


def _contrast(jnd: Values, zones: Zones, bins: int) -> Contrast:
    own, around = zones.target.take(jnd), zones.surround.take(jnd)
    return Contrast(
        kl=divergence(in_steps(own), in_steps(around), zones, bins=bins),
        target_mean_jnd=float(np.abs(own).mean()),
        surround_mean_jnd=float(np.abs(around).mean()),
    )
