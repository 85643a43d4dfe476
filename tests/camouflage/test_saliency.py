import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import ndimage

from phenolens import InputError
from phenolens.saliency import FEATURES, SaliencyOptions
from phenolens_services.saliency.normalising import by_competition, by_local_maxima
from phenolens_services.saliency.resampling import pyramid, resize_cubic
from phenolens_services.saliency.salience import salience_grid, saliency_map, target_salience
from tests.camouflage.scenery import CHANNELS, SHAPE, bark, stack, triangle

VARIANTS = pytest.mark.parametrize("variant", ["code", "paper"])
UV_PATCH = (1, 1, 1, 2, 1)


@pytest.fixture
def run(client):
    def run(scene, target=None, **options):
        target = triangle() if target is None else target
        asked = SaliencyOptions(**{"channels": CHANNELS} | options)
        return client.saliency(scene, asked, target=target)

    return run


@VARIANTS
def test_a_uv_patch_stands_out_only_to_an_eye_that_compares_uv(run, variant):
    seen = run(stack(UV_PATCH), variant=variant)
    unseen = run(stack(UV_PATCH), variant=variant, opponents="L-M, m-s")
    assert (len(seen.opponents), unseen.opponents) == (6, (("l", "m"), ("m", "s")))
    assert seen.conspicuity_maps[1].any()
    assert not unseen.conspicuity_maps[1].any()
    assert seen.target_salience > unseen.target_salience + 0.05
    assert unseen.target_salience == pytest.approx(run(stack(), variant=variant).target_salience)
    assert seen.provenance.method == f"pike-2018-{variant}"


def test_luminance_comes_from_the_chosen_channel(run):
    scene = stack((3, 1, 1, 1, 1))
    by_d, by_l = (run(scene, luminance=name, weights=(1, 0, 0)) for name in ("d", "L"))
    assert (by_d.scene.luminance, by_l.scene.luminance) == (("d",), ("l",))
    assert by_l.target_salience > 0.3 > by_d.target_salience


@pytest.mark.parametrize(("names", "pairs"), [("d", 0), ("s,l", 1), ("a,b,c,e,f,g,d", 15)])
def test_any_number_of_channels(run, names, pairs):
    scene = np.dstack([bark(seed) for seed in range(names.count(",") + 1)])
    result = run(scene, channels=names)
    assert (len(result.opponents), result.conspicuity_maps[1].any()) == (pairs, bool(pairs))


@VARIANTS
@pytest.mark.parametrize("light", [1e-20, 3.7, 1e20])
def test_the_amount_of_light_changes_nothing(run, variant, light):
    scene = stack((1, 1.5, 1, 2, 1.2))
    first, second = (run(s, variant=variant).saliency_map for s in (scene, scene * light))
    np.testing.assert_allclose(first, second, atol=1e-3)


@VARIANTS
@pytest.mark.parametrize("colour", [(0,) * 5, (0.3,) * 5, (0.7, 0.1, 0.33, 0.9, 0.41)])
def test_nothing_is_salient_in_a_flat_or_black_scene(run, variant, colour):
    result = run(np.full((*SHAPE, 5), colour, np.float32), variant=variant, grid_steps=2)
    assert not result.saliency_map.any()
    assert {result.target_salience, *(point.target_salience for point in result.grid)} == {0}
    assert result.flags == ("it has no contrast, so nothing is salient",)


def test_rounding_does_not_decide_a_symmetric_scene(client):
    square = np.pad(np.ones((16, 16), bool), 120)
    values = [
        client.saliency(np.where(square, light, dark), target=square).target_salience
        for dark, light in ((0, 1.0), (0, 0.58), (0.1, 0.58), (0.1, 0.59))
    ]
    assert min(values) > 0.5
    assert np.ptp(values) < 2e-3


def test_a_small_scene_says_which_scales_it_lost_and_a_tiny_one_is_refused(run):
    small = run(stack()[:100, :100], triangle()[:100, :100])
    assert small.scales == ((2, 4), (2, 4), (3, 4), (3, 4))
    assert "only 4 of the 6" in small.flags[0]
    with pytest.raises(InputError, match="array: 100 x 43 pixels is too small"):
        run(stack()[50:93, :100], triangle()[50:93, :100])


@VARIANTS
def test_a_grid_equals_single_runs(run, variant):
    scene = stack((1, 1.5, 1, 2, 1.2))
    grid = run(scene, variant=variant, grid_steps=3).grid
    assert len(grid) == 27
    for point in grid[1::5]:
        single = run(scene, variant=variant, weights=[getattr(point, f) for f in FEATURES])
        assert point.target_salience == pytest.approx(single.target_salience, abs=1e-4)


@settings(max_examples=15)
@given(st.integers(0, 99), st.tuples(*[st.integers(0, 10)] * 3))
def test_salience_is_the_mean_gap_between_cumulative_histograms(seed, weights):
    maps = np.stack([bark(seed + n, (75, 100)) ** 4 for n in range(3)])
    target = triangle((300, 320))
    field = saliency_map(maps, weights, target.shape)
    edges = np.arange(1, 101) / 100
    inside, outside = (
        np.searchsorted(np.sort(field[part]), edges, "right") / part.sum()
        for part in (target, ~target)
    )
    expected = pytest.approx(np.mean(outside - inside), abs=1e-4)
    assert target_salience(field, target) == expected
    assert salience_grid(maps, [weights], target)[0] == expected


@given(*[st.integers(1, 60)] * 4)
def test_resampling_keeps_a_constant(rows, columns, new_rows, new_columns):
    plane = np.full((rows, columns), 0.4, np.float32)
    for field in (resize_cubic(plane, (new_rows, new_columns)), *pyramid(plane)):
        np.testing.assert_allclose(field, 0.4, rtol=1e-5)


@pytest.mark.parametrize("normalise", [by_local_maxima, lambda maps: by_competition(maps, 3)])
def test_one_peak_outweighs_many(normalise):
    maps = np.zeros((2, 75, 100), np.float32)
    maps[0, 35, 45] = maps[1, 5::10, 5::10] = 1
    maps = ndimage.gaussian_filter(maps, (0, 2, 2))
    one, many = normalise(maps).max(axis=(1, 2))
    assert one > 1.5 * many


@pytest.mark.parametrize(
    "options",
    [{"weights": (0, 0, 0)}, {"weights": (1, -1, 1)}, {"opponents": "l-l"}, {"grid_steps": 22}],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(ValidationError):
        SaliencyOptions(**options)


def test_a_grid_needs_a_target_and_a_map_does_not(client):
    assert client.saliency(stack(), SaliencyOptions(channels=CHANNELS)).target_salience is None
    with pytest.raises(InputError, match="needs a target"):
        client.saliency(stack(), SaliencyOptions(channels=CHANNELS, grid_steps=2))
