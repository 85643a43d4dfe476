"""Made-up cubes, as bands x rows x columns, for tests and benchmarks."""

import cv2
import numpy as np

from phenolens_services.colour.library import generated_spectra
from phenolens_services.vision.curves import GRID_NM

BANDS_NM = (360, 380, 405, 420, 436, 460, 480, 500, 520, 540, 560, 580, 600, 620, 640, 660)
FLOUNDER = ((185, 283), (105, 52))
"""The centre and half-axes of an ellipse about the fish in the real cube; model-labelled."""
PITCH = 30
CORNERS = tuple((PITCH * x, PITCH * y) for x, y in ((1, 1), (6, 1), (6, 4), (1, 4)))

_ORDERS = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}
_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12}


def envi_header(shape, kind, wavelengths_nm, interleave="bsq", more=""):
    listed = ", ".join(map(str, wavelengths_nm))
    return (
        f"ENVI\nbands = {shape[0]}\nlines = {shape[1]}\nsamples = {shape[2]}\n"
        f"data type = {_TYPES[kind[1:]]}\nbyte order = {int(kind[0] == '>')}\n"
        f"interleave = {interleave}\nwavelength units = nm\nwavelength = {{{listed}}}\n{more}"
    )


def save_envi(path, values, wavelengths_nm=BANDS_NM, interleave="bsq", more=""):
    """Write `path`, a header, and its data beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(envi_header(values.shape, values.dtype.str, wavelengths_nm, interleave, more))
    path.with_suffix(".raw").write_bytes(values.transpose(_ORDERS[interleave]).tobytes())
    return path


def save_spectra(path, spectra, wavelengths_nm=GRID_NM):
    header = ",".join(["wl", *(f"p{n}" for n in range(len(spectra)))])
    table = np.column_stack([wavelengths_nm, np.transpose(spectra)])
    np.savetxt(path, table, delimiter=",", header=header, comments="")
    return path


def ellipse(shape, centre, axes):
    return cv2.ellipse(np.zeros(shape, np.uint8), centre, axes, 0, 0, 360, 255, -1) > 0


def scene(seed=0, tint=0.3, side=96):
    """Reflectance of grainy ground, and the mask of an animal that is brighter past 570 nm."""
    random = np.random.default_rng(seed)
    target = ellipse((side, side), (side // 2, side // 2), (side // 6, side // 8))
    values = (
        0.2 * random.lognormal(0, 0.2, (side, side)) * random.lognormal(0, 0.1, (16, side, side))
    )
    values[np.array(BANDS_NM) > 570] *= 1 + tint * target
    return values.astype(np.float32), target


def chart_spectra():
    """18 colours and 6 greys, on `GRID_NM`."""
    colours = generated_spectra(18, seed=3).values.clip(0.03, 0.9)
    greys = np.outer([0.9, 0.6, 0.36, 0.2, 0.09, 0.03], np.ones_like(GRID_NM))
    return np.vstack([colours, greys])


def in_bands(spectra, wavelengths_nm=GRID_NM):
    return np.array([np.interp(BANDS_NM, wavelengths_nm, spectrum) for spectrum in spectra])


def shifted(vendor, random):
    """Give the mixing of a camera whose filters have moved: each band leaks into four others."""
    leaks = np.zeros((16, 16))
    for row in leaks:
        row[random.choice(16, 4, replace=False)] = random.uniform(0.02, 0.2, 4)
    return (np.eye(16) + leaks) @ np.linalg.inv(vendor)


def chart_picture(patches, mixing, white_level, random):
    """Photograph patches x bands in rows of six, with shot noise and read noise."""
    values = np.full((16, 5 * PITCH, 7 * PITCH), 0.02)
    for place, patch in enumerate(patches):
        top, left = (PITCH * (index + 1) - 12 for index in divmod(place, 6))
        values[:, top : top + 25, left : left + 25] = patch[:, None, None]
    mixed = np.tensordot(mixing / mixing.sum(1).max(), values, 1).clip(0)
    counts = random.poisson(mixed * white_level) + random.normal(0, 3, values.shape)
    return counts.round().clip(0).astype(np.uint16)
