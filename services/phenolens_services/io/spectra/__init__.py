"""Spectra from tables and from spectrometers' exports."""

from phenolens_services.io.spectra.model import Spectra

__all__ = ["Spectra"]
