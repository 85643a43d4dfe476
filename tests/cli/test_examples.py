"""Each page's examples run, in order, on generated files of the names that it gives."""

import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile

from phenolens.analysis.joining import random_trees
from phenolens.formats.tps import TpsRecord, format_tps
from phenolens.formats.trees import format_trees
from phenolens_services.io.cubes.mosaic import TILE_NM
from phenolens_services.vision.curves import GRID_NM
from phenolens_training.sample import write_pairs
from phenolens_training.sample.dng import Exposure, photograph
from phenolens_training.sample.ultraviolet import camera_curves
from tests.hsi import cubes
from tests.manual import follow, page
from tests.support import encode, read_rows

pytestmark = pytest.mark.usefixtures("workplace")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def save_table(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


def save_scene(random, scene, mask):
    """Blotchy ground, and an animal of another tint."""
    pixels = cv2.resize(random.integers(40, 200, (20, 20, 3), np.uint8), (400, 180))
    inside = cubes.ellipse((180, 400), (100, 90), (60, 50))
    pixels[inside] = pixels[inside] * random.uniform(0.4, 1.2, 3)
    for name, picture in {scene: pixels, mask: inside.view(np.uint8) * 255}.items():
        Path(name).parent.mkdir(exist_ok=True)
        cv2.imwrite(name, picture)
    return pixels


def test_camouflage(random):
    pixels = save_scene(random, "crab.jpg", "crab_mask.png")
    shutil.copy("crab_mask.png", "moth_mask.png")
    catches = np.moveaxis(pixels[..., [0, 1, 2, 0, 1]] / np.float32(255), 2, 0)
    tifffile.imwrite("moth.tif", catches, photometric="minisblack")
    for number in range(4):
        save_scene(random, f"scenes/{number}.png", f"masks/{number}.png")
    trial = np.arange(60)
    save_table(
        "trials.csv",
        file=[f"{number % 4}.png" for number in trial],
        trial=trial,
        bird=trial // 10,
        block=trial // 10,
        seconds=random.uniform(1, 9, 60),
        survived=random.integers(2, size=60),
    )
    text = page("camouflage").replace("--grid 11", "--grid 3")  # a fiftieth of the fits
    assert follow(text)["found"].trials == 60
    assert len(read_rows(Path("results/weight_search.csv"))) == 27


def test_colour():
    write_pairs(Path(), count=1)
    Path("photos").rename("PHOTOS")
    for kind, name in {"Vis": "a_Vis_1.nef", "UV": "a_UV_2.nef"}.items():
        shutil.copy(next(Path("PHOTOS").glob(f"*_{kind}_*")), name)
    text = page("colour").replace("2, 40, 60, 80, 99", "2, 20, 40, 80, 99")
    Path("study.yaml").write_text(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])
    length_mm = follow(text)["result"].scale.length_mm
    (row,) = read_rows(Path("OUT/measurements.csv"))
    assert float(row["length_mm"]) == pytest.approx(length_mm)


def save_mosaic(name, bands):
    """Write 16 x 512 x 512, in order of wavelength, as the SOC716 does."""
    planes = np.rot90(bands[np.argsort(np.argsort(TILE_NM))], 1, (1, 2)).reshape(4, 4, 512, 512)
    planes.transpose(2, 0, 3, 1).astype("<u2").tofile(name)


def test_hyperspectral(random):
    values, animal = cubes.scene(side=512)
    Path("masks").mkdir()
    for name, mask in {"mask.png": animal, "masks/leaf.png": animal[::4, ::4]}.items():
        Path(name).write_bytes(encode(mask.astype(np.uint8) * 255))
    for name, cube in {"flounder": values, "white": values * 0 + 1, "dark": values * 0}.items():
        cubes.save_envi(Path(f"{name}.hdr"), cube + 0.01)
    for name in ("leaf.hdr", "cubes/leaf.hdr"):
        cubes.save_envi(Path(name), values[:, ::4, ::4])
    save_mosaic("flounder.3d", values * 4000)

    spectra, mixing = cubes.chart_spectra(), cubes.shifted(np.eye(16), random)
    cubes.save_spectra(Path("chart.csv"), spectra * 100)
    np.savetxt("matrix.txt", np.eye(16))
    for name, level in {"bright.3d": 4000, "dim.3d": 2000}.items():
        chart = cubes.chart_picture(cubes.in_bands(spectra), mixing, level, random)
        save_mosaic(name, np.pad(chart, ((0, 0), (0, 362), (0, 302)), "edge"))
    corners = " ".join(f"{x},{y}" for x, y in cubes.CORNERS)  # this chart is no ColorChecker
    text = page("hyperspectral").replace("-o camera", f"-o camera --corners '{corners}'")
    assert follow(text)["view"].kl_colour_bits > 0.1
    assert json.loads(Path("camera/recalibration.json").read_bytes())["held_out_error"] < 0.05


def test_labels(random):
    save_scene(random, "photos/a.png", "mask.png")
    save_table("wings.csv", file=["a.png"], point=["tip"], x=[20], y=[30])
    follow(page("labels"))
    (annotation,) = json.loads(Path("wings.json").read_bytes())["annotations"]
    assert annotation["keypoints"] == [20, 150, 2]


def test_statistics(random):
    number = np.arange(32)
    files, groups = [f"{n}.png" for n in number], [f"{'ab'[n % 2]} {n % 8}" for n in number]
    species, subspecies = zip(*map(str.split, groups), strict=True)
    save_table(
        "specimens.csv", file=files, species=species, subspecies=subspecies, site=number // 16
    )
    Path("results").mkdir()
    Path("PHOTOS").mkdir()
    vectors = random.normal(size=(8, 32))
    save_table("results/embeddings.csv", file=files, **{f"z{i}": z for i, z in enumerate(vectors)})
    shapes = [TpsRecord(points=random.uniform(1, 99, (4, 2)), image=file) for file in files]
    Path("results/landmarks.tps").write_text(format_tps(shapes))
    save_table("pairs.csv", first=["a 0", "a 2"], second=["b 1", "b 3"])
    (tree,) = random_trees(groups[:8], 1)
    tree.lengths[:] = 1
    for name in ("genes.nwk", "trees.nwk"):
        Path(name).write_text(format_trees([tree]))
    traits = dict(zip(("mean_u", "mass"), random.uniform(1, 9, (2, 32)), strict=True))
    sex, view = random.choice(["F", "M"], 32), random.choice(["back", "belly"], 32)
    save_table("traits.csv", species=groups, sex=sex, view=view, **traits)

    follow(page("statistics"), skipping={"train"})
    for command in ("shape", "space", "mimicry", "tree", "phylo"):
        assert json.loads(Path(command, f"{command}.json").read_bytes())["settings"]


def test_texture(random):
    save_scene(random, "reef.jpg", "mask.png")
    for name, copy in {"reef.jpg": "scenes/reef.jpg", "mask.png": "masks/reef.png"}.items():
        Path(copy).parent.mkdir()
        shutil.copy(name, copy)
    x, y = random.uniform((240, 40), (360, 140), (9, 2)).T
    save_table("eyes.csv", file="reef.jpg", x=x, y=y, duration_ms=200)
    found = follow(page("texture").replace("470,280", "100,90"))["gaze"]
    assert json.loads(Path("gaze/gaze.json").read_bytes())["cutoff"] == pytest.approx(found.cutoff)


def test_vision():
    spectra, curves = cubes.chart_spectra(), camera_curves()
    for name, rows in {"plumage.csv": spectra[:3], "wing_1.txt": spectra[3:5]}.items():
        cubes.save_spectra(Path(name), rows * 100)
    cubes.save_spectra(Path("patches.csv"), spectra * 100)
    save_table("d7000.csv", wavelength=GRID_NM, **curves)
    save_table("flash.csv", wavelength=GRID_NM, energy=GRID_NM / 500)
    patches = (spectra @ np.transpose(list(curves.values()))).astype(np.float32).reshape(4, 6, 6)
    chart = patches.repeat(80, 0).repeat(80, 1)
    for name, half in zip(("chart_Vis.nef", "chart_UV.nef"), np.split(chart, 2, 2), strict=True):
        Path(name).write_bytes(photograph(half.copy(), Exposure(gains=(0.6, 0.6, 0.6))))
    y, x = np.indices((4, 6)).reshape(2, -1) * 80 + 40
    save_table("centres.csv", x=x, y=y)

    follow(page("vision"))
    assert len(read_rows(Path("colours/catches.csv"))) == 5
    assert json.loads(Path("bird-mapping/mapping.json").read_bytes())["samples"] == 24


def test_the_camouflage_guide():
    seen = follow(page("guides/camouflage"))["seen"]
    assert (seen.scene.kind, seen.target_salience > 0) == ("calibrated", True)
    assert Path("scores/camouflage.csv").exists()
