import time
from contextlib import closing

import httpx
import pytest

from phenolens_services.batch.crews.local import LocalCrew
from phenolens_services.batch.runner import measure_collection
from phenolens_services.batch.study import Study
from tests.support import blob, encode, read_rows

THRESHOLD = Study(method="threshold")


@pytest.fixture(scope="package")
def crew():
    with closing(LocalCrew()) as crew:
        yield crew


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in "abc":
        (tmp_path / f"photos/{name}.png").write_bytes(encode(blob()))
    return tmp_path / "photos"


@pytest.fixture
def measure(crew, photos, tmp_path):
    def measure(study=THRESHOLD):
        measure_collection(photos, tmp_path / "out", crew, study)
        return table(tmp_path / "out")

    return measure


@pytest.fixture
def out(measure, tmp_path):
    measure()
    return tmp_path / "out"


def table(out):
    return {row["file"]: row for row in read_rows(out / "measurements.csv")}


def eventually(holds):
    for _ in range(600):
        if holds():
            return True
        time.sleep(0.05)
    return False


class Tab:
    """What one tab of the page knows of a photo, and sends."""

    def __init__(self, url, name):
        self.http, self.name = httpx.Client(base_url=url, timeout=120), name
        self.state = self.http.get("state", params={"name": name}).raise_for_status().json()

    def send(self, kind, **fields):
        seen = {key: self.state[key] for key in ("revision", "photo_sha256")}
        change = {"name": self.name, "edit": {"kind": kind, **fields}, **seen}
        response = self.http.post("change", json=change)
        if response.is_success:
            self.state = response.json()
        return response

    def edit(self, kind, **fields):
        self.send(kind, **fields).raise_for_status()
        return self

    def paint(self, x, y, label="specimen"):
        return self.edit("stroke", path=[[x, y]], radius=6, label=label)

    def define(self, kind, name, remove=False):
        return self.http.post("names", json={"kind": kind, "name": name, "remove": remove})
