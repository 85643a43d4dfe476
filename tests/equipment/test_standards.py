import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenolens_services.equipment.standards import find_round_standards
from tests.equipment.drawing import SIZE, View, centres_of, draw_chart, draw_standards

GREYS = (30, 115, 160, 220, 255)
views = st.builds(
    View,
    degrees=st.floats(0, 360),
    scale=st.floats(0.5, 1.6),
    tilt=st.floats(0, 0.08),
    light=st.sampled_from([(1, 1, 1), (0.4, 0.4, 0.4), (0.9, 0.7, 0.55), (1.3, 1.3, 1.3)]),
    board=st.sampled_from([20, 220]),
)


@settings(max_examples=25)
@given(views)
def test_patches_lie_inside_the_faces_in_order(view):
    flat, centres = draw_standards(GREYS)

    patches = find_round_standards(view.photograph(flat), 5)

    truth = view.places(flat, centres)
    assert len(patches) == 5
    errors = min(
        (np.hypot(*(centres_of(patches) - way).T) for way in (truth, truth[::-1])), key=sum
    )
    radii = np.array([patch.radius for patch in patches])
    assert np.all(errors + radii < 0.9 * 36 * view.scale)
    assert np.all(radii > 0.4 * 36 * view.scale)


@pytest.mark.parametrize(("degrees", "axis"), [(10, 0), (170, 0), (80, 1), (265, 1)])
def test_a_row_runs_from_the_left_and_a_column_from_the_top(degrees, axis):
    patches = find_round_standards(View(degrees).photograph(draw_standards(GREYS)[0]), 5)
    assert np.diff(centres_of(patches)[:, axis]) == pytest.approx([99] * 4, abs=4)


def test_a_standard_whose_outline_is_too_faint_to_close_is_found_by_its_rim():
    flat, centres = draw_standards(GREYS)
    cv2.circle(flat, centres[0].tolist(), 46, (57, 57, 57), -1)
    cv2.circle(flat, centres[0].tolist(), 36, (53, 53, 53), -1)
    patches = find_round_standards(View().photograph(flat), 5)
    assert centres_of(patches) == pytest.approx(View().places(flat, centres), abs=5)


@pytest.mark.parametrize(("count", "columns"), [(1, 1), (2, 2), (8, 8), (12, 4)])
def test_any_number_in_a_row_or_a_block(count, columns):
    flat, centres = draw_standards(np.linspace(240, 25, count).tolist(), columns=columns)
    found = centres_of(find_round_standards(View(8).photograph(flat), count))
    distances = np.linalg.norm(found[:, None] - View(8).places(flat, centres), axis=2)
    assert len(found) == count
    assert distances.min(axis=0).max() < 5


@pytest.mark.parametrize("count", [1, 4, 6])
def test_a_wrong_count_finds_nothing(count):
    assert find_round_standards(View().photograph(draw_standards(GREYS)[0]), count) == []


def test_a_hidden_standard_is_not_guessed_from_the_others():
    flat, _ = draw_standards(GREYS)
    flat[:, :150] = 60
    assert find_round_standards(View().photograph(flat), 5) == []


def test_discs_of_another_size_or_colour_are_passed_over():
    flat, centres = draw_standards(GREYS)
    photo = View().photograph(flat)
    cv2.circle(photo, (500, 340), 36, (200, 120, 40), -1)
    cv2.circle(photo, (700, 300), 70, (150, 150, 150), -1)
    found = centres_of(find_round_standards(photo, 5))
    assert found == pytest.approx(View().places(flat, centres), abs=5)


def test_a_round_tray_does_not_hide_the_standards_on_it():
    flat, centres = draw_standards(GREYS)
    photo = View().photograph(flat)
    cv2.circle(photo, (600, 500), 420, (200, 200, 200), 30)
    found = centres_of(find_round_standards(photo, 5))
    assert found == pytest.approx(View().places(flat, centres), abs=5)


def test_a_disc_on_the_specimen_is_passed_over():
    photo = View().photograph(draw_standards(GREYS)[0])
    cv2.circle(photo, (600, 300), 36, (150, 150, 150), -1)
    specimen = np.zeros(SIZE[::-1], bool)
    specimen[200:380] = True
    assert find_round_standards(photo, 5) == []
    assert len(find_round_standards(photo, 5, specimen)) == 5


def test_a_pupil_is_not_a_standard():
    assert find_round_standards(View(board=200).photograph(draw_standards([12])[0]), 1) == []


def test_squares_and_blank_pictures_hold_no_standards():
    squares = draw_chart(np.full((1, 5, 3), 150, np.uint8))[0]
    assert find_round_standards(View().photograph(squares), 5) == []
    assert find_round_standards(np.zeros((8, 1024, 3), np.uint8), 5) == []
