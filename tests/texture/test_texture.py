import io
import json

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image
from pydantic import ValidationError
from scipy.stats import spearmanr

from phenolens import Client, InputError, LimitError, PhotoError
from phenolens.texture import TextureOptions
from phenolens_cli.texture import texture
from phenolens_services.export import vgg
from phenolens_services.export.pretrained import TEXTURE, fetch_texture
from phenolens_services.runtime.network import Network
from phenolens_services.settings import Settings
from phenolens_services.texture import tiles
from phenolens_services.texture.distance import window_maps
from phenolens_services.texture.grid import Grid
from tests.support import encode, read_rows
from tests.texture.thesis import distances, square, two_textures

SCENE = two_textures()
PNG, MASK = encode(SCENE), encode(square())
AT = TextureOptions(at=(64, 94))  # the patch in row 12 and column 6


def command(*arguments):
    return CliRunner().invoke(texture, list(map(str, arguments)), catch_exceptions=False)


def test_patch_is_equation_2_1_and_dense_ranks_places_alike(small):
    weights = (3, 0, 1, 0.5, 2)
    options = {"at": (64, 94), "stride_px": 30, "layer_weights": weights}
    patch = small.texture(PNG, TextureOptions(estimator="patch", **options))
    grid = Grid((320, 200), 69, 30)
    patches = [grid.cut(SCENE, corner) for corner in grid.corners().reshape(-1, 2)]
    terms = distances(vgg.Trunk(TEXTURE.base_weights[0]), patches, SCENE[60:129, 30:99])
    np.testing.assert_allclose(patch.distance.ravel(), terms @ weights, rtol=1e-3)
    assert (patch.method, patch.distance[2, 1]) == ("patch", 0)
    shares = terms.mean(axis=0) * weights / (terms @ weights).mean()
    np.testing.assert_allclose(list(patch.layer_shares.values()), shares, rtol=1e-3)

    dense = small.texture(PNG, TextureOptions(**options))
    assert dense.method == dense.provenance.method == "dense"
    assert spearmanr(dense.distance.ravel(), patch.distance.ravel()).statistic > 0.9


@pytest.mark.parametrize("patch_px", [16, 69, 150])
def test_tiles_leave_no_seams(small, monkeypatch, patch_px):
    scene = encode(two_textures(610, 530))
    options = TextureOptions(at=(99, 99), patch_px=patch_px, stride_px=7)
    whole = small.texture(scene, options).distance
    monkeypatch.setattr(tiles, "TILE_PIXELS", 290_000)
    tiled = small.texture(scene, options).distance
    np.testing.assert_allclose(tiled, whole, rtol=1e-3, atol=1e-5 * whole.max())


def test_the_reference_sees_none_of_the_background(cache):
    other = SCENE.copy()
    other[:60, :110] = other[129:, :110] = other[:, :30] = 255
    trunk, grid = Network(fetch_texture(cache), Settings()), Grid((320, 200), 69, 5)
    first, second = (window_maps(trunk, s, [s[60:129, 30:99]], grid) for s in (SCENE, other))
    np.testing.assert_allclose(first[..., 42:], second[..., 42:], rtol=1e-4)


def test_a_target_places_the_patch_and_is_kept_out_of_the_background(small):
    result = small.texture(PNG, TextureOptions(find_control=True), target=MASK)
    assert result.reference_px == result.body_centre_px == (67, 87)
    assert result.body_radius_px == pytest.approx(75 / np.pi**0.5)
    assert result.distance.shape == result.control_distance.shape == (27, 51)
    y, x = np.mgrid[:27, :51] * 5 + 34
    assert result.excluded[np.hypot(x - 67, y - 87) < 2 * result.body_radius_px].all()
    clear = result.distance[~result.excluded]
    assert result.background.patches == clear.size > 0
    assert result.background.median == pytest.approx(np.median(clear))
    assert result.control_px[0] > 160
    assert result.distance[:, :18].max() < result.distance[:, 32:].min()
    assert result.control_distance[-1, 32:].max() < result.control_distance[:, :18].min()


def test_places_stay_in_the_photos_pixels_when_it_is_resampled(small):
    options = TextureOptions(at=(128.5, 188.5), px_per_mm=2, resample_px_per_mm=1)
    result = small.texture(encode(SCENE.repeat(2, 0).repeat(2, 1)), options)
    assert (result.reference_px, result.first_centre_px) == ((128.5, 188.5), (68.5, 68.5))
    assert (result.step_px, result.distance.shape) == ((10, 10), (27, 51))


def test_orientation_depth_and_alpha_leave_the_map_alone(small):
    exif = Image.Exif()
    exif[0x0112] = 3
    expected = small.texture(PNG, AT).distance
    tifffile.imwrite(buffer := io.BytesIO(), SCENE * np.uint16(257))
    for content in (
        encode(SCENE[::-1, ::-1], exif=exif),
        encode(Image.fromarray(SCENE).convert("RGBA")),
        buffer.getvalue(),
    ):
        np.testing.assert_array_equal(small.texture(content, AT).distance, expected)


def test_a_scene_of_one_patch_and_a_flat_reference_are_flagged(small):
    one = small.texture(encode(SCENE[:69, :69]), TextureOptions(at=(34, 34), estimator="patch"))
    assert (one.distance.tolist(), one.background, one.status) == ([[0]], None, "flagged")
    dark = SCENE.copy()
    dark[:, :200] = 0
    result = small.texture(encode(dark), AT)
    assert result.flags == ("the reference patch is one flat colour",)
    assert result.distance[:, :12].max() < 1e-4 * result.distance.max()


@pytest.mark.parametrize(
    ("scene", "mask", "options", "message"),
    [
        (SCENE * 0, None, AT, "one flat colour"),
        (SCENE * 0 + 90, square(), None, "one flat colour"),
        (SCENE[:40, :300], None, AT, "300 x 40 pixels cannot hold a patch of 69"),
        (SCENE[:1, :1], None, AT, "too small"),
        (SCENE, square() * 0, None, "covers no pixel"),
        (SCENE, square() | 255, None, "covers every pixel"),
        (SCENE, square()[:150], None, "the mask is 320 x 150"),
        (SCENE, square(40), None, "Set the patch size to 40 or less"),
        (SCENE, None, None, "no patch is chosen"),
        (SCENE, None, TextureOptions(at=(33, 90)), "Keep 34 from each edge"),
        (SCENE, None, TextureOptions(at=(64, 94), control_at=(1e30, 0)), "not all inside"),
    ],
)
def test_what_cannot_be_measured_is_refused(small, scene, mask, options, message):
    with pytest.raises(InputError, match=message):
        small.texture(encode(scene), options, target=None if mask is None else encode(mask))


def test_damage_and_limits_are_refused(small):
    with pytest.raises(PhotoError):
        small.texture(PNG[:-5000], AT)
    with pytest.raises(LimitError, match="Use `dense`"):
        small.texture(
            encode(two_textures(400, 300)), TextureOptions(at=AT.at, estimator="patch", stride_px=1)
        )
    for wrong in ({"layers": "conv1_1,conv1_1"}, {"layer_weights": "1,2"}, {"patch_px": 15}):
        with pytest.raises(ValidationError):
            TextureOptions(**wrong)


def test_the_command_writes_what_the_client_gives(small, tmp_path):
    (photo := tmp_path / "récif & 海.PNG").write_bytes(PNG)
    flags = ("--at", "64,94", "--control-at", "250,100", "--layers", "conv2_1, Conv4_1", "--json")
    printed = json.loads(command(photo, *flags, "-o", tmp_path / "out").stdout)
    options = TextureOptions(at=AT.at, control_at=(250, 100), layers=("conv2_1", "conv4_1"))
    result = small.texture(photo, options)
    assert (printed["method"], printed["background"]) == ("dense", result.background.model_dump())
    for name, values in (("distance", result.distance), ("control", result.control_distance)):
        np.testing.assert_array_equal(tifffile.imread(tmp_path / f"out/{name}.tif"), values)
    np.testing.assert_array_equal(Image.open(tmp_path / "out/distance.png"), result.heat_map)
    assert command(photo).exit_code == 2


def test_a_folder_has_a_row_for_each_scene(small, tmp_path):
    scenes = {"a": (PNG, MASK), "b": (PNG, encode(square(30))), "c": (PNG[:99], MASK)}
    for index, folder in enumerate((tmp_path / "scenes", tmp_path / "masks")):
        folder.mkdir()
        for name, contents in (scenes | {"._a": (b"", b"")}).items():
            (folder / f"{name}.png").write_bytes(contents[index])
    done = command(tmp_path / "scenes", "--target", tmp_path / "masks", "-o", tmp_path / "out")
    rows = read_rows(tmp_path / "out/texture.csv")
    assert (done.exit_code, [row["status"] for row in rows]) == (3, ["ok", "failed", "failed"])
    expected = small.texture(PNG, target=MASK).background.median
    assert float(rows[0]["background_median"]) == pytest.approx(expected, rel=1e-3)
    assert (tmp_path / "out/texture/a.png/distance.tif").exists()


def test_each_cpu_engine_gives_the_same_map(small, monkeypatch):
    monkeypatch.setenv("PHENOLENS_ENGINE", "onnxruntime")
    with Client() as other:
        result = other.texture(PNG, AT)
    assert result.provenance.models[0].engine == "onnxruntime"
    np.testing.assert_allclose(result.distance, small.texture(PNG, AT).distance, rtol=1e-2)
