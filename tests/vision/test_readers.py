import csv
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from phenolens.contract import Upload
from phenolens.errors import InputError, LimitError
from phenolens_services.io.spectra import read_curves, read_eye, read_reflectance, upload_of
from phenolens_services.io.spectra.reading import MAX_LINES, parse

OCEAN = "Título: x\r\n>>>>>Begin Spectral Data<<<<<\r\n"
AVANTES = "name\0\0\nWave ;Dark ;Reflectance\n[nm] ;[counts] ;[%]\n\n"


def upload(text, name="leaf.csv", encoding="utf-8"):
    return Upload(name, text.encode(encoding))


def two_flat(first, second, header="wl,a,b"):
    return upload("\n".join([header, *(f"{nm},{first},{second}" for nm in range(300, 701, 20))]))


@pytest.mark.parametrize(
    "text",
    [
        "wl,a,b\n300,1.5,4\n500,2,5\n700,3,6\n",
        "\ufeffSession 3\r\n\r\nWavelength (nm);a;b;\r\n300;1,5;4;\r\n500;2;5;\r\n700;3;6;\r\n",
        "wl\ta\tb\n700\t3\t6\n500\t2\t5\n300\t1.5\t4\n",
        '"","wl","a","b"\n"1",300,1.5,4\n"2",500,2,5\n"3",700,3,6\n',
        "a,b,wavelength\n1.5,4,300\n2,5,500\n3,6,700\n",
        "wl,a,b\nnm,%,%\n300,1.5,4\n500,2,5\n700,3,6\n",
        "wl,a,b\n300 nm,1.5%,4%\n500 nm,2%,5%\n700 nm,3%,6%\n",
        "wl,a,b\n250,NA,1\n300,1.5,4\n400,,\n500,2,5\n700,3,6\n800,1,\n",
        "wl,a,b,remarks\n300,1.5,4,noisy\n500,2,5,\n700,3,6,\n",
        "wl;a;b\n300.000;1.500;4.000\n500.000;2.000;5.000\n700.000;3.000;6.000\n",
        "wavelength,300,500,700\na,1.5,2,3\nb,4,5,6\n",
        ",id,X300,X500,X700\n0,a,1.5,2,3\n1,b,4,5,6\n",
    ],
)
def test_a_table_as_people_save_it(text):
    curves = read_curves(upload(text))
    assert curves.names == ("a", "b")
    assert curves.wavelengths_nm.tolist() == [300, 500, 700]
    assert curves.values.tolist() == [[1.5, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    "text",
    [
        "300,1.5\n500,2\n700,-3\n",
        "300;1,5\n500;2\n700;-3\n",
        "300 1.5\n500  2\n700 -3\n",
        OCEAN + "300,00\t1,5\r\n500,00\t2\r\n700,00\t-3\r\n>>>>>End<<<<<\r\n",
        OCEAN + "W\tD\tP\n3E2\t9\t15E-1\n5E2\t9\t2\n7E2\t9\t-3\n",
        AVANTES + " 300,0; 9; 1,5\n500,0;9;2\n700,0;9;-3\n",
    ],
)
def test_a_lone_spectrum_takes_its_files_name(text):
    curves = read_curves(upload(text, "field/leaf.txt", "latin-1"))
    assert (curves.names, curves.values.tolist()) == (("leaf",), [[1.5, 2, -3]])


def test_numbers_may_be_names():
    assert read_curves(upload("wl,99,002\n300,1,2\n700,3,4\n")).names == ("99", "002")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("wl,a\n0.3,1\n0.7,2\n", "in nanometres"),
        ("wl,a\n300,1\n500,x\n700,2\n", r"row 3, column 2 \(a\)"),
        ("wl,a,b\n300,1,1\n500,,1\n700,2,1\n", "a has no usable value at 500 nm"),
        ("wl,a\n300,1\n500,1\n500,2\n700,2\n", "500 nm occurs twice"),
        ("wl,a\n300,1\n700,1\n300,2\n700,2\n", "300 nm occurs twice"),
        ("wl,a,a\n300,1,1\n700,2,1\n", "2 spectra are called 'a'"),
        ("wl,a,wl,b\n300,1,301,1\n700,2,701,1\n", "wavelengths again"),
        ("wl,400,600\n300,1,1\n700,2,1\n", "both the header and column 1"),
        ("wl\n300\n700\n", "no values"),
        ("wl,é\n300,1\n700,2\n", "not UTF-8"),
        (OCEAN, "ends before its spectrum"),
        (OCEAN + "300\t1\n500\n", "line 4"),
        (OCEAN + "W\tD\tS\n300\t1\t1\n", "no processed spectrum"),
    ],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(InputError, match=f"^leaf.csv.*{message}"):
        read_curves(upload(text, encoding="latin-1"))


def test_an_oversized_file_is_refused_unread():
    with pytest.raises(LimitError):
        read_curves(upload("300,1\n" * (MAX_LINES + 1)))


@pytest.mark.parametrize(
    ("file", "units", "fractions", "flag"),
    [
        (two_flat(40, 5), None, [0.4, 0.05], None),
        (two_flat(0.4, 0.05), "fraction", [0.4, 0.05], None),
        (two_flat(0.4, 0.05), "percent", [0.004, 0.0005], None),
        (two_flat(0.4, 0.05), None, [0.4, 0.05], "read as fractions"),
        (two_flat(0.4, 0.05, "wl,40% grey,5%"), None, [0.4, 0.05], "read as fractions"),
        (two_flat(2, 1.5, "wl,a (%),b (%)"), None, [0.02, 0.015], None),
        (two_flat("40%", "5%"), "fraction", [0.4, 0.05], "as the file states"),
        (two_flat(40, 0.5), None, [0.4, 0.005], "b: read as percent, but as low as fractions"),
        (two_flat(4, 0.5), "fraction", [4, 0.5], "a: brighter than white"),
    ],
)
def test_units_are_right_or_flagged(file, units, fractions, flag):
    reading = read_reflectance(file, units)
    assert_allclose(reading.spectra.values[:, 0], fractions)
    assert [flag in text for text in reading.flags] == ([True] if flag else [])


@pytest.mark.parametrize(
    ("file", "units", "message"),
    [
        (two_flat(2, 1), None, "percent or fractions"),
        (two_flat(40, 30), "fraction", "cannot be reflectance"),
        (two_flat(20_000, 30_000), None, "counts"),
        (upload(OCEAN + "300\t0.5\n320\t0.5\n"), None, "percent or fractions"),
        (upload("Wave;Absorbance\n[nm];[A.U.]\n300;1\n320;1\n"), "percent", "'A.U.'"),
        (upload("wl,a\n300,10\n320,10\n700,10\n"), None, "380 nm after 320"),
    ],
)
def test_what_is_not_plainly_reflectance_is_refused(file, units, message):
    with pytest.raises(InputError, match=message):
        read_reflectance(file, units)


def test_an_eye_from_curves_is_put_in_order():
    table = "wavelength,300,500,700\nlw,0,1,2\nsw,2,1,0\ndbl,0,1,0\n"
    eye = read_eye(upload(table, "tit.csv"), includes=["droplet"])
    assert [receptor.name for receptor in eye.receptors] == ["sw", "lw"]
    assert (eye.name, eye.luminance.name, eye.luminance.includes) == ("tit", "dbl", ("droplet",))


@given(
    arrays(float, st.tuples(st.integers(1, 4), st.just(5)), elements=st.floats(-50, 150)),
    st.sampled_from([",.", ";,", "\t,", "\t."]),
    st.booleans(),
)
def test_any_values_survive_any_layout(values, marks, across):
    names = [f"s{number}" for number in range(len(values))]
    cells = np.array([["wl", "300", "400", "500", "600", "700"]], object)
    for name, row in zip(names, values, strict=True):
        cells = np.vstack([cells, [name, *(f"{v:.6f}".replace(".", marks[1]) for v in row)]])
    curves = read_curves(upload("\n".join(map(marks[0].join, cells if across else cells.T))))
    assert list(curves.names) == names
    assert_allclose(curves.values, values, atol=1e-6)


@given(
    st.sampled_from(["", "wl,a\n", "id,300,320,700\n", OCEAN, AVANTES]),
    st.lists(
        st.lists(st.sampled_from(["300", "320", "700", "5", "", "NA", "x", "1e999"]), max_size=4),
        max_size=5,
    ),
    st.sampled_from(",;\t "),
)
def test_a_mangled_file_is_read_soundly_or_refused(start, rows, delimiter):
    with suppress(InputError):
        curves = read_curves(upload(start + "\n".join(map(delimiter.join, rows))))
        assert curves.values.shape == (len(curves.names), len(curves.wavelengths_nm))
        assert np.isfinite(curves.values).all()
        assert (np.diff(curves.wavelengths_nm) > 0).all()


def test_real_exports_read_as_lightr_reads_them(real_data):
    folder = real_data / "spectra"
    with (folder / "expected.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 32
    for name in {row["file"] for row in rows}:
        sheet = parse(upload_of(folder / name))
        spectra, _, flags = read_reflectance(upload_of(folder / name))
        assert flags == ()
        for row in (row for row in rows if row["file"] == name):
            whole = len(sheet.wavelengths_nm), *sheet.wavelengths_nm[[0, -1]]
            # lightr drops a row of this file, in which a dark count is written 5,000E-3.
            count = int(row["n_rows"]) + name.startswith("J_MUR")
            assert whole == (count, float(row["wl_first"]), float(row["wl_last"]))
            value = spectra.values[0, spectra.wavelengths_nm == float(row["wl"])]
            assert value * 100 == pytest.approx([float(row["value"])])


@pytest.mark.parametrize(
    ("name", "count", "units"),
    [
        ("xrite_passport_400-700", 24, "fraction"),
        ("pastels_and_greys_fraction", 28, "fraction"),
        ("spectralon_measured_percent", 8, "percent"),
    ],
)
def test_real_tables(real_data, name, count, units):
    file = read_reflectance(upload_of(real_data / f"camera/{name}.csv")).file
    assert (file.spectra, file.units) == (count, units)
