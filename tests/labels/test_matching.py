import pytest
from PIL import Image

from phenolens.errors import InputError
from phenolens.uploads import as_upload
from phenolens_services.io.photos import ReadOptions, read_photo


def table(*names):
    return "file,p_x,p_y\n" + "".join(f"{name},{5 + i},5\n" for i, name in enumerate(names))


@pytest.mark.parametrize(
    "name",
    [
        "día 1/é 魚.JPG",
        "C:\\Users\\me\\día 1\\é 魚.JPG",
        "/mnt/elsewhere/e\u0301 魚.jpg",
        "https://example.org/x/%C3%A9%20%E9%AD%9A.JPG?raw=1",
        "é 魚",
        "é 魚.tif",
    ],
)
def test_a_label_finds_its_photo_whatever_precedes_the_name(read, add_photo, name):
    add_photo("día 1/é 魚.JPG")
    assert list(read(table(name)).photos) == ["día 1/é 魚.JPG"]


def test_folders_tell_equal_names_apart(read, add_photo):
    for name in ("back/1.jpg", "side/1.jpg", "1.jpg"):
        add_photo(name)
    labels = read(table("D:\\x\\side\\1.jpg", "back/1.jpg", "1.jpg"))
    assert {name: p.points[0, 0] for name, p in labels.photos.items()} == {
        "1.jpg": 7,
        "back/1.jpg": 6,
        "side/1.jpg": 5,
    }


def test_an_ambiguous_label_names_the_candidates(read, add_photo):
    add_photo("back/1.jpg")
    add_photo("side/1.jpg")
    with pytest.raises(InputError, match=r"back/1\.jpg, side/1\.jpg"):
        read(table("1.jpg"))


def test_labels_from_two_folders_do_not_share_a_photo(read, add_photo):
    add_photo("back/1.jpg")
    assert read(table("side/1.jpg", "back/1.jpg")).unmatched == ("side/1.jpg",)
    with pytest.raises(InputError, match="several labels fit"):
        read(table("side/a.jpg", "back/a.jpg"))


def test_every_unmatched_label_is_listed(read):
    lost = tuple(f"x\\{number}.jpg" for number in range(20))
    labels = read(table("b.jpg", *lost, "a.jpg"))
    assert (list(labels.photos), labels.unmatched) == (["a.jpg", "b.jpg"], lost)


def test_a_damaged_photo_does_not_stop_the_rest(read, tmp_path):
    (tmp_path / "photos/b.jpg").write_bytes(b"\xff\xd8\xff")
    labels = read(table("a.jpg", "b.jpg"))
    assert list(labels.photos) == ["a.jpg"]
    assert "b.jpg" in labels.notes[0]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("tag", range(1, 9))
def test_labels_share_the_frame_of_the_decoded_photo(read, add_photo, suffix, tag):
    exif = Image.Exif()
    exif[274] = tag
    path = add_photo(f"c.{suffix}", exif=exif)
    for orientation, size in (("exif", (30, 40) if tag > 4 else (40, 30)), ("stored", (40, 30))):
        (photo,) = read("LM=1\n5 8\nID=c", orientation=orientation).photos.values()
        assert (
            photo.size
            == size
            == read_photo(as_upload(path), ReadOptions(orientation=orientation)).size
        )
        assert photo.points.tolist() == [[5, size[1] - 8]]


@pytest.mark.parametrize(
    ("width", "height", "note"), [(30, 40, "orientation"), (80, 60, "another size")]
)
def test_dimensions_that_disagree_are_noted(read, width, height, note):
    shapes = [{"label": "eye", "shape_type": "point", "points": [[5, 5]]}]
    (found,) = read(
        {"shapes": shapes, "imagePath": "a.jpg", "imageWidth": width, "imageHeight": height}
    ).notes
    assert note in found
    assert f"a.jpg ({width} x {height}, not 40 x 30)" in found
