import pytest

from tests.support import serving


@pytest.fixture(scope="package")
def url():
    with serving(PHENOLENS_MAX_MEGAPIXELS="4") as url:
        yield url
