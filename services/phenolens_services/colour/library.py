"""Reflectance spectra generated from the physics of animal and plant colours.

Each is a scattering tissue, which may have a structural colour, darkened by pigments and seen
under a surface gloss. Some are mixed, as neighbouring barbs or scales are within one pixel.
"""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.random import Generator

from phenolens.errors import LimitError
from phenolens_services.io.spectra import Spectra
from phenolens_services.vision.curves import GRID_NM, Floats

MAX_GENERATED = 100_000
_MIXED_SHARE = 0.3
_TISSUE_INDEX = 1.56  # of refraction, in keratin and chitin
_SIGMAS_IN_FULL_WIDTH = 2.355

Part = Callable[[Generator], Floats]


def generated_spectra(count: int, seed: int) -> Spectra:
    """Generate reflectance in fractions, count x 300 to 700 nm at 1 nm, named for its kind."""
    if not 0 < count <= MAX_GENERATED:
        raise LimitError(f"Ask for 1 to {MAX_GENERATED:,} spectra, not {count:,}.")
    random = np.random.default_rng(seed)
    kinds = random.choice(list(_KINDS), count, p=[share for share, *_ in _KINDS.values()])
    return Spectra(
        source=f"{count} generated spectra, seed {seed}",
        names=tuple(f"{kind}-{number}" for number, kind in enumerate(kinds, 1)),
        wavelengths_nm=GRID_NM,
        values=np.array([_spectrum(kind, random) for kind in kinds]),
    )


def _spectrum(kind: str, random: Generator) -> Floats:
    body = _body(kind, random)
    if random.random() < _MIXED_SHARE:
        body += random.uniform(0, 0.5) * (_body(random.choice(list(_KINDS)), random) - body)
    gloss = _between(random, 0.004, 0.06) * (GRID_NM / 500) ** random.normal(0, 0.5)
    # What the models leave out: slow swells across the spectrum, and an instrument's noise.
    orders = np.arange(1, 9)
    waves = np.cos(np.outer(orders, np.linspace(0, np.pi, GRID_NM.size)))
    swell = np.exp(random.normal(0, 0.05 / orders) @ waves)
    noise = random.normal(0, _between(random, 1e-4, 2e-3), GRID_NM.size)
    return np.clip((gloss + (1 - gloss) * body) * swell + noise, 0, 1)


def _body(kind: str, random: Generator) -> Floats:
    _, scatterer, pigment = _KINDS[kind]
    # Protein absorbs the shortest wavelengths, and most tissue has a trace of melanin.
    protein = _between(random, 0.02, 3) * np.exp((300 - GRID_NM) / random.uniform(15, 50))
    absorbance = pigment(random) + protein + _between(random, 1e-4, 0.02) * _melanin(random)
    if random.random() < 0.5:
        # Pigment among the scatterers: an opaque layer, after Kubelka and Munk.
        passed = 1 + absorbance - np.sqrt(absorbance**2 + 2 * absorbance)
    else:
        passed = np.exp(-absorbance)  # pigment in a layer above them
    body = scatterer(random) * passed
    return body + (1 - body) * _ridges(random) if kind == "ridged" else body


def _between(random: Generator, low: float, high: float) -> float:
    """Draw a value whose logarithm is uniform."""
    return float(low * (high / low) ** random.random())


def _band(centre_nm: float, width_nm: float) -> Floats:
    return np.exp(-0.5 * ((GRID_NM - centre_nm) / width_nm) ** 2)


def _diffuse(random: Generator) -> Floats:
    """Coarse, disordered tissue, which is white, or bluish as its grain gets finer."""
    slope = random.exponential(0.3)
    scattering = _between(random, 0.3, 10) * (GRID_NM / 500) ** -slope
    return scattering / (1 + scattering)


def _spongy(random: Generator) -> Floats:
    """Short-range order: one broad peak, with light scattered twice at shorter wavelengths."""
    peak_nm = random.uniform(330, 580)
    width_nm = peak_nm * random.uniform(0.06, 0.16)
    peaks = _band(peak_nm, width_nm) + random.uniform(0, 0.6) * _band(0.7 * peak_nm, width_nm)
    return random.uniform(0.1, 0.7) * peaks + random.uniform(0, 0.25) * _diffuse(random)


def _layered(random: Generator) -> Floats:
    """A stack of layers: a narrow peak and its second order, spread by their tilt."""
    peak_nm = random.uniform(330, 720)
    width_nm = peak_nm * random.uniform(0.035, 0.1)
    peaks = _band(peak_nm, width_nm) + random.uniform(0, 0.7) * _band(
        0.54 * peak_nm, 0.6 * width_nm
    )
    return random.uniform(0.1, 0.9) * peaks + random.uniform(0, 0.1)


def _film(random: Generator) -> Floats:
    """One film in air, by Airy's formula, over a diffuse backing."""
    finesse = ((_TISSUE_INDEX**2 - 1) / (2 * _TISSUE_INDEX)) ** 2
    swing = finesse * np.sin(2 * np.pi * _TISSUE_INDEX * random.uniform(60, 400) / GRID_NM) ** 2
    return random.uniform(0.5, 2.5) * swing / (1 + swing) + random.uniform(0, 0.3)


def _ridges(random: Generator) -> Floats:
    """Ridges on a scale, which reflect UV before any pigment can absorb it, as in pierids.

    They are stacks of chitin and air, whose band is wide: no narrower than an endless stack's
    stop band, and wider the fewer the layers.
    """
    stop_band = 4 / np.pi * np.arcsin((_TISSUE_INDEX - 1) / (_TISSUE_INDEX + 1))
    full_width = np.hypot(stop_band, 1 / random.integers(3, 12))
    peak_nm = random.uniform(320, 400)
    return random.uniform(0.05, 0.8) * _band(peak_nm, peak_nm * full_width / _SIGMAS_IN_FULL_WIDTH)


def _clear(random: Generator) -> Floats:
    return np.full(GRID_NM.size, _between(random, 1e-4, 0.05))


def _melanin(random: Generator) -> Floats:
    """Absorbance that falls steadily: slowly in black eumelanin, fast in rufous phaeomelanin."""
    return _between(random, 0.1, 8) * np.exp((550 - GRID_NM) / _between(random, 60, 400))


def _carotenoid(random: Generator) -> Floats:
    """Three vibronic bands, which merge in the red ketocarotenoids, and a weak one in the UV."""
    peak_nm = random.uniform(450, 510)  # bound in tissue, they peak later than in solution
    width_nm = random.uniform(11, 16) + 0.2 * (peak_nm - 435)
    bands = sum(
        height * _band(peak_nm + step_nm, width_nm)
        for step_nm, height in ((-50, 0.3), (-25, 0.7), (0, 1), (28, 0.8))
    )
    cis = random.uniform(0.02, 0.2) * _band(peak_nm - 125, 25)
    tail = random.uniform(0, 0.05) * _band(300, 90)
    return _between(random, 0.3, 15) * (bands + cis + tail)


def _long_pass(random: Generator) -> Floats:
    """Flavonoids, ommochromes and the like, which absorb all below some wavelength."""
    edge_nm = random.uniform(340, 430) if random.random() < 0.4 else random.uniform(430, 590)
    return _between(random, 1, 20) * scipy.special.expit(
        (edge_nm - GRID_NM) / random.uniform(6, 22)
    )


def _pterin(random: Generator) -> Floats:
    """The yellows and oranges that lie under ridges."""
    return _between(random, 2, 20) * scipy.special.expit((random.uniform(430, 540) - GRID_NM) / 14)


def _anthocyanin(random: Generator) -> Floats:
    """A band in the green or yellow, with flavonoids that absorb UV."""
    band = _between(random, 0.3, 8) * _band(random.uniform(510, 600), random.uniform(28, 50))
    return band + _between(random, 0.2, 10) * scipy.special.expit(
        (random.uniform(340, 400) - GRID_NM) / 12
    )


def _tetrapyrrole(random: Generator) -> Floats:
    """Chlorophyll with its carotenoids, or a bile pigment: bands at both ends of the spectrum."""
    if random.random() < 0.3:
        return _between(random, 0.2, 4) * (_band(378, 32) + 0.4 * _band(660, 55))
    blue = _band(435, 28) + 0.7 * _band(478, 20) + random.uniform(0.5, 1.5) * _band(340, 55)
    red = 0.8 * _band(675, 13) + 0.3 * _band(635, 35)
    return _between(random, 1, 12) * (blue + red + 0.07)


_KINDS: dict[str, tuple[float, Part, Part]] = {
    "white": (0.08, _diffuse, _clear),
    "melanin": (0.18, _diffuse, _melanin),
    "carotenoid": (0.15, _diffuse, _carotenoid),
    "long-pass": (0.14, _diffuse, _long_pass),
    "anthocyanin": (0.06, _diffuse, _anthocyanin),
    "tetrapyrrole": (0.05, _diffuse, _tetrapyrrole),
    "spongy": (0.09, _spongy, _clear),
    "spongy-carotenoid": (0.04, _spongy, _carotenoid),
    "layered": (0.08, _layered, _clear),
    "film": (0.03, _film, _clear),
    "ridged": (0.1, _diffuse, _pterin),
}
"""How common each kind is, what scatters its light and what absorbs it."""
