"""Reflectance spectra, as an eye sees them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from phenolens._version import __version__
from phenolens.contract import Upload
from phenolens.errors import InputError, LimitError
from phenolens.vision import (
    SpectraColours,
    SpectraOptions,
    SpectrumColour,
    TetrahedralPoint,
    UvColouration,
)
from phenolens_services.colour.uv_criteria import meets_criteria, spans_criteria, uv_bands
from phenolens_services.io.spectra import Reflectance, Spectra, read_reflectance
from phenolens_services.io.spectra.reading import stem
from phenolens_services.operations.common import ALGORITHM
from phenolens_services.vision import noise, tetrahedron
from phenolens_services.vision.catches import FLOOR, Catches, floored, relative
from phenolens_services.vision.curves import GRID_NM, measured
from phenolens_services.vision.observer import Observer

MAX_SPECTRA = 20_000
MAX_COMPARED = 2_000
_FULL_COVERAGE = 0.99


def spectra(files: Sequence[Upload], options: SpectraOptions) -> SpectraColours:
    """Give the catches, colour-space places and distances of the spectra in some files."""
    observer = Observer.of(options)
    model = observer.record
    readings = _read(files, options)
    colours = _named_apart([c for read in readings for c in _colours(read.spectra, observer)])
    catches = np.array([colour.catches for colour in colours])
    raised = sum(colour.floored for colour in colours)
    total = len(colours) * len(observer.channels)

    flags = [flag for read in readings for flag in read.flags]
    flags += [flag for read in readings for flag in _range_flags(read.spectra, observer)]
    if raised:
        flags.append(f"{raised} of {total} catches were raised to {FLOOR:g} of a perfect white's")
    chromatic = achromatic = None
    if options.distances:
        luminance = np.array([colour.luminance for colour in colours])
        chromatic = noise.chromatic_distances(catches, noise=model.noise)
        achromatic = noise.luminance_distance(
            luminance[:, None], luminance, weber=model.luminance_noise
        )
    return SpectraColours(
        status="flagged" if flags else "ok",
        flags=tuple(flags),
        phenolens=__version__,
        algorithm=ALGORITHM,
        visual_model=model,
        files=tuple(read.file for read in readings),
        spectra=tuple(colours),
        floored_share=raised / total,
        volume=tetrahedron.volume(relative(catches)) if len(model.receptors) == 4 else None,
        chromatic_jnd=chromatic,
        luminance_jnd=achromatic,
    )


def _read(files: Sequence[Upload], options: SpectraOptions) -> list[Reflectance]:
    if not files:
        raise InputError("There are no spectra. Give at least one file.")
    readings: list[Reflectance] = []
    count = len(files)  # each holds at least one
    for file in files:
        _check_count(count, file.name, options)
        readings.append(read_reflectance(file, options.units))
        count += readings[-1].file.spectra - 1
        _check_count(count, file.name, options)
    return readings


def _check_count(count: int, name: str, options: SpectraOptions) -> None:
    if count > MAX_SPECTRA:
        raise LimitError(f"{name}: a call takes at most {MAX_SPECTRA:,} spectra. Split them.")
    if options.distances and count > MAX_COMPARED:
        raise LimitError(
            f"{name}: distances are given among at most {MAX_COMPARED:,} spectra. "
            "Split them, or turn distances off."
        )


def _colours(found: Spectra, observer: Observer) -> Iterator[SpectrumColour]:
    linear = observer.catches(found.values, found.wavelengths_nm, found.source)
    catches, raised = floored(linear, white=observer.white)
    shares = relative(catches[:, :-1])
    points = _points(shares) if shares.shape[1] == 4 else None
    with_uv = observer.record.sees_uv and spans_criteria(found.wavelengths_nm)
    uv = _uv(found, linear[:, 0] / observer.white[0]) if with_uv else None
    coverage = observer.coverage(found.wavelengths_nm).tolist()
    low, high = GRID_NM[measured(found.wavelengths_nm)][[0, -1]]
    for index, name in enumerate(found.names):
        yield SpectrumColour(
            name=name,
            file=found.source,
            relative=shares[index].tolist(),
            catches=catches[index, :-1].tolist(),
            luminance=catches[index, -1],
            floored=int(raised[index].sum()),
            range_nm=(low, high),
            coverage=coverage,
            tetrahedral=points[index] if points else None,
            uv=uv[index] if uv else None,
        )


def _points(shares: Catches) -> list[TetrahedralPoint]:
    table = np.column_stack([tetrahedron.coordinates(shares), *tetrahedron.polar(shares)])
    fields = ("x", "y", "z", *tetrahedron.Polar._fields)
    return [
        TetrahedralPoint.model_validate(
            {f: None if np.isnan(value) else value for f, value in zip(fields, row, strict=True)}
        )
        for row in table
    ]


def _uv(found: Spectra, u_of_white: Catches) -> list[UvColouration]:
    bands = uv_bands(found.values, found.wavelengths_nm)
    marks = meets_criteria(u_of_white, *bands).tolist()
    return [
        UvColouration(
            u_of_white=u, mean_uv_reflectance=mean, min_visible_reflectance=least, uv_coloured=mark
        )
        for u, mean, least, mark in zip(u_of_white, *bands, marks, strict=True)
    ]


def _range_flags(found: Spectra, observer: Observer) -> Iterator[str]:
    coverage = observer.coverage(found.wavelengths_nm)
    if coverage.min() < _FULL_COVERAGE:
        receptor = observer.channels[coverage.argmin()]
        yield f"{found.source}: covers only {coverage.min():.1%} of receptor {receptor}"
    if observer.record.sees_uv and not spans_criteria(found.wavelengths_nm):
        yield f"{found.source}: UV colouration is not judged, since that needs 300 to 700 nm"


def _named_apart(colours: list[SpectrumColour]) -> list[SpectrumColour]:
    """Put the file before each name that several files use."""
    counts = Counter(colour.name for colour in colours)
    named = [
        colour.model_copy(update={"name": _full_name(colour)})
        if counts[colour.name] > 1
        else colour
        for colour in colours
    ]
    name, count = Counter(colour.name for colour in named).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name}: {count} spectra have this name. Give each file once.")
    return named


def _full_name(colour: SpectrumColour) -> str:
    return colour.file if colour.name == stem(colour.file) else f"{colour.file}:{colour.name}"
