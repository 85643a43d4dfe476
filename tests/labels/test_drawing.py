import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from skimage.measure import points_in_poly

from phenolens_services.io.labels.drawing import draw_regions
from phenolens_services.io.labels.regions import (
    Outline,
    Runs,
    ellipse,
    rectangle,
    run_lengths,
    vertices_of,
)

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def draw(*regions, size=(20, 20)):
    return draw_regions(regions, size, {"body": 1, "eye": 2})


def square(start, stop, label="body", **options):
    return Outline(label, rectangle([start, start], [stop, stop]), on_corners=True, **options)


def test_nested_outlines_alternate_between_hole_and_island():
    assert draw(square(4, 10), square(6, 8), square(0, 12)).sum() == 144 - 36 + 4


def test_overlapping_and_repeated_outlines_join():
    assert draw(square(0, 4), square(2, 7), square(2, 7)).sum() == 16 + 25 - 4


def test_another_instance_is_not_a_hole():
    assert draw(square(0, 10, group=1), square(2, 4, group=2)).sum() == 100


def test_a_small_class_shows_over_a_large_one():
    assert np.bincount(draw(square(2, 4, "eye"), square(0, 10)).ravel()).tolist() == [300, 96, 4]


def test_shapes_turn_clockwise():
    mask = draw(Outline("body", ellipse([10, 10], [9, 2], np.pi / 4)))
    assert (mask[15, 15], mask[5, 15]) == (1, 0)


def test_traced_contours_give_back_their_mask():
    mask = np.zeros((20, 20), np.uint8)
    for radius, value in ((9, 1), (6, 0), (2, 1)):
        cv2.circle(mask, (10, 10), radius, value, -1)
    contours, _ = cv2.findContours(mask, cv2.RETR_TREE, cv2.CHAIN_APPROX_SIMPLE)
    assert_array_equal(draw(*(Outline("body", vertices_of(c)) for c in contours)), mask)


@quick
@given(st.integers(0, 2**32), st.integers(3, 9))
def test_a_pixel_is_inside_when_its_centre_is(seed, count):
    vertices = np.random.default_rng(seed).uniform(-15, 35, (count, 2))
    centres = np.mgrid[:20, :20][::-1].reshape(2, -1).T + 0.5
    expected = points_in_poly(centres, vertices).reshape(20, 20)
    assert_array_equal(draw(Outline("body", vertices, on_corners=True)), expected)


@quick
@given(arrays(bool, (4, 6)), st.integers(-8, 8), st.integers(-8, 8))
def test_runs_give_back_their_pixels_wherever_they_lie(pixels, left, top):
    canvas = np.zeros((30, 30), bool)
    canvas[top + 10 : top + 14, left + 10 : left + 16] = pixels
    runs = Runs("body", run_lengths(pixels), (6, 4), (left, top))
    assert_array_equal(draw(runs, size=(7, 5)), canvas[10:15, 10:17])
