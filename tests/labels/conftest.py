import json

import pytest
from PIL import Image

from phenolens_services.io.labels import LabelOptions, read_labels
from phenolens_services.io.photos import list_photos


@pytest.fixture
def add_photo(tmp_path):
    def add(name, size=(40, 30), **settings):
        path = tmp_path / "photos" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, "tan").save(path, **settings)
        return path

    return add


@pytest.fixture
def read(tmp_path, add_photo):
    """Read a path, or content written to a file, against a.jpg, b.jpg and any photos added."""
    add_photo("a.jpg")
    add_photo("b.jpg")

    def read(content, name="labels", **options):
        if isinstance(content, dict | list):
            content = json.dumps(content)
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(path, list_photos(tmp_path / "photos").photos, LabelOptions(**options))

    return read
