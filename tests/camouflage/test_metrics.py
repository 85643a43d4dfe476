import numpy as np
import pytest

from phenolens import InputError
from phenolens.camouflage import CamouflageOptions
from tests.camouflage.scenery import CHANNELS, SHAPE, bark, photo, stack, stripes, triangle

FLOOR = (0.0007 * 0.1 * 0.05) ** (1 / 3) / 0.2088 + 0.001**0.5 / 0.0269


@pytest.fixture
def run(client):
    def run(scene, metrics=(), target=None, **options):
        target = triangle() if target is None else target
        return client.camouflage(
            scene, CamouflageOptions(metrics=metrics, **options), target=target
        )

    return run


def band(shape=SHAPE):
    """A target that spans the scene, so that its outline is two level lines."""
    target = np.zeros(shape, bool)
    target[60:120] = True
    return target


def test_gabrat_is_0_for_edges_along_the_outline_and_1_for_edges_across_it(run):
    plain = np.where(band(), 0.8, 0.2).astype(np.float32)
    assert run(plain, "gabrat", band()).gabrat == pytest.approx(0, abs=1e-9)
    assert run(stripes(9.5), "gabrat", band()).gabrat == pytest.approx(1)


@pytest.mark.parametrize("colour", [(0, 0, 0), (128, 128, 128), (200, 90, 30), (255, 255, 255)])
def test_a_flat_or_black_scene_has_no_edges_pattern_or_clutter(run, colour):
    result = run(np.full((*SHAPE, 3), colour, np.uint8))
    assert (result.gabrat, result.flags) == (
        None,
        ("no GabRat: there is no edge near the outline",),
    )
    assert result.feature_congestion == pytest.approx(FLOOR, rel=1e-4)
    assert (result.subband_entropy, result.sift_correspondences, result.hough_edges) == (0, 0, 0)
    assert (result.pattern_difference, result.granularity.target.peak_wavelength_px) == (0, None)


def test_a_tiny_scene_is_refused_for_clutter(run):
    with pytest.raises(InputError, match="array: 8 x 8 pixels is too small"):
        run(photo()[:8, :8], target=np.eye(8, dtype=bool))


@pytest.mark.parametrize("shape", [(32, 33), (47, 90)])
def test_the_smallest_scenes_give_finite_values(run, shape):
    result = run(bark(shape=shape), target=np.eye(*shape, dtype=bool))
    assert result.feature_congestion > FLOOR
    assert np.isfinite([result.subband_entropy, result.gabrat, result.pattern_difference]).all()


def test_clutter_needs_no_target_and_the_rest_do(client):
    calm, busy = (client.camouflage(bark(contrast=contrast)) for contrast in (0.01, 0.1))
    assert FLOOR < calm.feature_congestion < busy.feature_congestion
    assert busy.congestion_map.mean() == pytest.approx(busy.feature_congestion)
    assert (set(busy.channels_read), busy.gabrat) == ({"congestion", "entropy"}, None)
    with pytest.raises(InputError, match="Give a mask"):
        client.camouflage(bark(), CamouflageOptions(metrics="gabrat"))


def test_each_metric_reads_only_the_channels_that_it_names(run):
    plain, in_uv = (run(stack(g), channels=CHANNELS) for g in ((1,) * 5, (1, 1, 1, 3, 1)))
    assert (plain.channels_read["gabrat"], plain.channels_read["entropy"]) == (("d",), tuple("lms"))
    assert plain.model_dump(exclude={"photo"}) == in_uv.model_dump(exclude={"photo"})
    in_d = run(stack((1, 1, 1, 1, 3)), channels=CHANNELS)
    assert in_d.gabrat < plain.gabrat / 2
    assert in_d.feature_congestion == plain.feature_congestion


def test_hough_counts_the_sides_that_show(run):
    scene = np.where(triangle(), 0.6, 0.2).astype(np.float32)
    whole = run(scene, "hough")
    assert (whole.hough_edges, whole.hough_sides) == (3, 3)
    scene[121:] = 0.6
    assert run(scene, "hough").hough_edges == 2
    assert run(bark(), "hough").hough_edges == 0


def test_sift_finds_a_target_that_was_cut_from_its_background(run):
    target = np.zeros(SHAPE, bool)
    target[100:170, 120:190] = True
    cut, foreign = bark(contrast=0.1), bark(contrast=0.1)
    cut[target] = np.rot90(cut[10:80, 10:80]).ravel()
    foreign[target] = stripes(9)[target] * stripes(14, SHAPE[::-1]).T[target]
    alike, unlike = (run(scene, "sift", target) for scene in (cut, foreign))
    assert alike.sift_correspondences > alike.sift_target_features / 2 > 10
    assert unlike.sift_correspondences < alike.sift_correspondences / 5


def test_granularity_peaks_at_the_size_of_the_markings(run):
    result = run(np.where(band(), stripes(11), stripes(44)), "granularity", band())
    target, background = result.granularity.target, result.granularity.background
    assert (target.peak_wavelength_px, background.peak_wavelength_px) == (11.1, 44.4)
    assert result.pattern_difference > 0.1


def test_an_outline_is_no_pattern(run):
    result = run(np.where(triangle(), 0.9, 0.1).astype(np.float32), "granularity")
    assert result.granularity.target.total_energy == result.pattern_difference == 0
