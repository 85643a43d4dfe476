"""Spectra from tables and from spectrometers' exports."""

from phenolens_services.io.spectra.model import Spectra
from phenolens_services.io.spectra.reading import read_curves
from phenolens_services.io.spectra.reflectance import Reflectance, read_reflectance
from phenolens_services.io.spectra.settings import read_eye, read_illuminant, upload_of

__all__ = [
    "Reflectance",
    "Spectra",
    "read_curves",
    "read_eye",
    "read_illuminant",
    "read_reflectance",
    "upload_of",
]
