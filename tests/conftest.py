import os
from pathlib import Path

import pytest
from hypothesis import settings

from phenolens import Client
from phenolens_services.settings import disable_usage_reports
from phenolens_training.sample import write_sample

disable_usage_reports()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PHENOLENS_TEST_DATA"):
        pytest.skip("needs real photos: set PHENOLENS_TEST_DATA to their folder")
    return Path(os.environ["PHENOLENS_TEST_DATA"])


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A folder of three generated photos, with their true masks in `../masks`."""
    return write_sample(tmp_path_factory.mktemp("sample"), count=3)


@pytest.fixture(scope="session")
def client():
    with Client() as client:
        yield client
