import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenolens_services.equipment.chart import find_chart
from tests.equipment.drawing import CHART, PITCH, SIZE, View, centres_of, draw_chart

views = st.builds(
    View,
    degrees=st.floats(0, 360),
    scale=st.floats(0.3, 1.2),
    mirrored=st.booleans(),
    tilt=st.floats(0, 0.2),
    light=st.sampled_from([(1, 1, 1), (0.3, 0.3, 0.3), (1, 0.7, 0.4), (0.5, 0.7, 1), (1.3,) * 3]),
    board=st.sampled_from([20, 220]),
)


@settings(max_examples=25)
@given(views)
def test_patches_come_in_the_makers_order_from_any_view(view):
    flat, centres = draw_chart()

    patches = find_chart(view.photograph(flat))

    assert centres_of(patches) == pytest.approx(
        view.places(flat, centres), abs=0.06 * PITCH * view.scale
    )
    assert all(0.14 < patch.radius / (PITCH * view.scale) < 0.33 for patch in patches)


def test_a_second_page_of_squares_is_not_taken_for_the_chart():
    pale = np.full((3, 6, 3), 190, np.uint8)
    flat, centres = draw_chart(np.r_[pale, CHART])
    found = centres_of(find_chart(View(15).photograph(flat)))
    assert found == pytest.approx(View(15).places(flat, centres[18:]), abs=3)


@pytest.mark.parametrize("seed", range(4))
def test_the_same_colours_in_another_order_are_no_chart(seed):
    colours = np.random.default_rng(seed).permutation(CHART[:3].reshape(-1, 3)).reshape(3, 6, 3)
    assert find_chart(View().photograph(draw_chart(np.r_[colours, CHART[3:]])[0])) == []


def test_a_chart_with_a_patch_out_of_sight_is_refused():
    photo = View().photograph(draw_chart()[0])
    specimen = np.zeros(SIZE[::-1], bool)
    specimen[300:380, 300:380] = True
    crossed = photo.copy()
    crossed[:, 345:355] = 255
    assert len(find_chart(photo)) == 24
    assert find_chart(photo, specimen) == []
    assert find_chart(crossed) == []
    assert find_chart(np.ascontiguousarray(photo[:, 390:])) == []


def test_a_blank_picture_has_no_chart():
    assert find_chart(np.zeros((700, 1024, 3), np.uint8)) == []
