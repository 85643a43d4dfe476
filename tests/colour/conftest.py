import numpy as np
import pytest

from phenolens import Client
from phenolens.vision import VisualModel
from phenolens_services.colour.mapping import save_mapping
from phenolens_services.colour.mapping_fit import fit_to_camera
from phenolens_services.io.spectra import Spectra
from phenolens_services.vision.curves import GRID_NM
from phenolens_training.sample.ultraviolet import camera_curves


@pytest.fixture(scope="session")
def mapping():
    curves = {name: curve for name, curve in camera_curves().items() if name != "uG"}
    camera = Spectra("camera", tuple(curves), GRID_NM, np.array(list(curves.values())))
    return fit_to_camera(camera, VisualModel())


@pytest.fixture(scope="session")
def mapping_folder(mapping, tmp_path_factory):
    return save_mapping(mapping, tmp_path_factory.mktemp("mapping"), "bird").folder


@pytest.fixture(scope="session")
def bird(mapping_folder):
    with Client(models=[mapping_folder]) as client:
        yield client
