"""Agreement with pavo 2.10, on every case of the reference set."""

import csv
import json
from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phenolens.vision import Curve, Droplet, Eye, Illuminant, Receptor, SpectraOptions
from phenolens_services.io.spectra import read_curves, upload_of
from phenolens_services.operations.spectra import spectra
from phenolens_services.vision import noise, templates
from phenolens_services.vision.curves import GRID_NM

TOLERANCE = {"rtol": 0, "atol": 1e-6}


class Reference:
    def __init__(self, folder):
        self.folder = folder
        self.cases = json.loads((folder / "cases.json").read_text())
        self.spectra = upload_of(folder / "spectra_percent.csv")
        self.curves = {}
        for name in ("receptors", "illuminants_background", "sensmodel"):
            table = read_curves(upload_of(folder / f"{name}.csv"))
            self.curves |= dict(zip(table.names, table.values, strict=True))

    def rows(self, name):
        cases = defaultdict(list)
        with (self.folder / f"{name}.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                cases[row["case"]].append(row)
        return cases

    def curve(self, name, kind=Curve, scale=1, **fields):
        values = (self.curves[name] * scale).tolist()
        return kind(wavelengths_nm=GRID_NM.tolist(), values=values, **fields)

    def colours(self, case, **noise_settings):
        how = self.cases["catches"][case]
        names = [name for name in self.curves if name.startswith(f"{how['visual']}.")]
        receptors = [Receptor(name=f"q{i}", curve=self.curve(n)) for i, n in enumerate(names, 1)]
        double = Receptor(name="d", curve=self.curve("bt.dc"))
        ideal = how["illum"] == "ideal"
        options = SpectraOptions(
            eye=Eye(receptors=receptors, luminance=None if how["achromatic"] == "l" else double),
            illuminant=None if ideal else self.curve(how["illum"], Illuminant, units="photons"),
            von_kries=how["vonkries"],
            background=None if how["bkg"] == "ideal" else self.curve(how["bkg"], scale=0.01),
            **(noise_settings or {"weber": (0.1,) * len(names)}),
        )
        return spectra([self.spectra], options)


@pytest.fixture(scope="module")
def pavo(real_data):
    return Reference(real_data / "reference/pavo")


def columns(rows, *names):
    return np.array([[float(row[name]) for name in names] for row in rows])


def test_templates_droplets_and_ocular_media(pavo):
    checked = 0
    for case, how in pavo.cases["sensmodel"].items():
        for i, peak in enumerate(how["peaksens"]):
            curve = templates.pigment(GRID_NM, peak_nm=peak, beta_band=how["beta"])
            if "Bmid" in how:
                cut = how["lambdacut"][i]
                droplet = Droplet(cut_nm=cut, mid_nm=cut + 0.5 / how["Bmid"][i])
                curve *= templates.droplet_transmission(GRID_NM, droplet)
            elif "oiltype" in how and how["oiltype"][i] != "T":
                droplet = Droplet(cut_nm=how["lambdacut"][i], type=how["oiltype"][i])
                curve *= templates.droplet_transmission(GRID_NM, droplet)
            if how["integrate"]:
                curve /= curve.sum()
            if "om" in how:
                curve *= templates.ocular_transmission(GRID_NM)
            assert_allclose(curve, pavo.curves[f"{case}.lmax{peak}"], atol=1e-9, err_msg=case)
            checked += 1
    assert checked == 32


def test_catches(pavo):
    expected = pavo.rows("catches")
    assert expected.keys() == pavo.cases["catches"].keys()
    for case, rows in expected.items():
        how, colours = pavo.cases["catches"][case], pavo.colours(case)
        assert colours.names == tuple(row["spectrum"] for row in rows)
        ours = colours.relative if how["relative"] else colours.catches
        theirs = columns(rows, *colours.visual_model.receptors)
        assert_allclose(ours, theirs, err_msg=case, **TOLERANCE)
        if how["achromatic"] != "none":
            luminance = [[spectrum.luminance] for spectrum in colours.spectra]
            assert_allclose(luminance, columns(rows, "lum"), err_msg=case, **TOLERANCE)


def test_tetrahedral_coordinates(pavo):
    expected = pavo.rows("tetrahedral")
    assert len(expected) == 5
    for case, rows in expected.items():
        ours = [list(dict(s.tetrahedral).values()) for s in pavo.colours(case).spectra]
        theirs = columns(rows, "x", "y", "z", "h.theta", "h.phi", "r.vec", "r.achieved")
        assert_allclose(ours, theirs, err_msg=case, **TOLERANCE)


def test_distances(pavo):
    expected = pavo.rows("distances")
    assert expected.keys() == pavo.cases["distances"].keys()
    for case, rows in expected.items():
        how = pavo.cases["distances"][case]
        weber = how["weber"]
        if not isinstance(weber, list) and how["weber.ref"] != len(how["n"]):
            each = noise.receptor_noise(how["n"], weber=weber, reference=how["weber.ref"] - 1)
            weber = each.tolist()
        colours = pavo.colours(
            how["catches"], weber=weber, cone_ratios=how["n"], luminance_weber=how["weber.achro"]
        )
        assert_allclose(colours.visual_model.noise, how["implied_e"], err_msg=case)
        pairs = tuple([colours.names.index(row[f"patch{n}"]) for row in rows] for n in (1, 2))
        ours = np.column_stack([colours.chromatic_jnd[pairs], colours.luminance_jnd[pairs]])
        assert_allclose(ours, columns(rows, "dS", "dL"), err_msg=case, **TOLERANCE)


@pytest.mark.parametrize(
    ("eye", "case", "tolerance"),
    [
        ("avian-uv", "avguv_ideal_rel", 2e-4),
        ("avian-v", "avgv_ideal_rel", 2e-4),
        ("peafowl", "pfowl_ideal_rel", 0.005),
        ("blue-tit", "bluetit_D65", 0.015),
    ],
)
def test_built_in_birds(pavo, eye, case, tolerance):
    light = pavo.curve("D65", Illuminant, units="photons") if "D65" in case else None
    theirs = columns(pavo.rows("catches")[case], "q1", "q2", "q3", "q4")
    ours = spectra([pavo.spectra], SpectraOptions(eye=eye, illuminant=light)).relative
    assert_allclose(ours, theirs / theirs.sum(1, keepdims=True), rtol=0, atol=tolerance)
