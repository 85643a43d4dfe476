import contextlib
import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from phenolens import InputError, LimitError, PhotoError
from phenolens.contract import Upload
from phenolens.uploads import as_upload
from phenolens_services.io.photos import ReadOptions, read_photo
from tests.support import blob, encode

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
ADOBE_GREEN, ITS_SRGB = (100, 150, 80), (66, 151, 73)  # by the two standards' matrices and curves


def read(content, name="photo", **options):
    return read_photo(Upload(name, content), ReadOptions(**options))


def tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


def flat(value, dtype=np.uint8):
    return np.full((16, 24, len(value)), value, dtype)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = encode(NOISE, kind, exif=exif, lossless=True, quality=100, subsampling=0)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))

    photo = read(content)

    assert photo.size == expected.shape[1::-1]
    np.testing.assert_allclose(photo.pixels, expected, atol=1)
    np.testing.assert_allclose(read(content, orientation="stored").pixels, NOISE, atol=4)


@pytest.mark.parametrize(
    "write",
    [
        imagecodecs.png_encode,
        lambda pixels: tiff(pixels, compression="lzw"),
        lambda pixels: tiff(pixels, byteorder=">"),
        lambda pixels: tiff(np.moveaxis(pixels, 2, 0), photometric="rgb", planarconfig="separate"),
        lambda pixels: as_upload(pixels).content,
    ],
)
def test_sixteen_bits_are_kept_and_never_stretched(write):
    photo = read(bytes(write(flat((1001, 2570, 5141), np.uint16))))
    assert photo.pixels[0, 0].tolist() == [1001, 2570, 5141]
    assert photo.view[0, 0].tolist() == [4, 10, 20]


def test_twelve_bits_are_scaled_by_the_formats_range():
    content = tiff(np.full((16, 16), 819, np.uint16), bitspersample=12)
    assert read(content).view[0, 0].tolist() == [51, 51, 51]


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("L", "JPEG"), ("L", "PNG"), ("LA", "PNG"), ("LA", "TIFF"), ("P", "PNG"), ("P", "TIFF")],
)
def test_grey_and_palettes_become_rgb(mode, kind):
    image = Image.fromarray(flat((102, 102, 102))).convert(mode)
    assert read(encode(image, kind)).view[3, 3].tolist() == [102, 102, 102]


def test_a_tiff_where_zero_is_white_is_inverted():
    content = tiff(np.full((16, 16), 55, np.uint8), photometric="miniswhite")
    assert read(content).pixels[0, 0].tolist() == [200, 200, 200]


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_four_channels_of_cmyk_are_not_taken_for_alpha(kind):
    photo = read(encode(Image.new("CMYK", (16, 16), (0, 255, 255, 51)), kind, quality=100))
    assert photo.opaque is None
    assert photo.colour_space == "CMYK (no profile)"
    np.testing.assert_allclose(photo.pixels[0, 0], (204, 0, 0), atol=2)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_transparent_pixels_are_marked(kind):
    pixels = flat((10, 20, 30, 255))
    pixels[:, :6, 3] = 0
    photo = read(encode(pixels, kind, lossless=True))
    assert photo.opaque[0].tolist() == [False] * 6 + [True] * 18
    assert photo.view[0, [0, 6]].tolist() == [[255, 255, 255], [10, 20, 30]]


def adobe_exif():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.ColorSpace: 0xFFFF,
        ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: "R03"},
    }
    return exif


@pytest.mark.parametrize(
    ("tags", "expected", "space"),
    [
        ({}, ADOBE_GREEN, "sRGB (assumed)"),
        ({"exif": adobe_exif()}, ITS_SRGB, "Adobe RGB"),
        ({"icc_profile": imagecodecs.cms_profile("adobergb")}, ITS_SRGB, "(ICC profile)"),
        (
            {"icc_profile": imagecodecs.cms_profile("srgb"), "exif": adobe_exif()},
            ADOBE_GREEN,
            "ICC",
        ),
    ],
)
def test_the_profile_comes_first_then_exif_then_an_assumption(tags, expected, space):
    photo = read(encode(flat(ADOBE_GREEN), "JPEG", quality=100, **tags))
    np.testing.assert_allclose(photo.pixels[0, 0], expected, atol=3)
    assert space in photo.colour_space


def test_a_profile_converts_sixteen_bits():
    pixels = flat(ADOBE_GREEN, np.uint16) * 257
    photo = read(tiff(pixels, iccprofile=imagecodecs.cms_profile("adobergb")))
    assert photo.pixels.dtype == np.uint16
    np.testing.assert_allclose(photo.pixels[0, 0] / 257, ITS_SRGB, atol=1.5)


@pytest.mark.parametrize("profile", [imagecodecs.cms_profile("gray", gamma=2.2), b"nonsense"])
def test_a_profile_that_does_not_fit_is_flagged(profile):
    photo = read(encode(flat(ADOBE_GREEN), "TIFF", icc_profile=profile))
    assert photo.pixels[0, 0].tolist() == list(ADOBE_GREEN)
    assert "profile was ignored" in photo.flags[0]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_photo_is_decoded_no_larger_than_needed(kind):
    photo = read(encode(blob(1001, 603), kind), long_side=200)
    assert (photo.size, photo.pixels.shape) == ((1001, 603), (151, 251, 3))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_cut_file_is_refused_not_padded(kind):
    content = encode(NOISE, kind)
    with pytest.raises(PhotoError, match=r"cut\.img: .*damaged"):
        read(content[: len(content) * 2 // 3], "cut.img")


def test_a_jpeg_that_ends_properly_but_lacks_rows_is_refused():
    content = encode(NOISE, "JPEG")
    with pytest.raises(PhotoError, match="premature end"):
        read(content[: len(content) * 2 // 3] + b"\xff\xd9")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"not a photo at all", "not a JPEG"),
        (encode(NOISE[:2, :2]), "too small"),
        (tiff(np.zeros((16, 16), np.float32)), "what value is white"),
        (as_upload(np.zeros((16, 16, 3))).content, "float64"),
        (as_upload(np.zeros((3, 16, 16), np.uint8)).content, "channels last"),
    ],
    ids=range(6),
)
def test_what_is_not_a_photo_is_refused_with_its_cause(content, cause):
    with pytest.raises(PhotoError, match=cause):
        read(content)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_the_pixel_limit_holds(kind):
    with pytest.raises(LimitError, match="1200 x 1000"):
        read(encode(blob(1200, 1000), kind), max_megapixels=1)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP"]), st.integers(0, 300), st.binary(max_size=6))
def test_damage_gives_a_photo_or_an_input_error(kind, offset, junk):
    content = encode(NOISE, kind)
    with contextlib.suppress(InputError):
        photo = read(content[:offset] + junk + content[offset + len(junk) :], max_megapixels=1)
        assert photo.pixels.shape == (*photo.size[::-1], 3)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("nikon_d1.NEF", (2012, 1324)),
        ("canon_550d_colorchecker.dng", (1734, 1156)),
        ("canon_g1_cmyg.CRW", (2088, 1550)),
        ("nikon_d500_linear_dark.dng", (600, 400)),
    ],
)
def test_raw_gives_the_sensors_data_even_without_a_name(real_data, name, size):
    content = (real_data / "raw" / name).read_bytes()
    full, half = read(content), read(content, long_side=250)
    assert (full.size, half.size, full.colour_space) == (size, size, "camera RAW")
    assert half.view.mean() == pytest.approx(full.view.mean(), abs=2)


def test_a_dark_raw_is_not_brightened(real_data):
    assert read((real_data / "raw/nikon_d500_linear_dark.dng").read_bytes()).view.mean() < 20


def test_an_unreadable_raw_does_not_fall_back_to_its_preview():
    with pytest.raises(PhotoError, match=r"a\.NEF: .*RAW"):
        read(tiff(NOISE), "a.NEF")


def test_a_harmless_oddity_is_forgiven_but_hides_no_loss():
    odd = encode(NOISE, "JPEG").replace(b"JFIF\0\x01", b"JFIF\0\x02")
    assert read(odd).flags == ()
    with pytest.raises(PhotoError, match="premature end"):
        read(odd[: len(odd) * 2 // 3] + b"\xff\xd9")


@pytest.mark.parametrize("bigtiff", [False, True])
def test_a_tiffs_thumbnail_is_passed_over(bigtiff):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer, bigtiff=bigtiff) as file:
        file.write(NOISE[::4, ::4], subfiletype=1)
        file.write(NOISE)
    photo = read(buffer.getvalue())
    assert (photo.size, photo.flags) == ((64, 48), ())


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_damaged_exif_flags_a_photo(kind):
    photo = read(encode(NOISE, kind, exif=b"Exif\0\0nonsense", dpi=(300, 300)))
    assert (photo.size, "EXIF" in photo.flags[0]) == ((64, 48), True)
