"""Hyperspectral cubes: speed against plain NumPy, memory, intervals and recalibration."""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from benchmarks.figures import Figure, seconds
from phenolens.hsi import Chart, CubeOptions, HsiOptions, RecalibrationOptions, cube_files
from phenolens_services.hsi.divergence import divergence
from phenolens_services.hsi.eyes import BandEye
from phenolens_services.hsi.reflectance import Calibrated
from phenolens_services.hsi.spectra import Mask, project
from phenolens_services.hsi.viewing import Masks, Seen, look
from phenolens_services.hsi.zones import REPLICATES, Zones, surround_of
from phenolens_services.io.cubes import Cube, open_cube
from phenolens_services.io.cubes.matrices import read_cross_talk
from phenolens_services.io.spectra import read_reflectance, upload_of
from phenolens_services.operations.hsi import view_cube
from phenolens_services.operations.recalibrate import recalibrate
from phenolens_services.vision.curves import Floats
from tests.hsi import cubes
from tests.support import COMMAND

_FISH = ("pollock", "seabass", "flounder")
_CHART = "camera/xrite_passport_400-700.csv"
_CALIBRATION = "hsi/soc716/calibration"
_BINS = 32


def measure(data: Path) -> Iterator[Figure]:
    """Time three eyes on the flounder, weigh 2 GB cubes, and score simulated charts."""
    yield from _speed(data)
    yield from _intervals()
    yield from _recalibration(data)
    for shape, interleave in (((480, 1448, 1448), "bil"), ((16, 8192, 8192), "bsq")):
        size = " x ".join(map(str, (*shape[1:], shape[0])))
        peak = _peak_megabytes(shape, interleave)
        yield Figure(f"2 GB cube, {size}, files to figure: peak MB", peak, at_most=600)


def _speed(data: Path) -> Iterator[Figure]:
    with ExitStack() as stack:
        stored = open_cube(cube_files(data / "hsi/soc716/flounder"), CubeOptions(), stack)
        values = np.ascontiguousarray(stored.read(slice(3, 512))) / 20_000  # below its padding
    cube = Cube.of(np.pad(values, ((0, 0), (3, 0), (0, 0)), "edge"), stored.wavelengths_nm)
    target, options = cubes.ellipse(cube.frame, *cubes.FLOUNDER), HsiOptions(eyes=_FISH)
    eyes = [BandEye.of(eye, cube.wavelengths_nm, min_coverage=0.5) for eye in options.eyes]
    doubles = np.ascontiguousarray(np.moveaxis(cube.read(slice(0, 512)), 0, -1), float)

    def ours() -> Seen:
        (catches,) = project(cube, [np.hstack([eye.weights for eye in eyes])])
        masks = Masks.of(target, np.isfinite(catches[0]), options, cube.name)
        return look(catches, eyes, masks, options, calibrated=True)

    def whole() -> None:
        view_cube(Calibrated(cube, "scale", (), ()), target, options)

    own, plain = seconds(ours, 15), seconds(lambda: _plain(doubles, eyes, target))
    label = "three eyes, 512 x 512 x 16"
    yield Figure(f"{label}: ms to maps, KL and intervals", 1000 * own, at_most=50)
    yield Figure(f"{label}: times faster than float64 NumPy", plain / own, at_least=3)
    yield Figure(f"{label}: ms with curves, preview and spectra", 1000 * seconds(whole, 15))
    bits = [c.kl.bits for view in ours().views for c in (view.colour, view.luminance) if c]
    gap = np.abs(np.array(_plain(doubles, eyes, target))[:, 0] - bits).max()
    yield Figure(f"{label}: bits from float64 NumPy's KL", gap, at_most=0.002)


def plain_numpy(
    values: Floats, bands_nm: Sequence[float], target: Mask, options: HsiOptions
) -> Callable[[], object]:
    """Give a function that runs the baseline on bands x rows x columns."""
    eyes = [BandEye.of(eye, np.array(bands_nm, float), min_coverage=0.5) for eye in options.eyes]
    return partial(_plain, np.ascontiguousarray(np.moveaxis(values, 0, -1), float), eyes, target)


def _plain(cube: Floats, eyes: list[BandEye], target: Mask) -> list[tuple[float, float, float]]:
    """Do the same work on rows x columns x bands, as the thesis's equations are written."""
    width = 2 * np.sqrt(target.sum() / np.pi)
    surround = ~target & (ndimage.distance_transform_edt(~target) <= width)
    random, side = np.random.default_rng(0), round(np.sqrt(target.sum() / 32))
    tiles, draws = [], []
    for mask in (target, surround):
        rows, columns = np.nonzero(mask)
        found, places = np.unique(rows // side * 512 + columns // side, return_inverse=True)
        tiles.append(places)
        draws.append(random.multinomial(len(found), [1 / len(found)] * len(found), REPLICATES))
    results = []
    for eye in eyes:
        catches = np.maximum(cube @ eye.weights, 1e-4)
        logs = np.log(catches / catches[surround].mean(0))
        noise = np.array(eye.observer.record.noise)
        squares = sum(
            (logs[..., i] - logs[..., j]) ** 2 / (noise[i] * noise[j]) ** 2
            for i, j in itertools.combinations(range(len(noise)), 2)
        )
        for jnd in (np.sqrt(squares / (noise**-2).sum()), logs[..., -1] / noise[-1]):
            samples = jnd[target], jnd[surround]
            edges = np.quantile(samples[0], np.arange(1, _BINS) / _BINS)
            counts = []
            for sample, places, drawn in zip(samples, tiles, draws, strict=True):
                table = np.zeros((drawn.shape[1], _BINS))
                np.add.at(table, (places, np.digitize(sample, edges)), 1)
                counts.append(np.vstack([table.sum(0), drawn @ table]))
            p, q = (c / c.sum(1, keepdims=True) for c in (counts[0] + 1e-12, counts[1] + 0.5))
            bits = (p * np.log2(p / q)).sum(1)
            results.append((bits[0], *np.quantile(bits[1:], (0.025, 0.975))))
    return results


def _intervals() -> Iterator[Figure]:
    """Score intervals on blurred Gaussian noise, whose mean the target raises by one deviation."""
    random, exact = np.random.default_rng(0), 0.5 / np.log(2)
    target = cubes.ellipse((512, 512), *cubes.FLOUNDER)
    zones = Zones.of(target, surround_of(target))
    for blur in (1, 4):
        found = []
        for _ in range(200):
            field = cv2.GaussianBlur(random.normal(size=target.shape), (0, 0), blur)
            field = field / field.std() + target
            found.append(divergence(*(zone.take(field) for zone in zones), zones))
        label = f"KL of normals, blurred by {blur} px"
        yield Figure(
            f"{label}: mean over the closed form", np.mean([k.bits for k in found]) / exact
        )
        held = np.mean([kl.low_bits <= exact <= kl.high_bits for kl in found])
        yield Figure(f"{label}: share of 95% intervals that hold it", held)


def _recalibration(data: Path) -> Iterator[Figure]:
    chart, natural = (
        read_reflectance(upload_of(data / name), units).spectra
        for name, units in ((_CHART, "fraction"), ("camera/natural_spectra_percent.csv", "percent"))
    )
    patches = cubes.in_bands(chart.values, chart.wavelengths_nm)
    others = cubes.in_bands(natural.values, natural.wavelengths_nm)
    vendor = read_cross_talk(upload_of(data / _CALIBRATION / "deconvolution_2018-06.txt"))
    options = RecalibrationOptions(
        charts=[Chart(files=2, corners=cubes.CORNERS)] * 2, vendor=vendor, units="fraction"
    )
    fits, errors = [], []
    with tempfile.TemporaryDirectory() as folder:
        reference = cubes.save_spectra(Path(folder, "chart.csv"), patches, cubes.BANDS_NM)
        for seed in range(5):
            random, files = np.random.default_rng(seed), []
            mixing = cubes.shifted(np.array(vendor.matrix), random)
            for level in (4000, 1000):
                picture = cubes.chart_picture(patches, mixing, level, random)
                files += cube_files(cubes.save_envi(Path(folder, f"{level}.hdr"), picture))
            fits.append(fit := recalibrate(files, [reference], [], options))
            found = others @ (fit.cross_talk.matrix @ mixing * 4000 / mixing.sum(1).max()).T
            errors.append(np.linalg.norm(found - others, axis=1) / np.linalg.norm(others, axis=1))
    label = "simulated charts, worst of 5 cameras"
    yield Figure(f"{label}: held-out error", max(f.held_out_error for f in fits), at_most=0.02)
    yield Figure(f"{label}: with the vendor's matrix", max(f.vendor_error for f in fits))
    yield Figure(f"{label}: error on natural spectra", np.mean(errors, axis=1).max())
    table = data / _CALIBRATION / "macbeth_2018-06_patch_means.csv"
    real = recalibrate([table], [data / _CHART], [], RecalibrationOptions())
    yield Figure("real chart, against another chart's spectra: held-out error", real.held_out_error)
    yield Figure("real chart, with gains alone", real.vendor_error)


def _peak_megabytes(shape: tuple[int, int, int], interleave: str) -> float:
    random = np.random.default_rng(0)
    block = random.integers(500, 4000, (64, shape[2]), np.uint16).tobytes()
    with tempfile.TemporaryDirectory() as name:
        folder, wavelengths = Path(name), np.linspace(360, 700, shape[0]).round(3)
        (folder / "cube.hdr").write_text(cubes.envi_header(shape, "<u2", wavelengths, interleave))
        with (folder / "cube.raw").open("wb") as file:
            file.writelines(itertools.repeat(block, shape[0] * shape[1] // 64))
        white = np.full((shape[0], 4, shape[2]), 5000, np.uint16)
        side = shape[1]
        target = cubes.ellipse(shape[1:], (side // 2, side // 2), (side // 5, side // 10))
        cv2.imwrite(str(folder / "mask.png"), target * np.uint8(255))
        command = [
            *(*COMMAND, "hsi", folder / "cube.hdr", "--target", folder / "mask.png"),
            *("--white", cubes.save_envi(folder / "white.hdr", white, wavelengths)),
            *(word for eye in _FISH for word in ("--eye", eye)),
            *("-o", folder / "out"),
        ]
        # A child's peak starts from its parent's size, so a small process runs the command.
        report = subprocess.check_output([sys.executable, "-c", _WEIGH, *map(os.fspath, command)])
    return int(report) * 1024 / 1e6


_WEIGH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
