import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenolens.errors import InputError, LimitError
from phenolens.formats import tables
from phenolens.formats.cells import (
    format_number,
    parse_number,
    protect_path,
    protect_text,
    unprotect,
)
from phenolens.formats.tables import parse_table, read_table

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@pytest.mark.parametrize(
    "text",
    [
        "id,x,y\n007,1.5,1234.25\n",
        "\ufeffid;x;y\r\n007;1,5;1234,25\r\n",
        "sep=;\nid;x;y\n007;1,5;1.234,25\n",
        "ID\tX\tY\r007\t1,5\t1 234,25\r",
        'id,x,y\n"007","1,5","1234,25"\n',
        'id, x, y\n007, 1.5, "1,234.25"',
        "Wings,,\n,,\nid,x,y,,\n\n007,1.5,1234.25,,\n,,\nid,x,y\n",
        "Exported,2024-05-01\nid,x,y\n007,1.5,1.23425E+03\n",
    ],
)
def test_tables_read_alike_however_they_were_saved(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    table = read_table(tmp_path / "t.csv")
    (row,) = table.rows
    assert row.cells[table.require("id")] == "007"
    assert [table.number(row, table.require(axis)) for axis in "xy"] == [1.5, 1234.25]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1.234,2", 1.234),
        ("a;b\n1,234;2", 1.234),
        ("a;b\n1.234;2.5", 1.234),
        ("a\tb\n1,234\t2,5", 1.234),
    ],
)
def test_the_table_settles_whether_a_mark_is_decimal(text, expected):
    table = parse_table(text, "t.csv")
    assert table.number(table.rows[0], 0) == expected


@pytest.mark.parametrize(
    "text", ["a;b\n1.234;2", "a;b\n1.234;2,5", 'a,b\n"1,234",2', "a\tb\n1,234\t2"]
)
def test_possible_thousands_are_refused(text):
    table = parse_table(text, "t.csv")
    with pytest.raises(InputError, match=r"t\.csv, row 2, column 1 \(a\).*thousands"):
        table.number(table.rows[0], 0)


@pytest.mark.parametrize("cell", ["12px", "inf", "1e999", "1_0", "1.2.3"])
def test_a_bad_number_is_named_by_row_and_column(cell):
    table = parse_table(f"Title\n\nid,x\na,{cell}", "t.csv")
    with pytest.raises(InputError, match=r"t\.csv, row 4, column 2 \(x\)"):
        table.number(table.rows[0], 1)


@pytest.mark.parametrize("cell", ["", "NA", "NaN", "#N/A"])
def test_missing_numbers_are_nan(cell):
    assert math.isnan(parse_number(cell))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"id,x,y\na,1,5,2,5", "row 2: 5 cells under the 3 headings"),
        (b'id,x\na,1\n"b,2', "row 3.*quotes"),
        ("id,x\né,1".encode("cp1252"), "line 2.*UTF-8"),
    ],
)
def test_broken_tables_are_refused(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.csv")


def test_a_repeated_column_is_refused_when_asked_for():
    with pytest.raises(InputError, match="two columns"):
        parse_table("x,X\n1,2", "t.csv").find("x")


def test_a_large_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_FILE_BYTES", 4)
    (tmp_path / "t.csv").write_text("a,b\n1,2")
    with pytest.raises(LimitError):
        read_table(tmp_path / "t.csv")


def test_protection_is_removed_and_other_apostrophes_stay():
    assert parse_table("a,b,c\n./-1.jpg,'=A1,'t Hooft", "t").rows[0].cells == (
        "-1.jpg",
        "=A1",
        "'t Hooft",
    )


@quick
@given(st.text("'=-@a", max_size=5))
def test_protection_is_undone(text):
    assert unprotect(protect_text(text)) == text
    assert text.startswith("'") or unprotect(protect_path(text)) == text


@quick
@given(st.floats(-1e12, 1e12), st.sampled_from(".,"))
def test_numbers_survive_writing(value, mark):
    assert parse_number(format_number(value).replace(".", mark)) == pytest.approx(value, rel=1e-9)


@quick
@given(st.text('a1.,;\t" \n\r\0', max_size=40))
def test_any_text_is_a_rectangle_or_an_input_error(text):
    with suppress(InputError):
        table = parse_table(text, "t")
        assert all(len(row.cells) == len(table.columns) for row in table.rows)
