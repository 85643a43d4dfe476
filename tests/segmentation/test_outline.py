import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ellipe

from phenolens_services.segmentation.outline import measure_outline
from phenolens_services.segmentation.window import Window


@given(st.integers(80, 190), st.integers(25, 60), st.floats(0, np.pi))
def test_an_ellipse_measures_the_same_at_any_angle(long, short, angle):
    y, x = np.mgrid[-200:200, -210:200]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)

    outline = measure_outline(((along / long) ** 2 + (across / short) ** 2 < 1).astype(np.uint8))

    assert outline.area_px == pytest.approx(np.pi * long * short, rel=0.01)
    assert outline.length_px == pytest.approx(2 * long, abs=1.2)
    assert outline.width_px == pytest.approx(2 * short, abs=2)
    assert outline.perimeter_px == pytest.approx(
        4 * long * ellipe(1 - (short / long) ** 2), rel=0.01
    )
    assert (outline.centre_x_px, outline.centre_y_px) == pytest.approx((210, 200), abs=0.01)


def test_parts_and_classes_are_measured_together():
    mask = np.zeros((200, 400), np.uint8)
    cv2.circle(mask, (60, 100), 40, 1, -1)
    cv2.circle(mask, (300, 100), 40, 2, -1)
    outline = measure_outline(mask)
    assert (outline.parts, outline.area_px) == (2, np.count_nonzero(mask))
    assert (outline.length_px, outline.width_px) == (321, 81)


def test_one_pixel_has_a_size():
    outline = measure_outline(np.pad(np.ones((1, 1), np.uint8), 3))
    assert (outline.area_px, outline.length_px, outline.width_px) == (1, 1, 1)


@given(st.integers(20, 120), st.integers(20, 120), st.integers(10, 70), st.integers(10, 70))
def test_a_window_returns_a_shape_to_where_it_was(left, top, width, height):
    shape = np.zeros((220, 260), bool)
    shape[top : top + height, left : left + width] = True
    corners = np.array([(left, top), (left + width, top + height)]) / (260, 220)
    window = Window.around(corners, (260, 220), margin=0.2)

    pasted = window.paste(8 * (window.cut_field(shape, (224, 168)) - 0.5), (520, 440))

    assert cv2.boundingRect(pasted) == (2 * left, 2 * top, 2 * width, 2 * height)
