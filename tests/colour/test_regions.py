"""Colour by class and body region, with models whose answers are known."""

import numpy as np
import pytest
import torch

from phenolens import Client, InputError, Options, Standards
from phenolens_services.export.graphs import export_graph
from phenolens_services.runtime.store import GRAPH, Manifest, seal_model
from tests.colour.bench import CENTRES, PERCENTS, PLUMAGE, raw_pair, scene

POINTS = {"left": (220, 150), "right": (420, 190), "edge": (320, 76)}
POINTS |= {f"grey{index}": centre for index, centre in enumerate(CENTRES)}
RIGHT = dict.fromkeys(PLUMAGE, 0.12)
SIGMA = 1.25


class FixedPoints(torch.nn.Module):
    def forward(self, pictures):
        rows, columns = (torch.from_numpy(axis) * 4 + 1.5 for axis in np.indices((120, 160)))
        reach = torch.stack([(columns - x) ** 2 + (rows - y) ** 2 for x, y in POINTS.values()])
        one = 1 + 0 * pictures.float().mean()
        maps = (-reach / (2 * (4 * SIGMA) ** 2)).exp().float()
        return maps[None] * one, torch.ones(1, len(POINTS)) * one


class BrightInUv(torch.nn.Module):
    """Calls what is bright in the UV photo, above the standards, `west` or `east`."""

    def forward(self, pictures):
        rows, columns = map(torch.from_numpy, np.indices((480, 640)))
        bright = (pictures[..., 3].float() - 45).clamp(-9, 9) - 99 * (rows > 320)
        side = (320 - columns).clamp(-9, 9) / 9
        return torch.stack([0 * bright, bright + side, bright - side], dim=1)


def save(module, folder, outputs, **fields):
    manifest = Manifest(name=folder.name, input_size=(640, 480), **fields)
    probe = {"pictures": np.full((1, 480, 640, manifest.channels), 90, np.uint8)}
    folder.mkdir()
    export_graph(module, folder / GRAPH, probe=probe, outputs=outputs)
    seal_model(folder, manifest, probe)
    return folder


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    pose = {"task": "pose", "names": tuple(POINTS), "heatmap_sigma": SIGMA}
    masks = {"task": "segmentation", "names": ("west", "east"), "channels": 6}
    folders = [
        save(FixedPoints(), root / "points", ["heatmaps", "presence"], **pose),
        save(BrightInUv(), root / "masks", ["logits"], **masks),
    ]
    with Client(models=folders) as client:
        yield client


def test_each_region_has_its_own_colour_with_standards_from_the_pose_model(models):
    stand = scene()
    stand[:, 320:] = scene(RIGHT)[:, 320:]
    standards = Standards(reflectance_percent=PERCENTS, landmarks=[*POINTS][3:], radius_px=30)
    result = models.measure(raw_pair(stand), Options(standards=standards))
    red = {(r.kind, r.name): r.reflectance["vR"] for r in result.calibrated.regions}
    areas = {(r.kind, r.name): r.area_px for r in result.calibrated.regions}

    assert (red["class", "west"], red["class", "east"]) == pytest.approx((0.5, 0.12), abs=0.02)
    assert {name for kind, name in red if kind == "bbox-20"} == {"left", "right", "edge"}
    for kind in ("bbox-20", "heatmap-90"):
        assert (red[kind, "left"], red[kind, "right"]) == pytest.approx((0.5, 0.12), abs=0.005)
        assert 0 < areas[kind, "edge"] < 0.75 * areas[kind, "left"]  # the rest is off the mask


def test_a_model_trained_on_pairs_refuses_a_lone_photo(models):
    with pytest.raises(InputError, match="needs its UV partner"):
        models.segment(raw_pair(scene()).visible)
