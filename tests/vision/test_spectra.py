"""The `spectra` operation and its command."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from phenolens.contract import Upload
from phenolens.errors import InputError, LimitError, OutputError
from phenolens.packing import pack_stream, unpack_result
from phenolens.vision import Illuminant, SpectraColours, SpectraOptions
from phenolens_cli.spectra import spectra as command
from phenolens_services.operations.spectra import MAX_COMPARED, spectra

NM = np.arange(300, 701, 5)
RED, BLUE = np.where(NM > 590, 60, 5), np.where(abs(NM - 450) < 50, 40, 5)


def table(columns, nm=NM, name="a.csv"):
    values = np.column_stack([nm, *(np.broadcast_to(v, nm.shape) for v in columns.values())])
    lines = [",".join(["wl", *columns]), *(",".join(map(str, row)) for row in values)]
    return Upload(name, "\n".join(lines).encode())


def invoke(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_bytes(table({"=grey": 20, "red": RED, "white": 80}).content)
    return "a.csv"


def test_each_uv_criterion_is_needed():
    cases = {
        "all three": np.where(NM < 400, 20, 10),
        "u too low": np.where(NM < 400, 4.5, 1),
        "too dark in the UV": np.where((NM >= 400) & (NM < 450), 70, 0),
        "no trough": np.where(NM < 400, 20, 30),
        "flat": 33.3,
    }
    found = {s.name: s.uv for s in spectra([table(cases)], SpectraOptions()).spectra}
    met = {
        name: (
            uv.u_of_white > 0.05,
            uv.mean_uv_reflectance > 0.03,
            uv.mean_uv_reflectance > uv.min_visible_reflectance + 1e-9,
        )
        for name, uv in found.items()
    }
    assert met["u too low"] == (False, True, True)
    assert met["too dark in the UV"] == (True, False, True)
    assert met["no trough"] == met["flat"] == (True, True, False)
    assert [name for name, uv in found.items() if uv.uv_coloured] == ["all three"]


def test_catches_that_are_not_positive_are_floored_and_counted():
    colours = spectra([table({"noise": -1, "grey": 20})], SpectraOptions(units="percent"))
    assert_allclose(colours.catches, [[1e-4] * 4, [0.2] * 4])
    assert (colours.floored_share, [s.floored for s in colours.spectra]) == (0.5, [5, 0])
    assert (colours.status, colours.flags[0][:16]) == ("flagged", "5 of 10 catches ")
    assert colours.luminance_jnd[0, 1] == pytest.approx(np.log(2000) / 0.1)


def test_scaling_the_light_changes_no_distance_even_at_the_floor():
    def colours(gain):
        light = Illuminant(wavelengths_nm=(300, 700), values=(gain, 3 * gain), units="energy")
        file = table({"red": RED, "blue": BLUE, "floored": RED - 6})
        return spectra([file], SpectraOptions(illuminant=light))

    dim, bright = colours(1e-6), colours(1e6)
    assert dim.floored_share > 0
    assert dim.chromatic_jnd[0, 1] > 10
    assert_allclose(dim.chromatic_jnd, bright.chromatic_jnd)
    assert_allclose(dim.luminance_jnd, bright.luminance_jnd)


@pytest.mark.parametrize("eye", ["avian-uv", "avian-v", "blue-tit", "peafowl"])
def test_a_uv_eye_needs_uv_data(eye):
    with pytest.raises(InputError, match=r"a.csv: 400 to 700 nm .* receptor u .* needs UV data"):
        spectra([table({"grey": 20}, NM[NM >= 400])], SpectraOptions(eye=eye))


def test_a_human_needs_none():
    colours = spectra([table({"grey": 20}, NM[NM >= 400])], SpectraOptions(eye="human"))
    assert_allclose(colours.relative, [[1 / 3] * 3])
    assert (colours.volume, colours.spectra[0].uv) == (None, None)


def test_a_short_range_is_reported_and_not_extrapolated():
    colours = spectra([table({"grey": 20}, NM[NM >= 320])], SpectraOptions())
    (grey,) = colours.spectra
    assert_allclose(grey.catches, 0.2)
    assert_allclose(grey.coverage, [0.946, 1, 1, 1, 1], atol=1e-3)
    assert (grey.range_nm, grey.uv) == ((320, 700), None)
    assert "94.6% of receptor u" in colours.flags[0]


def test_names_that_files_share_are_told_apart():
    files = [table({"R": 20}, name="a.csv"), table({"R": 30, "other": 9}, name="b.csv")]
    assert spectra(files, SpectraOptions()).names == ("a.csv:R", "b.csv:R", "other")
    with pytest.raises(InputError, match="Give each file once"):
        spectra(files[:1] * 2, SpectraOptions())


def test_too_many_pairs_are_refused():
    file = table({f"s{n}": 20 for n in range(MAX_COMPARED + 1)}, NM[::5])
    with pytest.raises(LimitError, match="turn distances off"):
        spectra([file], SpectraOptions())
    assert spectra([file], SpectraOptions(distances=False)).chromatic_jnd is None


def test_a_result_survives_its_journey():
    colours = spectra([table({"grey": 20, "red": RED})], SpectraOptions())
    arrived = unpack_result(pack_stream(colours), SpectraColours)
    assert (arrived.spectra, arrived.visual_model) == (colours.spectra, colours.visual_model)
    assert_allclose(arrived.chromatic_jnd, colours.chromatic_jnd)


def test_the_command_writes_its_tables(file):
    printed = json.loads(invoke(file, "--eye", "avian-uv", "-o", "out", "--json").stdout)
    catches, distances = rows(printed["catches"]), rows(printed["distances"])
    assert list(catches[0].items())[:5] == [("spectrum", "'=grey"), *((c, "0.25") for c in "usml")]
    assert (catches[0]["catch_d"], catches[0]["uv_coloured"]) == ("0.2", "FALSE")
    pairs = [(row["spectrum_1"], row["spectrum_2"]) for row in distances]
    assert pairs == [("'=grey", "red"), ("'=grey", "white"), ("red", "white")]
    assert float(distances[1]["chromatic_jnd"]) == pytest.approx(0, abs=1e-9)
    assert float(distances[1]["luminance_jnd"]) == pytest.approx(np.log(4) / 0.1)

    assert "0.3333" in invoke(file, "--eye", "human", "-o", "out", "--no-distances").stdout
    assert {path.name for path in Path("out").iterdir()} == {"catches.csv", "spectra.json"}


def test_an_eye_of_ones_own_by_flags_or_by_file(file):
    Path("fish.yaml").write_text(
        "receptors: [{name: s, peak_nm: 449}, {name: l, peak_nm: 525}]\n"
        "weber: 0.05\ncone_ratios: [1, 2]\n"
    )
    flags = invoke(file, "--peaks", "449,525", "--weber", 0.05, "--cone-ratios", "1:2", "--json")
    flags, named = (
        json.loads(flags.stdout),
        json.loads(invoke(file, "--eye", "fish.yaml", "--json").stdout),
    )
    assert flags["spectra"] == named["spectra"]
    assert named["visual_model"]["noise"] == pytest.approx([0.05 * 2**0.5, 0.05])


@pytest.mark.parametrize(
    "flags", [("--illuminant", "a.csv"), ("--eye", "hawk"), ("--eye", "human", "--peaks", "400")]
)
def test_wrong_usage(file, flags):
    assert invoke(file, *flags).exit_code == 2


def test_nobody_elses_file_is_replaced(file):
    content = Path(file).read_bytes()
    Path("catches.csv").write_bytes(content)
    with pytest.raises(OutputError, match="results would replace it"):
        invoke("catches.csv", "-o", ".")
    with pytest.raises(OutputError, match="did not write"):
        invoke(file, "-o", ".")
    assert Path("catches.csv").read_bytes() == content
