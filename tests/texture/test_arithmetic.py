import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from phenolens import InputError
from phenolens_services.export import vgg
from phenolens_services.export.backbones import normalise
from phenolens_services.export.pretrained import VGG_WEIGHTS
from phenolens_services.runtime.store import FREE_SIDES
from phenolens_services.texture.grams import gram, window_terms
from phenolens_services.texture.grid import Grid
from phenolens_services.texture.placing import Body, background_of, corner_inside
from phenolens_services.texture.tiles import TILE_PIXELS, plan_tiles
from tests.texture.thesis import VGG16, VGG19, save_small_vgg, square, term, two_textures


@pytest.mark.parametrize(
    ("depths", "relus"), [(VGG16, (1, 6, 11, 18, 25)), (VGG19, (1, 6, 11, 20, 29))]
)
def test_the_trunk_gives_the_first_layer_of_each_block(depths, relus, tmp_path, monkeypatch):
    features = save_small_vgg(tmp_path / "weights", depths)
    monkeypatch.setattr(vgg, "hf_hub_download", lambda *_, **__: tmp_path / "weights")
    pictures = torch.tensor(two_textures(69, 69)[None])
    for found, relu in zip(vgg.Trunk(VGG_WEIGHTS["vgg19"])(pictures), relus, strict=True):
        expected = features[: relu + 1](normalise(pictures)).permute(0, 2, 3, 1)
        torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(("window", "filters", "step"), [(1, 8, 1), (4, 8, 1), (15, 6, 3)])
def test_each_window_has_the_term_of_its_own_gram_matrix(window, filters, step):
    random = np.random.default_rng(0)
    features = random.random((30, 60, filters), np.float32) * np.float32(np.arange(60))[:, None]
    reference = random.random((window, window, filters), np.float32)
    lattice = window_terms(features, gram(reference)[None], window)
    expected = [
        [
            term(features[top : top + window, left : left + window], reference)
            for left in range(0, 61 - window, step)
        ]
        for top in range(0, 31 - window, step)
    ]
    assert (lattice.first, lattice.step) == ((0, 0), step)
    np.testing.assert_allclose(lattice.terms, [expected], rtol=1e-4, atol=1e-8)


@settings(max_examples=25)
@given(st.integers(320, 7000), st.integers(320, 7000), st.integers(16, 256), st.integers(3, 3000))
def test_tiles_are_bounded_and_hold_each_patch_once(width, height, patch, stride):
    grid = Grid((width, height), patch, stride)
    counts = np.zeros(grid.shape, int)
    for rows, columns in plan_tiles((height, width), (grid.tops, grid.lefts), patch):
        counts[rows.patches, columns.patches] += 1
        sides = [span.pixels.stop - span.pixels.start for span in (rows, columns)]
        assert np.prod(sides) <= TILE_PIXELS
        assert all(side in FREE_SIDES for side in sides)
        for (pixels, patches), starts, size in (
            (rows, grid.tops, height),
            (columns, grid.lefts, width),
        ):
            assert pixels.start % 16 == 0
            assert 0 <= pixels.start <= starts[patches][0]
            assert starts[patches][-1] + patch <= pixels.stop <= size
    assert (counts == 1).all()


@given(st.lists(st.tuples(*[st.integers(0, 25)] * 3), min_size=1, max_size=4), st.integers(1, 26))
def test_a_patch_is_placed_inside_whenever_one_fits(squares, patch):
    target = np.any([square(side + 1, left, top, 40, 36) for side, left, top in squares], axis=0)
    largest = max(
        side for side in range(1, 37) if sliding_window_view(target, (side, side)).all((2, 3)).any()
    )
    if patch > largest:
        with pytest.raises(InputError, match=f"the largest that does is {largest}\\."):
            corner_inside(target, patch)
    else:
        assert Grid((40, 36), patch, 1).cut(target, corner_inside(target, patch)).sum() == patch**2


def test_background_is_outside_the_circle_and_clear_of_the_target_and_patches():
    grid, target = Grid((320, 200), 20, 7), square(30, 200, 20) > 0
    clear = background_of(grid, Body((60, 100), 50), target, [(250, 150)])
    taken = target | (square(20, 250, 150) > 0)
    for corner, found in zip(grid.corners().reshape(-1, 2), clear.flat, strict=True):
        far = np.hypot(*np.subtract(grid.centre(corner), (60, 100))) >= 50
        assert found == (far and not grid.cut(taken, corner).any())
