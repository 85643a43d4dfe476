import pickle

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from phenolens.errors import InputError

CLASSES = np.zeros((30, 40), np.uint8)
CLASSES[5:25, 5:15], CLASSES[5:25, 15:30] = 1, 2
BINARY = CLASSES.clip(max=1)
COLOURS = np.uint8([[0, 0, 0], [0, 0, 255], [255, 0, 0]])


@pytest.fixture
def masks(tmp_path):
    (tmp_path / "masks").mkdir()
    return tmp_path / "masks"


def save(path, values, palette=None, **settings):
    image = Image.fromarray(values)
    if palette is not None:
        image.putpalette(palette.tobytes())
    image.save(path, **settings)


@pytest.mark.parametrize(
    ("write", "classes"),
    [
        (lambda p: save(p, CLASSES), ("1", "2")),
        (lambda p: save(p, CLASSES * np.uint16(300)), ("300", "600")),
        (lambda p: save(p, CLASSES, COLOURS), ("1", "2")),
        (lambda p: save(p, CLASSES, COLOURS, format="TIFF"), ("1", "2")),
        (lambda p: save(p, COLOURS[CLASSES]), ("#0000ff", "#ff0000")),
        (lambda p: save(p, np.dstack([CLASSES] * 3), format="BMP"), ("1", "2")),
        (lambda p: save(p, np.dstack([CLASSES // 2, BINARY * 255])), ("0", "1")),
        (
            lambda p: p.write_bytes(imagecodecs.png_encode(np.dstack([CLASSES] * 3).astype("u2"))),
            ("1", "2"),
        ),
        (lambda p: tifffile.imwrite(p, CLASSES.astype(np.int64)), ("1", "2")),
        (lambda p: tifffile.imwrite(p, CLASSES.astype(np.float32)), ("1", "2")),
        (lambda p: save(p, CLASSES[::5, ::5]), ("1", "2")),
    ],
)
def test_any_depth_colour_mode_or_size(read, masks, write, classes):
    write(masks / "a.png")
    labels = read(masks)
    assert labels.classes == classes
    assert_array_equal(pickle.loads(pickle.dumps(labels)).photos["a.jpg"].mask(), CLASSES)


@pytest.mark.parametrize(
    "name", ["x_p_1.png", "x_p_1.jpg.png", "x_p_1_mask.PNG", "mask-x_p_1.png", "x_p_msk.png"]
)
def test_mask_names(read, add_photo, masks, name):
    add_photo("x_p_1.jpg")
    for file in (name, "x_p_2.png", "._a.png"):
        save(masks / file, BINARY > 0)
    (masks / "README.txt").write_text("Masks")
    labels = read(masks)
    assert (list(labels.photos), labels.unmatched) == (["x_p_1.jpg"], (str(masks / "x_p_2.png"),))


@pytest.mark.parametrize(
    ("mask", "folder"), [("a_mask.png", ""), ("masks/a.png", ""), ("truth/a.png", "truth")]
)
def test_masks_among_the_photos(read, tmp_path, mask, folder):
    path = tmp_path / "photos" / mask
    path.parent.mkdir(exist_ok=True)
    save(path, BINARY)
    assert list(read(tmp_path / "photos" / folder).photos) == ["a.jpg"]


def test_background_is_settled_over_the_set_and_strays_are_not_classes(read, masks):
    values = np.uint8([6, 1, 2])[CLASSES]
    values[10, 10] = 18
    save(masks / "a.png", values)
    values[:20] = 2
    save(masks / "b.png", values)
    labels = read(masks)
    assert labels.classes == ("1", "2")
    assert_array_equal(labels.photos["a.jpg"].mask(), CLASSES)
    assert "value 6" in labels.notes[0]
    assert "(18)" in labels.notes[1]
    assert read(masks, class_names={"18": "eye"}).classes == ("1", "2", "eye")
    assert read(masks, background_value=2).classes == ("1", "6")
    with pytest.raises(InputError, match="background_value 9"):
        read(masks, background_value=9)


def test_classes_are_merged_and_removed(read, masks):
    save(masks / "a.png", CLASSES)
    merged = read(masks, class_names={1: "ant", 2: "ant", 3: "leg"})
    assert merged.classes == ("ant",)
    assert_array_equal(merged.photos["a.jpg"].mask(), BINARY)
    assert "no effect on: 3" in merged.notes[0]
    assert_array_equal(
        read(masks, class_names={"1": "background"}).photos["a.jpg"].mask(), CLASSES == 2
    )


def test_palettes_that_disagree_are_read_by_colour(read, masks):
    save(masks / "a.png", CLASSES, COLOURS)
    save(masks / "b.png", 2 - CLASSES, COLOURS[::-1])
    for photo in read(masks).photos.values():
        assert_array_equal(photo.mask(), CLASSES)


def test_ones_and_255s_are_one_class(read, masks):
    save(masks / "a.png", BINARY)
    save(masks / "b.png", BINARY * 255)
    labels = read(masks)
    assert labels.classes == ("255",)
    assert_array_equal(labels.photos["a.jpg"].mask(), BINARY)


def test_soft_edges_and_jpeg_noise_are_not_classes(read, masks):
    save(masks / "a.jpg", BINARY * 255, quality=60)
    soft = cv2.circle(np.zeros_like(BINARY), (20, 15), 10, 255, -1, cv2.LINE_AA)
    save(masks / "b.png", soft)
    labels = read(masks)
    assert labels.classes == ("255",)
    assert_array_equal(labels.photos["a.jpg"].mask(), BINARY)
    assert (labels.photos["b.jpg"].mask() != (soft > 127)).mean() < 0.03


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda p: p.write_bytes(b"\x89PNG"), "cannot read the mask"),
        (lambda p: save(p, CLASSES * 100, format="JPEG"), "not black and white"),
        (lambda p: save(p, np.arange(1200).astype("u1").reshape(30, 40)), "photo"),
        (lambda p: tifffile.imwrite(p, BINARY / 2), "fractions"),
        (lambda p: tifffile.imwrite(p, np.stack([BINARY] * 5)), "stack"),
        (lambda p: save(p, BINARY * 0), "nothing but background"),
        (lambda p: [save(p.with_suffix(s), BINARY) for s in (".png", ".tif")], "several masks"),
    ],
)
def test_unusable_masks_are_refused(read, masks, write, message):
    write(masks / "a.png")
    with pytest.raises(InputError, match=message):
        read(masks)
