from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from phenolens.errors import InputError
from phenolens.formats.tps import TpsRecord, format_tps, parse_tps
from phenolens_services.io.labels import write_tps

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def test_a_record_with_decimal_commas_and_curves():
    text = (
        "lm=2\r\n1,5 2,25\r\n-1,0 -1,0\r\nCURVES=1\r\nPOINTS=1\r\n7. 8.\r\n"
        "ID=007 \r\nVARIABLES=N=7\r\nSCALE=0,5"
    )
    (record,) = parse_tps(text, "t")
    assert_array_equal(record.points, [[1.5, 2.25], [nan, nan]])
    assert_array_equal(record.curves, [[[7, 8]]])
    assert (record.id, record.scale, record.extras) == ("007", 0.5, {"VARIABLES": "N=7"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LM=2\n1 2\nID=a", "line 1: LM=2 is followed by 1 points"),
        ("LM=99999999999\n1 2", "followed by 1 points"),
        ("LM=1\n1 x", "line 2: 'x' is not a number"),
        ("LM=1\n1 2\nID=a\n3 4", "line 4"),
        ("LM3=1\n1 2 3", "three dimensions"),
        ("LM=1\n1 2\nSCALE=-2", "line 3: SCALE"),
        ("ID=a", "no LM="),
    ],
)
def test_faults_name_their_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_tps(text, "t")


@quick
@given(st.lists(st.tuples(st.floats(0, 1e5), st.floats(0, 1e5)) | st.just((nan, nan)), max_size=5))
def test_records_survive_writing(pairs):
    points = np.reshape(pairs, (-1, 2))
    record = TpsRecord(points=points, image="é b.jpg", scale=0.25, curves=(points,))
    _, copy = parse_tps(format_tps([record]) * 2, "t")
    assert_allclose([copy.points, *copy.curves], [points, points], rtol=1e-9)
    assert (copy.image, copy.scale) == ("é b.jpg", 0.25)


@quick
@given(st.lists(st.sampled_from(["LM=1", "LM=", "1 2", "1", "POINTS=1", "SCALE=x", "ID=", "="])))
def test_any_lines_are_records_or_an_input_error(lines):
    with suppress(InputError):
        assert parse_tps("\n".join(lines), "t")


def test_y_is_flipped_by_each_photos_own_height(read, add_photo):
    add_photo("tall.jpg", (40, 100))
    text = "LM=1\n10.5 20.25\nIMAGE=a.jpg\nLM=1\n10.5 20.25\nID=tall\n"
    assert [p.points.tolist() for p in read(text).photos.values()] == [
        [[10.5, 9.75]],
        [[10.5, 79.75]],
    ]
    assert read(text, y_axis="down").photos["a.jpg"].points.tolist() == [[10.5, 20.25]]


def test_scale_stays_apart_from_pixels(read):
    labels = read("LM=1\n10 20\nIMAGE=a.jpg\nSCALE=0.01\nLM=1\n10 20\nIMAGE=b.jpg\nSCALE=\n")
    assert [(p.points.tolist(), p.scale) for p in labels.photos.values()] == [
        ([[10, 10]], 0.01),
        ([[10, 10]], None),
    ]
    assert labels.notes == ("Some records give a scale, but there is none for: b.jpg.",)


@pytest.mark.parametrize(
    ("points", "note"),
    [
        ("0.3 0.2\n1.1 0.9", "crowd at the origin"),
        ("0 0\n0 0", "crowd"),
        ("5 5\n90 5", "off the photo"),
        ("-1 -1\n-1 -1", "absent"),
    ],
)
def test_doubtful_points_are_noted(read, points, note):
    (found,) = read(f"LM=2\n{points}\nIMAGE=a.jpg").notes
    assert note in found


def test_the_missing_marker_is_not_flipped_and_is_written_back(read, tmp_path):
    text = "LM=2\n-1 -1\n10.5 20.25\nIMAGE=a.jpg\nID=007\nSCALE=0.5\n"
    labels = read(text)
    assert_array_equal(labels.photos["a.jpg"].points, [[nan, nan], [10.5, 9.75]])
    write_tps(labels, tmp_path / "out.tps")
    assert (tmp_path / "out.tps").read_text() == text


def test_other_negatives_are_a_choice(read):
    text = "LM=1\n-1 5\nIMAGE=a.jpg"
    with pytest.raises(InputError, match=r"point '1' of a\.jpg.*negatives"):
        read(text)
    assert_array_equal(read(text, negatives="missing").photos["a.jpg"].points, [[nan, nan]])
    assert_array_equal(read(text, negatives="keep").photos["a.jpg"].points, [[-1, 25]])


def test_unnamed_points_must_agree_in_number(read):
    with pytest.raises(InputError, match=r"1 in a\.jpg, 2 in b\.jpg"):
        read("LM=1\n5 5\nIMAGE=a.jpg\nLM=2\n5 5\n6 6\nIMAGE=b.jpg")


def test_a_photo_marked_twice_is_refused(read):
    with pytest.raises(InputError, match="more than once"):
        read("LM=1\n5 5\nIMAGE=a.jpg\n" * 2)
