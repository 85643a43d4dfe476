"""Every format gives the values that were saved, and a faulty file is refused with its cause."""

from contextlib import ExitStack, suppress

import h5py
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import loadmat, savemat

from phenolens import HsiOptions, InputError, LimitError
from phenolens.hsi import CubeOptions, cube_files
from phenolens_services.io.cubes import model, open_cube
from phenolens_services.io.cubes.envi import parse_header
from tests.hsi.cubes import BANDS_NM, envi_header, save_envi, scene

NM = (450, 500, 550)
VALUES = np.arange(1, 3 * 5 * 7 + 1, dtype=np.uint16).reshape(3, 5, 7) * 300
LAST = np.moveaxis(VALUES, 0, -1)


@pytest.fixture(autouse=True)
def _strips_of_two_rows(monkeypatch):
    monkeypatch.setattr(model, "_STRIP_VALUES", 2 * 3 * 7)


def read(path, **options):
    with ExitStack() as stack:
        cube = open_cube(cube_files(path), CubeOptions(**options), stack)
        return np.hstack([cube.read(rows) for rows in cube.strips()]), tuple(cube.wavelengths_nm)


def assert_reads(path, **options):
    values, wavelengths = read(path, **options)
    assert_array_equal(values, VALUES)
    assert wavelengths == NM


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize("kind", ["<u2", ">u2", ">i2", "<f4", ">f8"])
def test_envi_in_every_interleave_and_byte_order(tmp_path, interleave, kind):
    header = save_envi(tmp_path / "a.hdr", VALUES.astype(kind), NM, interleave)
    assert_reads(header)
    assert_reads(header.with_suffix(".raw"))


def test_a_header_as_vendors_write_one(tmp_path):
    (tmp_path / "A.HDR").write_bytes(
        "\ufeffENVI\r\ndescription = {gain = 2,\r\n bands = 9 µs}\r\n;lines = 1\r\nSamples=7\r\n"
        "LINES   = 5\r\n\r\nbands = 3\r\nheader  offset = 4\r\ndata type = 12\r\n"
        "interleave = BSQ\r\nWavelength Units = Micrometers\r\n"
        "Wavelength = {\r\n0.55,\r\n0.5,\r\n0.45,\r\n}\r\n".encode()
    )
    (tmp_path / "a.cue").write_bytes(b"skip" + VALUES[::-1].tobytes())
    assert_reads(tmp_path / "A.HDR")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lines = 5", "lines = 6", "has 210 bytes, but a.hdr describes 252"),
        ("data type = 12", "data type = 1", "has 210 bytes, but a.hdr describes 105"),
        ("data type = 12", "data type = 6", "`data type` is '6'"),
        ("interleave = bsq", "", "`interleave` is missing"),
        ("450, ", "", "lists 2 values for 3 bands"),
        ("450", "500", "repeat"),
        ("550}", "550", "never closed"),
        ("= nm", "= Wavenumber", "are in 'Wavenumber'"),
        ("nm\nwavelength = {450, 500, 550}", "\nwavelength = {1, 2, 3}", "have no units"),
        ("wavelength = {450, 500, 550}", "", "3 bands and no wavelengths"),
        ("bands = 3", "bands = 5000", "past the limits"),
    ],
)
def test_a_faulty_header_is_refused_with_its_cause(tmp_path, old, new, cause):
    header = save_envi(tmp_path / "a.hdr", VALUES, NM)
    header.write_text(header.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read(header)


@given(st.integers(0, 160), st.integers(0, 9), st.text("{}=;,\n -.e019nan", max_size=6))
def test_a_damaged_header_gives_a_layout_or_our_error(start, length, inserted):
    text = envi_header(VALUES.shape, "<u2", NM)
    with suppress(InputError, LimitError):
        header = parse_header((text[:start] + inserted + text[start + length :]).encode(), "a.hdr")
        assert len(header.wavelengths_nm()) in (0, header.layout().shape[0])


def test_clipped_and_ignored_values_are_missing(tmp_path):
    values = VALUES.copy()
    values[0, 0, 0] = 65535
    header = save_envi(tmp_path / "a.hdr", values, NM, more="data ignore value = 600")
    assert np.flatnonzero(np.isnan(read(header)[0])).tolist() == [0, 1]
    assert np.isnan(read(header, saturation=VALUES.max())[0][-1, -1, -1])


@pytest.mark.parametrize("suffix", ["png", "TIF"])
def test_band_images(tmp_path, suffix):
    Image.fromarray(VALUES[0]).save(tmp_path / "preview.png")
    for number, band in zip((8, 9, 10), VALUES, strict=True):
        Image.fromarray(band).save(tmp_path / f"band{number}.{suffix}")
    assert_reads(tmp_path, wavelengths_nm=NM)
    with pytest.raises(InputError, match="no wavelengths"):
        read(tmp_path)


def test_the_bands_of_two_shots_are_not_mixed(tmp_path):
    def save(shot):
        for nm, band in zip(NM, VALUES, strict=True):
            Image.fromarray(band).save(tmp_path / f"shot{shot}_{nm}nm.png")

    save(1)
    assert_reads(tmp_path)
    save(2)
    with pytest.raises(InputError, match="different cubes"):
        read(tmp_path)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_one_tiff(tmp_path, compression):
    how = {"photometric": "minisblack", "compression": compression, "byteorder": ">"}
    tifffile.imwrite(tmp_path / "pages.tif", VALUES, **how)
    tifffile.imwrite(tmp_path / "samples.tif", LAST, planarconfig="contig", **how)
    for name in ("pages.tif", "samples.tif"):
        assert_reads(tmp_path / name, wavelengths_nm=NM)


def test_numpy_and_matlab(tmp_path):
    np.savez_compressed(tmp_path / "first.npz", cube=VALUES, wavelengths=NM)
    np.savez(tmp_path / "last.npz", cube=np.asfortranarray(LAST), wl_um=np.divide(NM, 1000))
    savemat(tmp_path / "old.mat", {"cube": LAST, "wavelengths": NM})
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        file["cube"], file["wavelengths"] = LAST.T, [NM]
    with (tmp_path / "new.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3".ljust(124) + b"\0\2IM")
    for name in ("first.npz", "last.npz", "old.mat", "new.mat"):
        assert_reads(tmp_path / name)


def test_an_ambiguous_array_needs_an_option(tmp_path):
    np.savez(tmp_path / "two.npz", a=VALUES + 1, b=VALUES, wavelengths=NM)
    with pytest.raises(InputError, match="Name it as `variable`"):
        read(tmp_path / "two.npz")
    assert_reads(tmp_path / "two.npz", variable="b")
    np.save(tmp_path / "square.npy", VALUES[..., :3])
    with pytest.raises(InputError, match="first or last"):
        read(tmp_path / "square.npy", wavelengths_nm=NM)


def test_an_array_is_a_cube(client):
    values, target = scene()
    view = client.hsi(values, HsiOptions(wavelengths_nm=BANDS_NM), target=target)
    assert_allclose(view.spectra[0].mean, values[:, target].mean(1), rtol=1e-5)
    assert_allclose(view.spectra[0].sd, values[:, target].std(1), rtol=1e-5)


def test_the_mosaic_is_split_and_turned_clockwise(tmp_path):
    tile = [[560, 620, 660, 436], [520, 405, 380, 640], [540, 360, 460, 580], [600, 420, 480, 500]]
    frame = np.tile(np.array(tile, "<u2"), (512, 512))
    frame[:4, :4] += 1000
    frame.tofile(tmp_path / "shot_4ms.3d")
    with ExitStack() as stack:
        cube = open_cube([tmp_path / "shot_4ms.3d"], CubeOptions(), stack)
        top = cube.read(slice(0, 1))[:, 0]
    assert tuple(cube.wavelengths_nm) == tuple(top[:, 0]) == tuple(top[:, -1] - 1000) == BANDS_NM
    frame[1:].tofile(tmp_path / "shot_4ms.3d")
    with pytest.raises(InputError, match="8,388,608 bytes"):
        read(tmp_path / "shot_4ms.3d")


def _images(folder):
    return np.array([Image.open(file) for file in sorted(folder.iterdir())])


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow, on the vendor's tags
def test_real_cubes(real_data, monkeypatch):
    monkeypatch.undo()
    root = real_data / "hsi"
    corn = {
        raw: (np.fromfile(raw, "<u2").reshape(31, 580, 43).swapaxes(0, 1), 366.551)
        for raw in root.glob("corn_kernel/*.raw")
    }
    grass, gulfport = root / "cubert_grass/Auto017.cue", root / "gulfport_36x36x72.mat"
    own = corn | {
        grass: (np.fromfile(grass, "<u2").reshape(138, 50, 50), 450),
        gulfport: (np.moveaxis(loadmat(gulfport)["hsi_sub"], -1, 0), 367.7),
        root / "soc716/flounder": (_images(root / "soc716/flounder"), 360),
    }
    assert len(own) == 6
    for path, (expected, first_nm) in own.items():
        values, wavelengths = read(path)
        assert_array_equal(np.nan_to_num(values, nan=65535), expected)
        assert wavelengths[0] == pytest.approx(first_nm)
    toy, white = root / "cave_chart_toy", root / "soc716/white_standard_crop.tif"
    for path, expected, wavelengths in (
        (toy, _images(toy), range(400, 701, 10)),
        (white, tifffile.imread(white), BANDS_NM),
    ):
        values = read(path, wavelengths_nm=wavelengths)[0]
        assert_array_equal(np.nan_to_num(values, nan=65535), expected)
        with pytest.raises(InputError, match="no wavelengths"):
            read(path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("headwall_hyperspec3", ("rbc", (978, 1, 1600), "<u2", (379.027,))),
        ("hyspex_swir384", ("rbc", (288, 13, 384), "<u2", (954.982492,))),
        ("specim_fenix", ("rbc", (363, 1, 384), "<f4", (379.87,))),
        ("vtt_fabry_perot", ("brc", (128, 120, 192), "<u2", (456,))),
        ("soc716_export", ("brc", (16, 512, 512), "<f4", ())),
    ],
)
def test_real_headers(real_data, name, expected):
    path = real_data / f"hsi/headers/{name}.hdr"
    header = parse_header(path.read_bytes(), name)
    layout = header.layout()
    assert (layout.axes, layout.shape, layout.dtype.str, header.wavelengths_nm()[:1]) == expected
    with pytest.raises(InputError, match="needs one data file"):
        read(path)


def test_the_real_esri_header_is_named_as_such(real_data):
    with pytest.raises(InputError, match="an ESRI header"):
        read(real_data / "hsi/headers/arcgis_not_envi.hdr")
