import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from phenolens import Client
from phenolens_services.settings import disable_usage_reports
from phenolens_training.sample import write_sample

disable_usage_reports()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("thorough", deadline=None, max_examples=1200, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Give each worker its own cores: engines that share one spin while they wait for it."""
    if (worker := getattr(config, "workerinput", None)) and hasattr(os, "sched_setaffinity"):
        cores, count = sorted(os.sched_getaffinity(0)), worker["workercount"]
        own = cores[int(worker["workerid"].removeprefix("gw")) :: count] or cores
        os.sched_setaffinity(0, own)
        threadpool_limits(len(own))


def pytest_collection_modifyitems(items):
    """Start the longest files first, so that the workers end together."""
    items.sort(key=lambda item: item.path.parent.name != "training")


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)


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
