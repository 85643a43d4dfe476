"""The built-in eyes, as parameters, and the sensitivity curves of any eye."""

import numpy as np

from phenolens.errors import InputError
from phenolens.vision import Curve, Droplet, Eye, EyeName, Receptor
from phenolens_services.vision import templates
from phenolens_services.vision.curves import GRID_NM, Floats, on_grid

_BIRD_DENSITY = 0.014 * 16  # absorbance per µm, times an outer segment's length
_DOUBLE_CONE = Receptor(name="d", peak_nm=563, droplet=Droplet(cut_nm=413, type="P"))
_DOUBLE_CONE_DOUBT = "the double cone is the blue tit's, and its droplet's cut-off is unchecked"


def _gompertz(inflection_nm: float, rate_per_nm: float) -> Droplet:
    """Give the droplet that transmits exp(-exp(-rate (wavelength - inflection)))."""
    cut_nm = inflection_nm - 1.08 / rate_per_nm
    return Droplet(cut_nm=cut_nm, mid_nm=cut_nm + 0.5 * 2.89 / rate_per_nm)


def _bird(
    name: str,
    peaks_nm: tuple[float, ...],
    droplets: tuple[Droplet, ...],
    media_half_nm: float,
    cone_ratios: tuple[float, ...] = (1, 2, 2, 4),
    unverified: tuple[str, ...] = (),
) -> Eye:
    cones = zip("usml", peaks_nm, (None, *droplets), strict=True)
    return Eye(
        name=name,
        receptors=tuple(Receptor(name=n, peak_nm=p, droplet=d) for n, p, d in cones),
        luminance=_DOUBLE_CONE,
        ocular_media=media_half_nm,
        optical_density=_BIRD_DENSITY,
        weber=0.1,
        cone_ratios=cone_ratios,
        unverified=(*unverified, _DOUBLE_CONE_DOUBT),
    )


def _fish(name: str, peaks_nm: dict[str, float], pigment_weights: tuple[float, ...]) -> Eye:
    return Eye(
        name=name,
        receptors=tuple(Receptor(name=n, peak_nm=peak) for n, peak in peaks_nm.items()),
        weber=0.05,
        cone_ratios=pigment_weights,
        unverified=(
            "the Weber fraction is assumed, and pigment weights are taken as cone ratios",
            "the pigments have the A1 template, with no ocular media",
        ),
    )


EYES: dict[EyeName, Eye] = {
    # The two averages reproduce the curves of Endler and Mielke (2005).
    "avian-uv": _bird(
        "avian-uv",
        (367, 444, 501, 564),
        (_gompertz(426, 0.085), _gompertz(529, 0.062), _gompertz(591, 0.058)),
        media_half_nm=328.1,
    ),
    "avian-v": _bird(
        "avian-v",
        (412, 452, 505, 565),
        (_gompertz(459, 0.088), _gompertz(525, 0.075), _gompertz(588, 0.058)),
        media_half_nm=347.1,
    ),
    # Hart et al. (2000), as pavo's manual quotes them.
    "blue-tit": _bird(
        "blue-tit",
        (371, 448, 502, 563),
        (
            Droplet(cut_nm=413, type="C"),
            Droplet(cut_nm=507, type="Y"),
            Droplet(cut_nm=572, type="R"),
        ),
        media_half_nm=317,
        cone_ratios=(1, 1.92, 2.68, 2.7),
        unverified=("the ocular media have the average bird's shape, not the measured one",),
    ),
    # The peaks are those of Hart (2002).
    "peafowl": _bird(
        "peafowl",
        (424, 458, 505, 567),
        (
            Droplet(cut_nm=449, mid_nm=462),
            Droplet(cut_nm=511, mid_nm=525),
            Droplet(cut_nm=569, mid_nm=592),
        ),
        media_half_nm=365,
        cone_ratios=(1, 1.9, 2.2, 2.1),
        unverified=("the droplets and the ocular media are unchecked",),
    ),
    "human": Eye(
        name="human",
        receptors=(
            Receptor(name="s", peak_nm=421),
            Receptor(name="m", peak_nm=530),
            Receptor(name="l", peak_nm=559),
        ),
        luminance={"m": 1, "l": 2},
        ocular_media=420,
        optical_density=0.4,
        weber=0.05,
        cone_ratios=(1, 5.5, 11),
        unverified=(
            "every parameter is a typical value, unchecked: this is not a CIE observer",
            "the lens has a bird's shape, moved along, and there is no macular pigment",
        ),
    ),
    # Risbud (2022), section 4.3.
    "pollock": _fish("pollock", {"s": 458, "m": 498, "l": 521}, (0.8214, 0.3214, 1)),
    "seabass": _fish("seabass", {"s": 380, "m": 497, "l": 598}, (0.17, 0.32, 1)),
    "flounder": _fish("flounder", {"s": 449, "m": 525}, (0.83, 1)),
}


def sensitivities(eye: Eye) -> Floats:
    """Give (receptors, then luminance) x `GRID_NM`, each scaled to a sum of 1.

    Raises:
        InputError: A receptor is blind, or they do not run from short to long.
    """
    curves = {receptor.name: _sensitivity(receptor, eye) for receptor in eye.receptors}
    colour = np.array(list(curves.values()))
    if np.any(np.diff(colour @ GRID_NM) < 0):
        order = ", ".join(sorted(curves, key=lambda name: curves[name] @ GRID_NM))
        raise InputError(f"eye {eye.name}: list the receptors from short to long: {order}.")
    if isinstance(eye.luminance, Receptor):
        luminance = _sensitivity(eye.luminance, eye)
    elif eye.luminance:
        luminance = np.array([eye.luminance.get(name, 0) for name in curves]) @ colour
    else:
        luminance = colour[-1]
    return np.vstack([colour, luminance / luminance.sum()])


def _sensitivity(receptor: Receptor, eye: Eye) -> Floats:
    if receptor.curve:
        curve = on_grid(receptor.curve)
    else:
        assert receptor.peak_nm is not None
        curve = templates.pigment(GRID_NM, peak_nm=receptor.peak_nm, beta_band=eye.beta_band)
        if eye.optical_density:
            curve = templates.self_screened(curve, optical_density=eye.optical_density)
    if receptor.droplet:
        curve = curve * templates.droplet_transmission(GRID_NM, receptor.droplet)
    if eye.ocular_media and "ocular media" not in receptor.includes:
        curve = curve * _media(eye.ocular_media)
    if not curve.sum() > 0:
        raise InputError(
            f"eye {eye.name}: receptor {receptor.name} senses nothing from 300 to 700 nm. "
            "Check its curve and filters, and that wavelengths are in nanometres."
        )
    # A table that sums to 1 but for its rounding is used exactly as it was published.
    return curve if receptor.curve and abs(curve.sum() - 1) < 1e-5 else curve / curve.sum()


def _media(media: float | Curve) -> Floats:
    if isinstance(media, Curve):
        # Media stay clear past the longest wavelength measured.
        return np.interp(GRID_NM, media.wavelengths_nm, media.values, left=0).clip(0)
    return templates.ocular_transmission(GRID_NM, half_nm=media)
