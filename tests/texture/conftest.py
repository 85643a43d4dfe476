import pytest

from phenolens import Client
from phenolens_services.export import pretrained, vgg
from tests.texture.thesis import save_small_vgg


@pytest.fixture(scope="session")
def small_weights(tmp_path_factory):
    save_small_vgg(path := tmp_path_factory.mktemp("vgg") / "model.safetensors")
    return path


@pytest.fixture(scope="module")
def cache(small_weights, tmp_path_factory):
    """A cache in which a small seeded trunk stands for VGG-16, as it does on the hub."""
    cache = tmp_path_factory.getbasetemp() / "texture-cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vgg, "hf_hub_download", lambda *_, **__: small_weights)
        patch.setenv("PHENOLENS_CACHE", str(cache))
        patch.setenv("PHENOLENS_ENGINE", "openvino")
        if not pretrained.cached(pretrained.TEXTURE, cache):
            vgg.export_trunk(pretrained.TEXTURE, pretrained.folder_of(pretrained.TEXTURE, cache))
        yield cache


@pytest.fixture(scope="module")
def small(cache):
    with Client() as client:
        yield client
