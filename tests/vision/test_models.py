"""Eyes, catches, geometry and blur, against values worked out by hand."""

from itertools import combinations
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from pydantic import ValidationError

from phenolens.errors import InputError
from phenolens.vision import Curve, Droplet, Eye, EyeName, Illuminant, Receptor, VisualModel
from phenolens_cli.eyes import EYES
from phenolens_services.vision import acuity, noise, templates, tetrahedron
from phenolens_services.vision.catches import floored, relative
from phenolens_services.vision.curves import GRID_NM
from phenolens_services.vision.observer import Observer

FULL_VOLUME = 3**0.5 / 8
POSITIVE = st.floats(1e-3, 10)
RAMP = (GRID_NM - 300) / 400


def spike(name, nm, **fields):
    curve = Curve(wavelengths_nm=(nm - 1, nm, nm + 1), values=(0, 7, 0))
    return Receptor(name=name, curve=curve, **fields)


def flat(value, kind=Curve, **fields):
    return kind(wavelengths_nm=(300, 700), values=(value, value), **fields)


SPIKES = Eye(receptors=(spike("s", 400), spike("l", 600)), weber=0.1, cone_ratios=(1, 4))


def test_a_catch_is_reflectance_times_sensitivity_times_photons():
    def catches(**model):
        return Observer.of(VisualModel(eye=SPIKES, **model)).catches(RAMP)

    assert_allclose(catches(), [0.25, 0.75, 0.75])
    assert_allclose(catches(illuminant=flat(2, Illuminant, units="photons")), [0.5, 1.5, 1.5])
    # A joule holds half as many photons again at 600 nm as at 400.
    assert_allclose(catches(illuminant=flat(1, Illuminant, units="energy")), [0.2, 0.9, 0.9])
    assert_allclose(catches(von_kries=True, background=flat(0.5)), [0.5, 1.5, 0.75])


@pytest.mark.parametrize("eye", get_args(EyeName))
def test_grey_is_achromatic_to_every_built_in_eye(eye):
    observer = Observer.of(VisualModel(eye=eye))
    assert_allclose(observer.catches(np.full((2, 3, 401), 0.3)), 0.3)
    assert observer.record.sees_uv == (eye != "human")
    assert eye in EYES


def test_the_default_model_is_recorded_in_full():
    record = Observer.of(VisualModel()).record
    assert (record.eye.name, record.illuminant, record.luminance) == ("avian-uv", "ideal", "d")
    assert_allclose(record.noise, [0.2, 0.1 * 2**0.5, 0.1 * 2**0.5, 0.1])
    assert "double cone" in record.eye.unverified[0]


def test_filters_pass_half_where_they_are_said_to():
    droplet = Droplet(cut_nm=500, mid_nm=520)
    assert templates.droplet_transmission(np.array(520.0), droplet) == pytest.approx(0.5, abs=1e-3)
    media = templates.ocular_transmission(np.array(360.0), half_nm=360)
    assert media == pytest.approx(0.5, abs=2e-3)
    assert templates.self_screened(np.array(1.0), optical_density=1) == pytest.approx(0.9)


def test_a_filter_that_a_curve_includes_is_not_applied_twice():
    def middle_of(includes):
        receptor = Receptor(name="r", curve=flat(1), includes=includes)
        media = Curve(wavelengths_nm=(300, 700), values=(0, 1))
        observer = Observer.of(
            VisualModel(eye=Eye(receptors=(receptor,), ocular_media=media, weber=0.1))
        )
        assert observer.record.eye.receptors[0].includes == includes
        return observer.sensitivities[0] @ GRID_NM

    assert middle_of(("ocular media",)) == pytest.approx(500)
    assert middle_of(()) == pytest.approx(567)


def test_band_weights_give_the_same_catches_as_spectra():
    observer, bands = Observer.of(VisualModel()), np.linspace(310, 700, 16)
    cube = np.random.default_rng(0).random((4, 5, 16))
    assert_allclose(cube @ observer.band_weights(bands), observer.catches(cube, bands))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"eye": SPIKES.model_copy(update={"weber": None})}, "need a Weber fraction"),
        ({"cone_ratios": (1, 2)}, "4 cone ratios"),
        ({"eye": SPIKES.model_copy(update={"receptors": SPIKES.receptors[::-1]})}, "long: s, l"),
        ({"eye": Eye(receptors=(spike("ir", 900),))}, "senses nothing"),
        ({"illuminant": flat(0, Illuminant, units="energy")}, "next to no light"),
        (
            {"illuminant": Illuminant(wavelengths_nm=(400, 700), values=(1, 1), units="energy")},
            "needs UV data",
        ),
        ({"von_kries": True, "background": flat(30)}, "Give fractions"),
    ],
)
def test_a_model_that_cannot_work_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        Observer.of(VisualModel(**model))


@pytest.mark.parametrize(
    "fields",
    [
        {"eye": "eyes/hawk.yaml"},
        {"illuminant": {"wavelengths_nm": [300, 700], "values": [1, 1]}},
        {"illuminant": {"wavelengths_nm": [700, 300], "values": [1, 1], "units": "energy"}},
        {"background": flat(0.2)},
        {"weber": 0},
        {"eye": {"receptors": [{"name": "s"}]}},
        {"eye": {"receptors": [{"name": "s", "peak_nm": 400}] * 2}},
        {"eye": {"receptors": [{"name": f"r{n}", "peak_nm": 400 + n} for n in range(17)]}},
    ],
)
def test_options_are_checked(fields):
    with pytest.raises(ValidationError):
        VisualModel(**fields)


def test_the_floor_is_a_share_of_white_and_keeps_what_is_missing():
    result = floored(np.array([-0.2, 0, 0.5, np.nan]), white=10)
    assert_allclose(result.catches, [1e-3, 1e-3, 0.5, np.nan])
    assert result.raised.mean() == 0.5


def test_distances_by_hand():
    first, second = np.array([np.e, 1]), np.array([1.0, 1])
    assert_allclose(
        noise.chromatic_distances(np.stack([first, second]), noise=(0.3, 0.4))[0], [0, 2]
    )
    # Catches below 1 have negative logarithms, which are as good as any.
    assert_allclose(noise.luminance_distance(first / 9, second / 9, weber=0.1), [10, 0])
    with pytest.raises(InputError, match="not positive"):
        noise.chromatic_distances(np.log([first, second]), noise=(0.3, 0.4))


@given(st.integers(1, 8).flatmap(lambda n: arrays(float, (3, n), elements=POSITIVE)), POSITIVE)
def test_distance_is_the_published_sum_over_pairs_and_ignores_brightness(values, gain):
    first, second, errors = values
    steps = np.log(first / second)
    pairs = sum(
        ((steps[i] - steps[j]) / (errors[i] * errors[j])) ** 2
        for i, j in combinations(range(len(steps)), 2)
    )
    matrix = noise.chromatic_distances(np.array([first, second * gain]), noise=errors)
    assert_allclose(matrix, np.sqrt(pairs / np.sum(errors**-2)) * (1 - np.eye(2)), atol=1e-7)


def test_the_tetrahedron_by_hand():
    assert_allclose(tetrahedron.coordinates(np.array([1.0, 0, 0, 0])), [0, 0, 0.75])
    assert tetrahedron.volume(np.eye(4)) == pytest.approx(0.2165063509)
    assert tetrahedron.volume(np.eye(4) / 2 + 1 / 8) == pytest.approx(FULL_VOLUME / 8)
    grey = tetrahedron.polar(np.full(4, 0.25))
    assert_allclose(grey, [np.nan, np.nan, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    "colours",
    [np.empty((0, 4)), np.full((9, 4), 0.25), np.eye(4)[[1, 2, 3, 3, 1]], np.full((5, 4), np.nan)],
)
def test_colours_that_fill_no_space_have_no_volume(colours):
    assert tetrahedron.volume(colours) == 0


@given(arrays(float, (9, 4), elements=POSITIVE))
def test_a_hull_lies_in_the_tetrahedron_and_holds_its_mixtures(catches):
    colours = relative(catches)
    whole = tetrahedron.volume(colours)
    assert tetrahedron.volume(colours[:6]) - 1e-9 <= whole <= FULL_VOLUME
    mixed = np.vstack([colours, colours.mean(0)])
    assert tetrahedron.volume(mixed) == pytest.approx(whole, abs=1e-9)
    assert tetrahedron.volume(colours[:, ::-1]) == pytest.approx(whole, abs=1e-9)


@pytest.mark.parametrize("period_px", [3, 12, 24, 120])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_grating_at_half_the_acuity_keeps_the_published_contrast(period_px, axis):
    wave = np.cos(2 * np.pi * (np.arange(120) + 0.5) / period_px)
    grating = np.broadcast_to(wave[:, None, None], (120, 7, 1)).swapaxes(0, axis)
    image = (0.5 + 0.4 * grating).astype(np.float32)
    blurred = acuity.blur(image, degrees_per_px=0.01, cycles_per_degree=200 / period_px)
    assert (blurred.shape, blurred.dtype) == (image.shape, np.float32)
    assert_allclose(blurred, 0.5 + 0.4 * np.exp(-3.56 / 4) * grating, atol=5e-4)


def test_a_missing_pixel_does_not_spread():
    image = np.full((20, 30, 5), 0.3, np.float32)
    image[4:9, 5:9] = np.nan
    assert_allclose(acuity.blur(image, degrees_per_px=0.1, cycles_per_degree=1), image, rtol=1e-5)


def test_viewing_distance():
    assert acuity.degrees_per_px(mm_per_px=2, distance_mm=1) == pytest.approx(90)
    with pytest.raises(InputError, match="distance_mm"):
        acuity.degrees_per_px(mm_per_px=2, distance_mm=0)
