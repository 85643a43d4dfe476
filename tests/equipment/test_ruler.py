import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenolens_services.equipment.ruler import find_ruler
from tests.equipment.drawing import INCHES, METRIC, SIZE, TICK, View, draw_edge

angles = st.floats(0, 360)
few = settings(max_examples=8)


def sure_period(grey, specimen=None):
    ruler = find_ruler(grey, specimen)
    return None if ruler is None or ruler.doubt else ruler.period_px


@settings(max_examples=30)
@given(angles, st.floats(5, 30), st.booleans(), st.sampled_from([3, 5, 7]), st.booleans())
def test_period_and_ticks_are_right_at_any_angle_and_size(degrees, period, light, width, pale):
    flat = draw_edge(width=width)
    view = View(degrees, period / TICK, board=200 if pale else 30)

    ruler = find_ruler(view.photograph(255 - flat if light else flat))

    assert ruler.doubt is None
    assert ruler.period_px == pytest.approx(period, rel=0.002)
    x, y = cv2.perspectiveTransform(ruler.ticks[None], np.linalg.inv(view.matrix(flat)))[0].T
    assert abs(x / TICK - np.rint(x / TICK)).max() < 0.1
    assert np.all((y > 0) & (y < 3 * TICK))


@pytest.mark.parametrize("pattern", [((10, 5), (1, 3)), ((5, 5), (1, 3)), ((5, 2.5), (1, 1.5))])
def test_long_ticks_may_be_fifths_or_tenths_alone(pattern):
    photo = View(20, 0.5).photograph(draw_edge(pattern=pattern))
    assert sure_period(photo) == pytest.approx(10, rel=0.002)


@few
@given(angles, st.integers(15, 45))
def test_a_partly_covered_ruler_is_read_on_both_sides(degrees, start):
    flat = draw_edge()
    flat[:, start * TICK : (start + 22) * TICK] = 110
    ruler = find_ruler(View(degrees, 0.5).photograph(flat))
    assert (ruler.period_px, ruler.doubt) == (pytest.approx(10, rel=0.002), None)
    assert 48 <= len(ruler.ticks) <= 61


@few
@given(angles, st.floats(0.25, 0.6))
def test_the_metric_edge_is_preferred_to_inches(degrees, scale):
    inches = draw_edge(pattern=INCHES, spacing=TICK * 25.4 / 16, width=5)
    photo = View(degrees, scale).photograph(np.r_[draw_edge(), inches[::-1]])
    assert sure_period(photo) == pytest.approx(TICK * scale, rel=0.002)


@few
@given(angles, st.integers(22, 80))
def test_inches_alone_give_no_scale(degrees, count):
    assert sure_period(View(degrees, 0.5).photograph(draw_edge(count, pattern=INCHES))) is None


def test_the_metric_edge_is_preferred_to_tenths_of_an_inch():
    tenths = draw_edge(pattern=((10, 3), (5, 2.2), (1, 1.5)), spacing=TICK * 2.54, width=13)
    photo = View(10, 0.5).photograph(np.r_[draw_edge(), tenths[::-1]])
    assert sure_period(photo) == pytest.approx(10, rel=0.002)


def test_two_rulers_at_different_distances_cast_doubt():
    photo = View(10, 0.5).photograph(np.r_[draw_edge(), draw_edge(spacing=TICK * 1.2)[::-1]])
    assert "different spacings" in find_ruler(photo).doubt


@settings(max_examples=15)
@given(angles, st.floats(0.8, 4))
def test_coarser_ticks_never_stand_in_for_blurred_ones(degrees, period):
    flat = draw_edge(240, width=5)
    assert sure_period(View(degrees, period / TICK).photograph(flat)) in (
        None,
        pytest.approx(period, rel=0.002),
    )


@few
@given(angles, st.integers(10, 65))
def test_half_ticks_on_part_of_the_ruler_cast_doubt(degrees, halved):
    assert "half ticks" in find_ruler(View(degrees, 0.6).photograph(draw_edge(halved=halved))).doubt


@few
@given(angles)
def test_half_ticks_all_along_are_the_finest(degrees):
    photo = View(degrees, 0.6).photograph(draw_edge(halved=80))
    assert sure_period(photo) == pytest.approx(6, rel=0.002)


def test_a_tilted_ruler_casts_doubt():
    assert "tilted" in find_ruler(View(5, 0.5, tilt=0.03).photograph(draw_edge())).doubt


def weave():
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    return (128 + 25 * np.sin(0.8 * x + 0.1 * y) + 25 * np.sin(0.8 * y - 0.1 * x)).astype(np.uint8)


def print_page():
    page = np.full(SIZE[::-1], 230, np.uint8)
    letters = np.random.default_rng(1).choice(list("minimum hill bulb 1101"), (20, 70))
    for line, text in enumerate(letters):
        cv2.putText(page, "".join(text), (20, 40 + 48 * line), cv2.FONT_HERSHEY_SIMPLEX, 1, 20, 2)
    return page


def bars():
    return View(30, 0.5).photograph(draw_edge(pattern=METRIC[-1:], width=9)[: 4 * TICK])


@pytest.mark.parametrize("draw", [weave, print_page, bars])
def test_other_stripes_give_no_scale(draw):
    assert sure_period(draw()) is None


def label():
    return cv2.copyMakeBorder(print_page()[:200, :600], 0, 800, 0, 600, cv2.BORDER_CONSTANT)


@pytest.mark.parametrize("draw", [weave, label])
def test_a_ruler_is_found_among_other_stripes(draw):
    view, flat = View(25, 0.5), draw_edge()
    covered = cv2.warpPerspective(np.ones_like(flat), view.matrix(flat), SIZE) > 0
    photo = np.where(covered, view.photograph(flat), draw())
    assert sure_period(photo) == pytest.approx(10, rel=0.002)


def test_ticks_on_the_specimen_are_left_out():
    photo = View(0, 0.5).photograph(draw_edge())
    specimen = np.zeros((100, 120), bool)
    specimen[:, :60] = True
    assert find_ruler(photo, specimen).ticks[:, 0].min() > 600
    assert find_ruler(photo, np.ones_like(specimen)) is None


@pytest.mark.parametrize("shape", [(8, 8), (40, 1100), (64, 64), (800, 1100)])
def test_a_blank_picture_has_no_ruler(shape):
    assert find_ruler(np.zeros(shape, np.uint8)) is None
