"""The examples on the page about embeddings."""

import shutil
from pathlib import Path

import pytest

from tests.manual import follow, page
from tests.support import read_rows


@pytest.mark.usefixtures("workplace")
def test_the_page_runs(project, sample):
    Path("my-project").symlink_to(project)
    Path("PHOTOS").mkdir()
    shutil.copy(sample / "moth_001.jpg", "PHOTOS")
    for name, copy in (("00D", "a.jpg"), ("01D", "b.jpg")):
        shutil.copy(project / f"photos/{name}.png", copy)
    names = follow(page("embeddings"), skipping={"train"})
    assert names["first"].label != names["second"].label
    assert "z383" in read_rows(Path("results/embeddings.csv"))[0]
