import io

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from phenolens import Acuity, Client, InputError, LimitError
from phenolens.contract import Upload
from phenolens.saliency import SaliencyOptions
from phenolens.scenes import SceneOptions
from phenolens.uploads import as_upload
from phenolens.vision import VisualModel
from phenolens_services.colour.mapping import save_mapping
from phenolens_services.colour.mapping_fit import fit_to_camera
from phenolens_services.io.cones import read_cone_stack, write_cone_image
from phenolens_services.io.spectra import Spectra
from phenolens_services.io.targets import draw_target
from phenolens_services.operations.scene import SceneFiles, read_scene
from phenolens_services.operations.workbench import Workbench
from phenolens_services.vision.curves import GRID_NM
from phenolens_training.sample.ultraviolet import camera_curves
from tests.camouflage.scenery import CHANNELS, CORNERS, SHAPE, photo, stack, stripes, triangle
from tests.colour import bench
from tests.support import blob, encode, iou

WHITE = triangle().astype(np.uint8) * 255


@pytest.fixture(scope="module")
def read():
    workbench = Workbench()

    def read(scene, mask=None, **options):
        files = SceneFiles(as_upload(scene), None if mask is None else as_upload(mask, "mask"))
        return read_scene(workbench, files, SceneOptions(**options))

    yield read
    workbench.close()


def tiff(samples, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, samples, photometric="minisblack", **options)
    return buffer.getvalue()


def test_a_stack_is_the_same_in_every_layout_and_keeps_16_bits(read):
    codes = (stack((1, 2, 1, 0.5, 1)) * 30000).astype(np.uint16)
    planes = np.moveaxis(codes, 2, 0)
    for file in (
        codes,
        np.asfortranarray(planes / 65535),
        tiff(planes, compression="zlib"),
        tiff(codes, planarconfig="contig"),
        tiff((planes / 65535).astype(">f4"), imagej=True, byteorder=">"),
    ):
        scene = read(file, channels=CHANNELS)
        np.testing.assert_allclose(scene.image.planes, planes / 65535, rtol=1e-6)
        assert (scene.info.kind, scene.info.luminance, scene.flags) == ("stack", ("d",), ())


def test_our_own_cone_image_brings_its_names_and_scale(read, tmp_path):
    write_cone_image(tmp_path / "cones.tif", stack(), "usmld", px_per_mm=4)
    info = read(tmp_path / "cones.tif").info
    assert (info.channels, info.px_per_mm) == (tuple("usmld"), 4)
    with pytest.raises(InputError, match="its channels are u,s,m,l,d"):
        read(tmp_path / "cones.tif", channels=CHANNELS)


def test_unnamed_channels_are_flagged_and_miscounted_ones_refused(read):
    assert "the last was taken as luminance" in read(stack()).flags[0]
    with pytest.raises(InputError, match="it has 5 channels, not 3"):
        read(stack(), channels="l,m,s")


@given(st.floats(0, 0.95), st.booleans())
def test_a_cut_stack_is_never_padded(share, as_tiff):
    planes = np.ones((5, 20, 40), np.uint16)
    content = tiff(planes) if as_tiff else as_upload(planes).content
    with pytest.raises(InputError, match=r"cut\.tif"):
        read_cone_stack(Upload("cut.tif", content[: 16 + int(share * 8000)]))


def test_missing_and_negative_catches_follow_a_stated_rule(read):
    scene = stack()
    scene[:9], scene[90, 100, 2] = np.nan, -0.01
    found = read(scene, channels=CHANNELS)
    assert (found.info.filled_share, found.image.planes[2, 90, 100]) == (0.05, 0)
    np.testing.assert_array_equal(found.image.planes[:, 0], found.image.planes[:, 9])
    assert "5% of the scene is clipped or missing" in found.flags[0]
    scene[triangle()] = np.inf
    with pytest.raises(InputError, match="100% of the target"):
        read(scene, triangle(), channels=CHANNELS)
    with pytest.raises(InputError, match="100% of the scene"):
        read(scene * np.nan, channels=CHANNELS)


def test_an_ordinary_photo_is_linear_and_called_uncalibrated(read):
    scene = read(encode(np.full((50, 60, 3), (255, 128, 0), np.uint8)))
    assert (scene.info.kind, scene.info.channels) == ("uncalibrated", ("r", "g", "b", "luminance"))
    assert scene.image.planes[:, 0, 0] == pytest.approx([1, 0.2159, 0, 0.3670], abs=1e-4)


@pytest.mark.parametrize("tag", range(1, 9))
def test_a_mask_lies_on_the_upright_photo(read, tag):
    turns = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}
    upright, exif = Image.fromarray(np.roll(WHITE, 40, axis=1)), Image.Exif()
    exif[0x0112] = tag
    stored = upright.transpose(turns[tag]) if tag in turns else upright
    scene = read(encode(stored, exif=exif), encode(upright))
    np.testing.assert_array_equal(scene.image.luminance > 0.5, scene.target)


def test_a_calibrated_pair_is_seen_with_the_eyes_catches(tmp_path):
    curves = {name: curve for name, curve in camera_curves().items() if name != "uG"}
    camera = Spectra("camera", tuple(curves), GRID_NM, np.array(list(curves.values())))
    folder = save_mapping(fit_to_camera(camera, VisualModel()), tmp_path, "bird").folder
    pair = bench.raw_pair(bench.scene(axes=(30, 20)))
    corners = ((295, 155), (345, 155), (345, 185), (295, 185))
    options = SaliencyOptions(standards=bench.options().standards, polygon=corners)
    with Client(models=[folder]) as bird:
        result = bird.saliency(pair, options)
        with pytest.raises(InputError, match="needs a UV photo"):
            bird.saliency(pair.visible, options)
    assert (result.scene.kind, result.scene.channels) == ("calibrated", tuple("usmld"))
    assert (len(result.opponents), result.provenance.models[0].name) == (6, "bird")
    assert result.target_salience > 0.1


@pytest.mark.parametrize(
    "mask",
    [
        triangle(),
        encode(WHITE),
        encode(triangle()),
        encode(WHITE // 255),
        encode(WHITE.astype(np.uint16) * 257),
        encode(np.dstack([WHITE, WHITE * 0, WHITE * 0])),
        encode(np.dstack([WHITE * 0] * 3 + [WHITE])),
        encode(cv2.GaussianBlur(WHITE, (0, 0), 0.6)),
        encode(WHITE, "JPEG"),
        encode(WHITE, "TIFF"),
    ],
    ids=["array", "grey", "1-bit", "ones", "16-bit", "red", "alpha", "soft", "jpeg", "tiff"],
)
def test_masks_as_people_save_them(read, mask):
    scene = read(photo(), mask)
    assert iou(scene.target, triangle()) > 0.995
    assert scene.flags == ()


def test_an_inverted_mask_is_flagged(read):
    assert "the target should be white" in read(photo(), encode(255 - WHITE)).flags[0]


@pytest.mark.parametrize("operation", ["saliency", "camouflage"])
@pytest.mark.parametrize(
    ("mask", "fault"),
    [
        (encode(WHITE * 0), "covers no pixel"),
        (encode(WHITE | 255), "covers every pixel"),
        (encode(WHITE[:, :150]), "is 150 x 180 pixels, and its scene is 200 x 180"),
        (encode(WHITE.T), "Turn it upright"),
        (b"x,y\n", "not an image"),
    ],
    ids=["empty", "full", "cropped", "turned", "text"],
)
def test_a_wrong_mask_is_refused(client, operation, mask, fault):
    with pytest.raises(InputError, match=f"^target: .*{fault}"):
        getattr(client, operation)(photo(), target=mask)


@given(st.integers(0, 9), st.integers(0, 9), st.integers(1, 9), st.integers(1, 9))
def test_a_polygon_holds_the_pixels_whose_centres_it_covers(x, y, width, height):
    left, top, right, bottom = x - 0.3, y - 0.3, x + width - 0.7, y + height - 0.7
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    expected = np.zeros((20, 20), bool)
    expected[y : y + height, x : x + width] = True
    np.testing.assert_array_equal(draw_target(corners, (20, 20), "scene"), expected)


def test_a_prompt_finds_the_target_and_two_targets_are_refused(read):
    scene = read(blob(), points=[(120, 80)], method="threshold")
    assert scene.target_info.source == "segmented"
    assert iou(scene.target, blob()[..., 0]) > 0.9
    with pytest.raises(InputError, match="give one target"):
        read(photo(), triangle(), polygon=CORNERS)


def test_scenes_of_two_scales_agree_at_a_stated_one(read):
    def doubled(image):
        return image.repeat(2, axis=0).repeat(2, axis=1)

    for image in (stack(), photo()):
        far = read(image, triangle())
        near = read(doubled(image), doubled(triangle()), px_per_mm=8, resample_px_per_mm=4)
        np.testing.assert_allclose(near.image.planes, far.image.planes, atol=1e-4)
        np.testing.assert_array_equal(near.target, far.target)
        assert near.info.px_per_mm == 4


def test_degrees_follow_from_millimetres_and_distance(read):
    info = read(photo(), px_per_mm=10, distance_mm=573, resample_px_per_degree=50).info
    assert (info.width_px, info.height_px) == (100, 90)
    assert info.px_per_degree == pytest.approx(50, rel=1e-3)


def test_a_scale_is_never_guessed_and_enlarging_has_limits(read):
    with pytest.raises(InputError, match="array: its own scale is unknown"):
        read(photo(), resample_px_per_mm=4)
    assert "enlarged 2 times" in read(photo(), px_per_mm=1, resample_px_per_mm=2).flags[0]
    with pytest.raises(LimitError, match=r"array: .* over the limit"):
        read(photo(), px_per_mm=1, resample_px_per_mm=100)


def test_acuity_hides_fine_stripes(read):
    viewer = Acuity(cycles_per_degree=2, distance_mm=573)
    seen = read(stripes(6), px_per_mm=4, acuity=viewer).image.luminance
    assert seen.shape == SHAPE
    assert seen[:, 40:-40].std() < 0.01 * stripes(6).std()
