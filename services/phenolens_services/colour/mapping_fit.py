"""Fit a cone mapping from a camera's curves or a chart, after Troscianko and Stevens (2015)."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError, LimitError
from phenolens.vision import Illuminant, LightUnits, VisualModel
from phenolens_services.colour import uv_proxy
from phenolens_services.colour.library import generated_spectra
from phenolens_services.colour.mapping import Channel, ConeMapping
from phenolens_services.colour.mapping_regression import folds, regress
from phenolens_services.colour.mapping_terms import Polynomial
from phenolens_services.colour.uv_criteria import meets_criteria, spans_criteria, uv_bands
from phenolens_services.io.spectra import Spectra
from phenolens_services.io.spectra.reading import file_name
from phenolens_services.vision.catches import FLOOR, floored, relative
from phenolens_services.vision.curves import Floats, light_on_grid, measured, resample, uv_share
from phenolens_services.vision.observer import MIN_COVERAGE, Observer

MIN_SAMPLES = 12
MAX_SAMPLES = 20_000
MIN_HELD_OUT_R2 = 0.8
CHANNEL_NOISE = 0.01
"""The relative noise given to simulated channels, so that no term leans on tiny differences."""
_GENERATED = 6000
_LEAST_COLOUR_SPREAD = 0.003  # in relative catch, along the direction that varies least
_CHANNELS: dict[str, Channel] = {name.casefold(): name for name in get_args(Channel)}


def fit_to_camera(
    camera: Spectra,
    model: VisualModel,
    *,
    illuminant: Illuminant | None = None,
    library: Spectra | None = None,
    camera_units: LightUnits = "energy",
) -> ConeMapping:
    """Fit a mapping on simulated photos of a library of spectra.

    Args:
        camera: Sensitivities through the lens and filters, named for their channels.
        model: The eye, and the light that it sees by.
        illuminant: The light of the photos. By default, ideal.
        library: Reflectance in fractions. By default, generated spectra.
        camera_units: Whether the sensitivities are per unit of energy or per photon.
    """
    observer = _observer(model)
    channels = _channels(camera.names, camera.source)
    weights = camera_weights(camera, illuminant=illuminant, camera_units=camera_units)
    _require_uv(observer, camera.source, has_uv=bool(uv_share(weights).max() > 0.5))
    library = library or generated_spectra(_GENERATED, seed=0)
    _check_count(len(library.names), library.source)
    observer.require_coverage(library.wavelengths_nm, library.source)
    responses = camera_responses(weights, library)
    responses *= np.random.default_rng(0).normal(1, CHANNEL_NOISE, responses.shape)
    fitted_on = {
        "camera": f"{file_name(camera.source)} (per unit of {camera_units})",
        "illuminant": f"{illuminant.name} ({illuminant.units})" if illuminant else "ideal",
        "spectra": file_name(library.source),
    }
    remedy = f"Check the curves in {camera.source}, or choose an eye that they can stand in for."
    return _fit(responses, channels, library, observer, fitted_on, remedy)


def fit_to_chart(
    responses: Floats, channels: Sequence[str], chart: Spectra, model: VisualModel
) -> ConeMapping:
    """Fit a mapping on photos of a chart.

    Args:
        responses: Patches x channels, in fractions normalised to grey standards. A patch with a
            NaN, such as a clipped one, is left out.
        channels: Their names, each a `Channel`.
        chart: The patches' reflectance in fractions, in the same order.
        model: The eye, and the light that it sees by.
    """
    observer = _observer(model)
    named = _channels(channels, chart.source)
    if responses.shape != (len(chart.names), len(named)):
        raise InputError(
            f"{chart.source}: {len(chart.names)} spectra and {len(named)} channels do not match "
            f"measurements of shape {responses.shape}. Give one spectrum for each patch."
        )
    _require_uv(observer, chart.source, has_uv=any(name.startswith("u") for name in named))
    usable = np.flatnonzero(np.isfinite(responses).all(1))
    _check_count(len(usable), chart.source)
    names = tuple(chart.names[patch] for patch in usable)
    chart = Spectra(chart.source, names, chart.wavelengths_nm, chart.values[usable])
    remedy = "Check that the patches are in the spectra's order, evenly lit and not clipped."
    fitted_on = {"chart": file_name(chart.source)}
    return _fit(responses[usable].astype(float), named, chart, observer, fitted_on, remedy)


def camera_weights(
    camera: Spectra, *, illuminant: Illuminant | None, camera_units: LightUnits = "energy"
) -> Floats:
    """Give channels x `GRID_NM`: each wavelength's share in a channel's response to white."""
    curves = np.nan_to_num(resample(camera.values, camera.wavelengths_nm)).clip(0)
    light = light_on_grid(illuminant, units=camera_units)
    for name, curve in zip(camera.names, curves, strict=True):
        if not curve.any():
            raise InputError(f"{camera.source}: {name} is zero from 300 to 700 nm. Leave it out.")
        if illuminant and (
            curve @ measured(illuminant.wavelengths_nm) < MIN_COVERAGE * curve.sum()
            or curve @ light <= FLOOR * light.max() * curve.sum()
        ):
            raise InputError(
                f"{illuminant.name}: it has no light, or no values, for much of channel {name} of "
                f"{camera.source}. Give the photos' light from 300 to 700 nm."
            )
    return curves * light / (curves @ light)[:, None]


def camera_responses(weights: Floats, spectra: Spectra) -> Floats:
    """Give spectra x channels, as a camera with these `camera_weights` reads them."""
    inside = measured(spectra.wavelengths_nm)
    coverage = weights @ inside
    if coverage.min() < MIN_COVERAGE:
        raise InputError(
            f"{spectra.source}: the spectra cover only {coverage.min():.0%} of one of the camera's "
            "channels. Give spectra from 300 to 700 nm, or leave that channel out."
        )
    values = resample(spectra.values, spectra.wavelengths_nm)
    return values[:, inside] @ weights[:, inside].T / coverage


def r_squared(estimate: Floats, truth: Floats) -> Floats:
    """Give the share of each column's variance that an estimate explains."""
    return 1 - ((estimate - truth) ** 2).mean(0) / truth.var(0)


def relative_error(estimate: Floats, truth: Floats) -> float:
    """Give the mean absolute error in relative catch, for samples x (receptors, luminance)."""
    shares = [relative(floored(catches[:, :-1]).catches) for catches in (estimate, truth)]
    return float(np.abs(shares[0] - shares[1]).mean())


def _fit(
    responses: Floats,
    channels: tuple[Channel, ...],
    spectra: Spectra,
    observer: Observer,
    fitted_on: dict[str, str],
    remedy: str,
) -> ConeMapping:
    truth = observer.catches(spectra.values, spectra.wavelengths_nm, spectra.source)
    truth /= observer.white
    _require_colours(truth, spectra.source)
    with_uv = observer.record.sees_uv and spans_criteria(spectra.wavelengths_nm)
    if with_uv:
        bands = uv_proxy.band_targets(spectra)
        exact = meets_criteria(truth[:, 0], *uv_bands(spectra.values, spectra.wavelengths_nm))

    def fit_on(rows: NDArray[np.bool_]) -> tuple[Polynomial, uv_proxy.UvProxy | None]:
        cones = regress(responses[rows], truth[rows])
        if not with_uv:
            return cones, None
        u = cones(responses[rows])[:, 0]
        return cones, uv_proxy.UvProxy.fit(responses[rows], bands[rows], u, exact[rows])

    # Terms are chosen afresh within each fold, so the held-out samples play no part in that.
    estimate, marked = np.empty_like(truth), np.empty(len(truth), bool)
    for held in folds(len(truth)):
        cones, proxy = fit_on(~held)
        estimate[held] = cones(responses[held])
        if proxy:
            marked[held] = proxy(responses[held], estimate[held, 0])
    r2 = dict(zip(observer.channels, r_squared(estimate, truth).tolist(), strict=True))
    if not min(r2.values()) >= MIN_HELD_OUT_R2:
        worst = min(r2, key=r2.__getitem__)
        raise InputError(
            f"{spectra.source}: the mapping predicts receptor {worst} with a held-out R² of only "
            f"{r2[worst]:.2f}, and {MIN_HELD_OUT_R2} is needed. {remedy}"
        )
    cones, proxy = fit_on(np.ones(len(truth), bool))
    return ConeMapping(
        channels=channels,
        visual_model=observer.record,
        fitted_on=fitted_on,
        samples=len(truth),
        held_out_r2=r2,
        held_out_relative_error=relative_error(estimate, truth),
        uv_proxy=uv_proxy.NAME if proxy else None,
        uv_proxy_agreement=float(np.mean(marked == exact)) if proxy else None,
        cones=cones,
        uv=proxy,
    )


def _observer(model: VisualModel) -> Observer:
    """Give the observer adapted to white, which is what normalising to standards amounts to."""
    if model.background:
        raise InputError(
            f"{model.background.name}: a mapping's catches are relative to white, so it takes no "
            "background. Leave it out."
        )
    return Observer.of(model.model_copy(update={"von_kries": True}))


def _channels(names: Sequence[str], source: str) -> tuple[Channel, ...]:
    channels = tuple(_CHANNELS[key] for name in names if (key := name.casefold()) in _CHANNELS)
    if len(set(channels)) != len(names) or len(names) < 2:
        raise InputError(
            f"{source}: the channels are called {', '.join(names[:8])}. Name two or more, each "
            "once, from vR, vG and vB (the visible photo) and uR, uG and uB (the UV photo)."
        )
    return channels


def _require_uv(observer: Observer, source: str, *, has_uv: bool) -> None:
    if observer.record.sees_uv and not has_uv:
        raise InputError(
            f"{source}: no channel records UV, which {observer.record.eye.name} sees. "
            "Add the UV photo's channels, or choose an eye without UV, such as human."
        )


def _check_count(count: int, source: str) -> None:
    if count > MAX_SAMPLES:
        raise LimitError(f"{source}: a mapping takes at most {MAX_SAMPLES:,} spectra. Give fewer.")
    if count < MIN_SAMPLES:
        raise InputError(f"{source}: {count} colours are too few. Give {MIN_SAMPLES} or more.")


def _require_colours(truth: Floats, source: str) -> None:
    """Refuse greys and the like, whose brightness alone would earn a high R²."""
    shares = relative(floored(truth[:, :-1]).catches)
    spreads = np.linalg.svd(shares - shares.mean(0), compute_uv=False) / np.sqrt(len(shares))
    if np.any(spreads[: min(3, len(spreads) - 1)] < _LEAST_COLOUR_SPREAD):
        raise InputError(
            f"{source}: to this eye the spectra vary too little in hue to fit a mapping. "
            "Add colours that differ for every receptor, the shortest included."
        )
