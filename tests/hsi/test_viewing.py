"""Catches, distances, surrounds, divergences and the scan of peaks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from phenolens import HsiOptions, InputError
from phenolens.vision import Eye, Illuminant, Receptor, VisualModel
from phenolens_services.hsi.divergence import divergence, kl_bits
from phenolens_services.hsi.reflectance import Calibrated
from phenolens_services.hsi.zones import Zones, surround_of
from phenolens_services.io.cubes import Cube, model
from phenolens_services.operations.hsi import view_cube
from phenolens_services.vision.curves import GRID_NM
from tests.hsi.cubes import BANDS_NM, ellipse, scene
from tests.vision.test_pavo import Reference, columns


def see(values, target=None, wavelengths_nm=BANDS_NM, **options):
    source = Calibrated(Cube.of(values, wavelengths_nm), "scale", (), ())
    return view_cube(source, target, HsiOptions(**options))


def test_a_cube_of_pavos_spectra_gives_its_catches_and_distances(client, real_data):
    pavo = Reference(real_data / "reference/pavo")
    table = np.loadtxt(pavo.folder / "spectra_percent.csv", delimiter=",", skiprows=1)
    catches, checked = pavo.rows("catches"), 0
    for case, pairs in pavo.rows("distances").items():
        noise = pavo.cases["distances"][case]
        how, rows = pavo.cases["catches"][noise["catches"]], catches[noise["catches"]]
        curves = [name for name in pavo.curves if name.startswith(f"{how['visual']}.")]
        receptors = [Receptor(name=f"q{i}", curve=pavo.curve(n)) for i, n in enumerate(curves, 1)]
        double = None if how["achromatic"] == "l" else Receptor(name="d", curve=pavo.curve("bt.dc"))
        light = how["illum"] != "ideal" and pavo.curve(how["illum"], Illuminant, units="photons")
        eye = VisualModel(
            eye=Eye(name="eye", receptors=receptors, luminance=double),
            illuminant=light or None,
            weber=noise["implied_e"],
            luminance_weber=noise["weber.achro"],
        )
        names = [row["spectrum"] for row in rows]
        pairs = [pair for pair in pairs if pair["patch1"] == pairs[0]["patch1"]]
        # With every other spectrum as the target, the first of these pairs is the background.
        target = np.array([names]) != pairs[0]["patch1"]
        options = HsiOptions(eyes=[eye], wavelengths_nm=table[:, 0], scale=100)
        view = client.hsi(table[:, None, 1:], options, target=target)

        others = [names.index(pair["patch2"]) for pair in pairs]
        distances = np.abs([view.chromatic_jnd[0, 0, others], view.luminance_jnd[0, 0, others]])
        assert_allclose(distances.T, columns(pairs, "dS", "dL"), rtol=0, atol=1e-5, err_msg=case)
        if not how["vonkries"]:
            ours = view.catches_of("eye")[0] * view.eyes[0].background_catches
            assert_allclose(ours, columns(rows, *(r.name for r in receptors), "lum"), rtol=1e-5)
            checked += 1
    assert checked >= 5


def test_a_dichromats_distances_by_hand():
    values, target = np.full((16, 20, 20), 0.2), ellipse((20, 20), (10, 10), (3, 3))
    values[:, target] *= np.where(np.array(BANDS_NM) > 490, 3, 1)[:, None]
    view = see(values, target, eyes="flounder")
    short, long, _ = np.log(view.catches_of("flounder")[10, 10])
    noise = view.eyes[0].visual_model.noise
    assert view.chromatic_jnd[0, 10, 10] == pytest.approx((long - short) / np.hypot(*noise))
    assert view.luminance_jnd[0, 10, 10] == pytest.approx(long / 0.05)
    assert_allclose(view.catches_of("flounder")[~target], 1)
    assert view.kl_colour_bits == pytest.approx(view.eyes[0].colour.kl.ceiling_bits)


def test_a_brighter_animal_of_the_same_colour_differs_only_in_luminance():
    target = scene()[1]
    view = see(np.linspace(0.1, 0.3, 16, dtype="f4")[:, None, None] * (1 + target), target)
    assert view.kl_colour_bits < 0.01 < 5 < view.kl_luminance_bits


def test_crowded_bands_count_no_more_than_sparse_ones():
    def catches(nm):
        view = see(np.tile(nm[:, None, None] / 1000, (2, 2)), None, nm, eyes="seabass")
        return view.eyes[0].background_catches

    uneven = np.concatenate([np.arange(300.0, 450), np.arange(450, 701, 25)])
    assert_allclose(catches(uneven), catches(GRID_NM))


def test_coverage_is_reported_and_too_little_is_refused():
    view = see(scene()[0], eyes=("flounder", "seabass"))
    assert view.eyes[1].flags == ("the bands cover only 61% of receptor s of seabass",)
    with pytest.raises(InputError, match="A UV eye needs UV data"):
        see(scene()[0][2:], None, BANDS_NM[2:], eyes="avian-uv")
    with pytest.raises(InputError, match="gaps of over 50 nm"):
        see(scene()[0][:3], None, (300, 500, 700))


def test_results_depend_on_neither_exposure_nor_strips(monkeypatch):
    values, target = scene()
    values[3, 40:43] = np.nan
    whole = see(values, target)
    monkeypatch.setattr(model, "_STRIP_VALUES", 7 * 16 * 96)
    strips = see(values * 2, target)
    assert whole.bad_px == strips.bad_px == 3 * 96
    assert_allclose(strips.chromatic_jnd, whole.chromatic_jnd, atol=1e-5)
    assert strips.kl_colour_bits == pytest.approx(whole.kl_colour_bits, abs=1e-3)


def test_a_step_takes_every_nth_pixel():
    values, target = scene()
    thinned, small = see(values, target, step_px=5), see(values[:, ::5, ::5], target[::5, ::5])
    assert_allclose(thinned.catches, small.catches, rtol=1e-6)


def test_the_preview_is_srgb():
    greys = np.tile(np.float32([0, 0.002, 0.18, 1, 9]), (16, 1, 1))
    assert see(greys).preview[0].T.tolist() == [[0, 6, 118, 255, 255]] * 3
    red = see(np.tile(np.array(BANDS_NM)[:, None, None] > 590, (2, 2)) + 0.02).preview[0, 0]
    assert red[0] > 2 * red[1:].max(initial=0).item()


@given(st.integers(0, 79), st.integers(0, 59), st.integers(1, 14), st.integers(1, 14))
def test_surrounds(x, y, across, down):
    target = ellipse((60, 80), (x, y), (across, down))
    distances = ndimage.distance_transform_edt(~target)
    ring = (distances > 0) & (distances <= 2 * np.sqrt(target.sum() / np.pi))
    assert_array_equal(surround_of(target), ring)
    narrow = surround_of(target, "area")
    assert (narrow & (distances < distances[narrow].max() - 1e-4)).sum() < target.sum()
    assert narrow.sum() >= target.sum()


def _normals(mean, sd):
    return (-np.log(sd) + (sd**2 + mean**2) / 2 - 0.5) / np.log(2)


@pytest.mark.parametrize(
    ("target", "surround", "exact"),
    [
        (("normal", 0, 1), ("normal", 0, 1), 0),
        (("normal", 1, 1), ("normal", 0, 1), _normals(1, 1)),
        (("normal", 0, 0.5), ("normal", 0, 1), _normals(0, 0.5)),
        (("normal", 0.5, 1.2), ("normal", 0, 1), _normals(0.5, 1.2)),
        (("exponential", 1), ("exponential", 2), 1 - 0.5 / np.log(2)),
        (("binomial", 1, 0.5), ("binomial", 1, 0.25), 0.5 + 0.5 * np.log2(2 / 3)),
    ],
)
def test_divergence_agrees_with_the_closed_form(target, surround, exact):
    random = np.random.default_rng(0)
    own, around = (getattr(random, d)(*p, size=200_000) + 0.0 for d, *p in (target, surround))
    assert kl_bits(own, around, bins=127) == pytest.approx(exact, rel=0.03, abs=0.002)
    assert kl_bits(own, around) == pytest.approx(exact, rel=0.09, abs=0.002)


def test_intervals_hold_the_closed_form_where_neighbours_are_alike():
    random, target = np.random.default_rng(0), ellipse((160, 160), (80, 80), (40, 30))
    zones, held = Zones.of(target, surround_of(target)), []
    for _ in range(50):
        field = ndimage.gaussian_filter(random.normal(size=target.shape), 1)
        kl = divergence(*(zone.take(field / field.std() + target) for zone in zones), zones)
        assert kl.high_bits - kl.low_bits < 0.8
        held.append(kl.low_bits < _normals(1, 1) < kl.high_bits)
    assert np.mean(held) > 0.85


def test_the_scan_finds_the_pigment_that_sees_the_difference():
    values, target = scene(tint=0.5)
    view = see(values, target, scan={"receptors": 2, "step_nm": 30})
    assert view.scan.best.peaks_nm[0] < 540 < 580 < view.scan.best.peaks_nm[1]
    assert view.scan.held_out_bits > 2 * view.kl_colour_bits
    hidden = see(scene(tint=0)[0], target, scan={"receptors": 2, "step_nm": 30})
    assert hidden.scan.held_out_bits < 0.2
