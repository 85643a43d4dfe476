import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

from phenolens.errors import InputError, ModelError, OutputError
from phenolens.vision import Illuminant, VisualModel
from phenolens_cli.mapping import mapping as command
from phenolens_services.colour.library import generated_spectra
from phenolens_services.colour.mapping import load_mapping, save_mapping
from phenolens_services.colour.mapping_fit import (
    camera_responses,
    camera_weights,
    fit_to_camera,
    fit_to_chart,
    r_squared,
    relative_error,
)
from phenolens_services.colour.uv_criteria import meets_criteria, uv_bands
from phenolens_services.io.spectra import read_curves, read_illuminant, read_reflectance, upload_of
from phenolens_services.runtime.store import open_models
from phenolens_services.vision.observer import Observer

BIRD = VisualModel()


@pytest.fixture(scope="module")
def unseen():
    return generated_spectra(600, seed=1)


@pytest.fixture(scope="module")
def chart():
    return generated_spectra(36, seed=2)


def photograph(camera, spectra, light=None):
    return camera_responses(camera_weights(camera, illuminant=light), spectra)


def first(spectra, count):
    return replace(spectra, names=spectra.names[:count], values=spectra.values[:count])


def as_csv(path, spectra):
    table = np.column_stack([spectra.wavelengths_nm, spectra.values.T])
    np.savetxt(path, table, "%.6g", ",", header=",".join(["wl", *spectra.names]), comments="")
    return str(path)


def test_generated_spectra_are_seeded_reflectances(unseen, chart):
    assert_array_equal(generated_spectra(36, seed=2).values, chart.values)
    assert not np.array_equal(generated_spectra(36, seed=3).values, chart.values)
    assert unseen.values.shape == (600, 401)
    assert 0 <= unseen.values.min() < 0.01 < 0.9 < unseen.values.max() <= 1


def test_held_out_figures_hold_on_new_spectra(bird_mapping, uv_camera, unseen):
    truth = Observer.of(BIRD).catches(unseen.values)
    channels = photograph(uv_camera, unseen) * np.random.default_rng(1).normal(1, 0.01, (600, 5))
    estimate = bird_mapping.catches(channels)
    assert bird_mapping.outputs == ("u", "s", "m", "l", "d")
    assert min(bird_mapping.held_out_r2.values()) > 0.99
    assert_allclose(r_squared(estimate, truth), list(bird_mapping.held_out_r2.values()), atol=3e-3)
    error = relative_error(estimate, truth)
    assert error == pytest.approx(bird_mapping.held_out_relative_error, rel=0.2)
    exact = meets_criteria(truth[:, 0], *uv_bands(unseen.values))
    agreement = np.mean(bird_mapping.uv_coloured(channels) == exact)
    assert 0.88 < agreement == pytest.approx(bird_mapping.uv_proxy_agreement, abs=0.04)


def test_a_grey_gives_its_own_reflectance_and_is_no_uv_colour(bird_mapping):
    greys = np.repeat([[-0.01], [0], [1e-6], [0.2], [1], [3]], 5, axis=1)
    assert_allclose(bird_mapping.catches(greys), greys, atol=1e-12)
    assert not bird_mapping.uv_coloured(greys).any()


def test_exposure_scales_the_catches(bird_mapping, uv_camera, unseen):
    channels = photograph(uv_camera, unseen)
    assert_allclose(bird_mapping.catches(channels * 7), bird_mapping.catches(channels) * 7)


def test_an_image_of_noise_stays_small_and_float32(bird_mapping):
    image = np.random.default_rng(0).normal(0, 0.001, (100, 110, 5)).astype(np.float32)
    image[0, 0, 2] = np.nan
    catches = bird_mapping.catches(image)
    assert (catches.shape, catches.dtype) == (image.shape, np.float32)
    assert np.isnan(catches[0, 0]).all()
    assert np.abs(catches[1:]).max() < 0.02
    assert_allclose(catches[-1, -1], bird_mapping.catches(image[-1, -1].astype(float)), atol=1e-6)
    assert bird_mapping.uv_coloured(image).shape == (100, 110)


def test_other_channels_are_refused(bird_mapping):
    with pytest.raises(InputError, match="vR, vG, vB, uB, uR"):
        bird_mapping.catches(np.ones((4, 3)))


def test_a_chart_gives_a_mapping_without_its_clipped_patch(uv_camera, chart, unseen):
    responses = photograph(uv_camera, chart)
    responses[3, 1] = np.nan
    mapping = fit_to_chart(responses, uv_camera.names, chart, BIRD)
    truth = Observer.of(BIRD).catches(unseen.values)
    assert mapping.samples == 35
    assert r_squared(mapping.catches(photograph(uv_camera, unseen)), truth).min() > 0.98


def test_charts_that_cannot_give_a_mapping(uv_camera, chart):
    responses, names = photograph(uv_camera, chart), uv_camera.names
    greys = replace(chart, values=np.linspace(0.02, 0.9, 36)[:, None] * np.ones(401))
    visible = replace(chart, wavelengths_nm=np.arange(400.0, 701), values=chart.values[:, 100:])
    for message, arguments in {
        "held-out R² of only": (responses[::-1], names, chart),
        "too little in hue": (photograph(uv_camera, greys), names, greys),
        "no channel records UV": (responses[:, :3], names[:3], chart),
        "needs UV data": (responses, names, visible),
        "too few": (responses[:8], names, first(chart, 8)),
        "one spectrum for each patch": (responses[:24], names, chart),
        "each once, from vR": (responses, ("R", "G", "B", "uB", "uR"), chart),
    }.items():
        with pytest.raises(InputError, match=message):
            fit_to_chart(*arguments, BIRD)


def test_a_camera_or_lamp_without_uv_serves_only_an_eye_without(uv_camera, unseen):
    with pytest.raises(InputError, match=r"camera.csv: no channel records UV"):
        fit_to_camera(first(uv_camera, 3), VisualModel(eye="avian-v"))
    lamp = Illuminant(
        name="led", wavelengths_nm=(300, 430, 440, 700), values=(0, 0, 1, 1), units="energy"
    )
    with pytest.raises(InputError, match=r"led: it has no light.* uB"):
        fit_to_camera(uv_camera, BIRD, illuminant=lamp)
    human = fit_to_camera(first(uv_camera, 3), VisualModel(eye="human"), library=unseen)
    assert (human.outputs, human.uv_proxy) == (("s", "m", "l", "luminance"), None)
    assert human.uv_coloured(np.ones(3)) is None


def test_a_mapping_is_stored_and_versioned_like_a_model(bird_mapping, tmp_path):
    version = save_mapping(bird_mapping, tmp_path / "a", "bird").version
    (model,) = open_models(tmp_path / "a")
    assert (model.manifest.task, model.version) == ("cone-mapping", version)
    assert load_mapping(model) == bird_mapping
    assert save_mapping(bird_mapping, tmp_path / "b", "bird").version == version
    changed = bird_mapping.model_copy(update={"samples": 1})
    assert save_mapping(changed, tmp_path / "b", "bird").version != version

    (tmp_path / "a/mapping.json").write_text(changed.model_dump_json())
    with pytest.raises(ModelError, match=r"mapping.json has changed"):
        open_models(tmp_path / "a")


def test_saving_replaces_no_other_manifest(bird_mapping, tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(OutputError, match="Choose another"):
        save_mapping(bird_mapping, tmp_path, "bird")
    assert (tmp_path / "manifest.json").read_text() == "{}"


def test_the_command_fits_on_a_library_of_ones_own(uv_camera, unseen, tmp_path):
    camera, library = (
        as_csv(tmp_path / "c.csv", uv_camera),
        as_csv(tmp_path / "l.csv", first(unseen, 150)),
    )
    arguments = ["--camera", camera, "--spectra", library, "--eye", "peafowl", "-o", str(tmp_path)]
    printed = json.loads(CliRunner().invoke(command, [*arguments, "--json"]).stdout)
    (model,) = open_models(tmp_path)
    assert (printed["name"], printed["version"], printed["samples"]) == (
        "peafowl",
        model.version,
        150,
    )
    assert printed["held_out_r2"] == load_mapping(model).held_out_r2
    assert f"peafowl@{model.version}" in CliRunner().invoke(command, arguments).stdout


def test_generated_spectra_alone_map_real_ones(real_data):
    camera = read_curves(upload_of(real_data / "camera/nikon_d7000_nikkor105_300-700.csv"))
    light = read_illuminant(upload_of(real_data / "camera/illuminant_d65_energy.csv"), "energy")
    real = read_reflectance(upload_of(real_data / "camera/natural_spectra_percent.csv")).spectra
    mapping = fit_to_camera(camera, BIRD, illuminant=light)
    channels = photograph(camera, real, light) * np.random.default_rng(0).normal(1, 0.01, (429, 5))
    truth = Observer.of(BIRD).catches(real.values)
    assert relative_error(mapping.catches(channels), truth) < 0.01
    assert r_squared(mapping.catches(channels), truth).min() >= 0.98
    exact = meets_criteria(truth[:, 0], *uv_bands(real.values))
    assert np.mean(mapping.uv_coloured(channels) == exact) > 0.85
