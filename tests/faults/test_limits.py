"""Inputs past each limit are refused in a process that has little memory or time to spend."""

import io
import json
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import tifffile

from tests.hsi.cubes import envi_header
from tests.support import blob, encode

CAPPED = """
import json, resource, sys
from contextlib import ExitStack
from pathlib import Path

import psutil

from phenolens.formats.tables import read_table
from phenolens.formats.trees import read_trees
from phenolens.hsi import CubeOptions, cube_files
from phenolens.uploads import as_upload
from phenolens_services.batch.study import read_study
from phenolens_services.io.cubes import open_cube
from phenolens_services.io.labels.files import read_file
from phenolens_services.io.photos import ReadOptions
from phenolens_services.io.photos.isolation import DecoderPool
from phenolens_services.io.spectra import read_curves
from phenolens_services.io.spectra.settings import read_eye

readers = {
    "photo": lambda path: DecoderPool(1).read(as_upload(path), ReadOptions()),
    "cube": lambda path: open_cube(cube_files(path), CubeOptions(), ExitStack()),
    "labels": lambda path: read_file(path, None),
    "tree": read_trees,
    "table": read_table,
    "spectra": lambda path: read_curves(as_upload(path)),
    "study": lambda path: read_study(path, {}),
    "eye": lambda path: read_eye(as_upload(path)),
}
used = psutil.Process()
resource.setrlimit(resource.RLIMIT_AS, (used.memory_info().vms + 300 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(used.cpu_times())) + 10,) * 2)
for path in sorted(Path(sys.argv[1]).glob("*-*")):
    try:
        readers[path.name.partition("-")[0]](path)
    except Exception as error:
        print(json.dumps([path.name, [type(error).__name__, str(error)]]), flush=True)
"""


def png(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    small = encode(blob())
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def jpeg(width, height):
    small = encode(blob(), "JPEG")
    at = small.index(b"\xff\xc0") + 5
    return small[:at] + struct.pack(">HH", height, width) + small[at + 4 :]


def tiff(side):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, blob(), compression="zlib", metadata=None)
    buffer.seek(0)
    with tifffile.TiffFile(buffer) as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(side)
    return buffer.getvalue()


def npy(*shape):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        buffer, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    return buffer.getvalue() + bytes(1000)


def archive(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return buffer.getvalue()


def saved(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def aliases(key):
    """Ten to the tenth values, in a few hundred bytes of YAML."""
    levels = [f"&n{n} [{', '.join([f'*n{n - 1}'] * 10)}]" for n in range(1, 11)]
    return f"{key}: [&n0 [1, 2], {', '.join(levels)}]"


ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 10)}]}}\n" for n in range(1, 11)
)
FILES = {
    "photo-pixels.png": lambda: png(60_000, 60_000),
    "photo-pixels.jpg": lambda: jpeg(60_000, 60_000),
    "photo-pixels.tif": lambda: tiff(60_000),
    "photo-pixels.npy": lambda: npy(60_000, 60_000, 3),
    "photo-bytes.jpg": lambda: 3 * 2**30,
    "cube-size.hdr": lambda: envi_header((16, 10**6, 10**6), "<u2", range(400, 416)),
    "cube-archive.npz": lambda: archive(
        {"cube.npy": npy(4, 40_000, 40_000), "wl.npy": saved(np.arange(400, 404))}
    ),
    "labels-archive.zip": lambda: archive({"a.roi": bytes(70 * 2**20)}),
    "labels-members.zip": lambda: archive({f"{n}.roi": b"" for n in range(10_001)}),
    "labels-entities.xml": lambda: f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><a>&e9;</a>',
    "labels-nesting.xml": lambda: "<annotations>" + "<a>" * 5_000_000,
    "labels-nesting.json": lambda: "[" * 1_000_000,
    "tree-nesting.nwk": lambda: "(" * 6000 + "a" + ",b)" * 6000,
    "tree-tips.nwk": lambda: "(" + "a," * 200_000 + "b);",
    "table-bytes.csv": lambda: 2**30,
    "spectra-lines.csv": lambda: "1,2\n" * 200_000,
    "study-nesting.yaml": lambda: "[" * 50_000,
    "study-aliases.yaml": lambda: aliases("points"),
    "study-merges.yaml": lambda: MERGES,
    "eye-merges.yaml": lambda: MERGES,
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, make in FILES.items():
        with (folder / name).open("wb") as file:
            if isinstance(content := make(), int):
                file.truncate(content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
    (folder / "cube-size.raw").write_bytes(bytes(1000))
    output = subprocess.run([sys.executable, "-c", CAPPED, folder], stdout=subprocess.PIPE).stdout
    return dict(map(json.loads, output.splitlines()))


@pytest.mark.parametrize("name", FILES)
def test_it_is_refused_by_name(refusals, name):
    kind, message = refusals[name]
    assert (kind, name in message) == ("LimitError", True), message
