import numpy as np
import pytest

from phenolens.vision import VisualModel
from phenolens_services.colour.mapping_fit import fit_to_camera
from phenolens_services.io.spectra import Spectra
from phenolens_services.vision.curves import GRID_NM


@pytest.fixture(scope="session")
def uv_camera():
    """A camera with bell-shaped channels."""
    bands = {"vR": (600, 30), "vG": (535, 35), "vB": (460, 28), "uB": (378, 14), "uR": (360, 18)}
    curves = [np.exp(-0.5 * ((GRID_NM - peak) / width) ** 2) for peak, width in bands.values()]
    return Spectra("camera.csv", tuple(bands), GRID_NM, np.array(curves))


@pytest.fixture(scope="session")
def bird_mapping(uv_camera):
    return fit_to_camera(uv_camera, VisualModel())
