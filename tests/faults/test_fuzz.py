"""Whatever is done to a sound file, our parsers read it or raise `InputError`.

`make fuzz` runs these at length.
"""

import io
import json
import re
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from phenolens.analysis.formula import Formula
from phenolens.analysis.gaze_fixations import read_gaze
from phenolens.contract import Upload
from phenolens.errors import InputError
from phenolens.formats.tables import read_table
from phenolens.formats.tps import read_tps
from phenolens.formats.trees import read_trees
from phenolens.hsi import CubeOptions
from phenolens.uploads import as_upload
from phenolens_services.batch.study import read_study
from phenolens_services.io.cubes import open_cube
from phenolens_services.io.labels import read_labels
from phenolens_services.io.photos import ReadOptions
from phenolens_services.io.photos.reading import read_photo
from phenolens_services.io.spectra import read_reflectance
from phenolens_services.io.spectra.settings import read_eye
from phenolens_services.operations.corrected import Given
from tests.hsi.cubes import envi_header
from tests.labels.test_formats import POINTS, REGIONS
from tests.support import blob, encode

TOKENS = re.compile(rb"[\w.]+|.", re.DOTALL)
AWKWARD = [
    *b"0 -1 1e999 -1e308 1e-320 nan inf 99999999999999999999 2147483648 null true [] {} ''".split(),
    *(bytes([code]) for code in b"\"'\0\xff\r\n\t ,;=:()[]{}<>&*#"),
    *("²٣é\ufeff\u2028".encode(), b""),
]
SPECTRUM = "".join(f"{nm}\t{nm / 20}\n" for nm in range(300, 701, 20))


def labels(path):
    photo = path.with_name("a.jpg")
    for found in read_labels(path, {"a.jpg": photo, "b.jpg": photo}).photos.values():
        found.mask()


def cube(path):
    with ExitStack() as stack:
        files = [Upload("a.hdr", path.read_bytes()), Upload("a.raw", bytes(48))]
        open_cube(files, CubeOptions(), stack).read(slice(0, 1))


def packed_cube(path):
    with ExitStack() as stack:
        open_cube([Upload("a.npz", path.read_bytes())], CubeOptions(), stack).read(slice(0, 1))


def npz():
    np.savez(buffer := io.BytesIO(), cube=np.ones((2, 3, 4), np.uint8), wl=[400, 500])
    return buffer.getvalue()


def uploaded(read):
    return lambda path: read(as_upload(path))


SOUND = {
    **{f"regions: {name}": (labels, content) for name, content in REGIONS.items()},
    **{f"points: {name}": (labels, content) for name, content in POINTS.items()},
    "tps labels": (labels, "LM=2\n1 2\n3 4\nIMAGE=a.jpg\nSCALE=0.5\n"),
    "tps": (read_tps, "LM=2\n1 2\n3,5 4\nCURVES=1\nPOINTS=1\n1 1\nIMAGE=a.jpg\nID=1\nSCALE=0.5\n"),
    "table": (read_table, 'A title\n\nfile;size\n"a;b";1,5\nc;2\n'),
    "newick": (read_trees, "((a:1,'b c':2)0.9:1,[note]d:2e-1);"),
    "nexus": (read_trees, "#NEXUS\nBEGIN TREES;\nTRANSLATE 1 a, 2 b;\nTREE t = (1:1,2:1);\nEND;"),
    "gaze": (read_gaze, "file,x,y,duration_ms,subject\na.jpg,1,2,200,s\na.jpg,3,4,150,s\n"),
    "formula": (lambda path: Formula.parse(path.read_text("latin-1")), "y ~ a * `b c` + d:e"),
    "spectra": (uploaded(read_reflectance), f"wl\tleaf (%)\n{SPECTRUM}"),
    "spectrometer": (
        uploaded(read_reflectance),
        f"Date: today\n>>>>>Begin Spectral Data<<<<<\n{SPECTRUM}",
    ),
    "eye": (uploaded(read_eye), "name: a\nreceptors:\n- {name: s, peak_nm: 450}\n"),
    "study": (
        lambda path: read_study(path, {}),
        "pairs: {visible: '{id}_Vis'}\nbox: [1, 2, 3, 4]\n"
        "standards: {reflectance_percent: [2, 40]}\n",
    ),
    "envi": (
        cube,
        envi_header(
            (2, 3, 4),
            "<u2",
            (400, 500),
            more="header offset = 0\nbbl = {1, 1}\ndata ignore value = 9\n"
            "reflectance scale factor = 100\n",
        ),
    ),
    "npz": (packed_cube, npz()),
    "corrections": (
        lambda path: Given.read(as_upload(path), (4, 3)),
        Given(mask=np.ones((3, 4), np.uint8), classes=("a",), points={"p": (1, 2)})
        .as_upload()
        .content,
    ),
    **{
        kind: (
            lambda path: read_photo(as_upload(path), ReadOptions(max_megapixels=1)),
            encode(blob(16, 16), kind),
        )
        for kind in ("JPEG", "PNG", "TIFF")
    },
}


@st.composite
def damaged(draw, content):
    tokens = TOKENS.findall(content)
    places = st.integers(0, len(tokens) - 1)
    words = st.sampled_from([i for i, token in enumerate(tokens) if token[:1].isalnum()])
    for place in draw(st.lists(places | words, min_size=1, max_size=3)):
        tokens[place] = draw(st.sampled_from(AWKWARD) | places.map(tokens.__getitem__))
    return b"".join(tokens[: draw(st.none() | st.none() | places)])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "a.jpg").write_bytes(encode(blob(40, 30), "JPEG"))
    return folder / "a.yaml"


@pytest.mark.parametrize("name", SOUND)
def test_damage_is_read_or_explained(path, name):
    read, content = SOUND[name]
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    content = content.encode() if isinstance(content, str) else content
    path.write_bytes(content)
    read(path)

    @settings(suppress_health_check=list(HealthCheck))
    @given(damaged(content))
    def attempt(spoilt):
        path.write_bytes(spoilt)
        with suppress(InputError):
            read(path)

    attempt()


def test_a_digit_after_a_quoted_name_does_not_make_it_another_name():
    with pytest.raises(InputError, match="Cannot read the formula"):
        Formula.parse("y ~ `a`0 + " + " + ".join("bcdefghijk"))
