"""Requests that schemathesis makes from our own OpenAPI description. `make fuzz` makes more."""

import json
import re
import subprocess
import sysconfig
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from pydantic import ValidationError

from phenolens import InputError, Options, contract, uploads
from phenolens.packing import pack_stream
from phenolens_services.operations.workbench import Workbench
from tests.hsi import cubes
from tests.support import blob

BRIEFLY = settings(
    max_examples=settings().max_examples // 6,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
SCENE = blob(160, 128) + np.random.default_rng(0).integers(0, 50, (128, 160, 3), np.uint8)
TARGET = blob(160, 128)[..., 0] > 0
CUBE, ANIMAL = cubes.scene(side=48)
SPECTRA = "".join(f"{nm},{nm / 20},{50 - nm / 20}\n" for nm in range(300, 701, 20)).encode()
HEADER = cubes.envi_header(CUBE.shape, "<f4", cubes.BANDS_NM).encode()
SOUND_FILES = {
    contract.MEASURE: uploads.photo_files(SCENE),
    contract.SPECTRA: uploads.spectra_files(SPECTRA),
    contract.SALIENCY: uploads.scene_files(SCENE, TARGET),
    contract.CAMOUFLAGE: uploads.scene_files(SCENE, TARGET),
    contract.HSI: {
        contract.CUBE: [contract.Upload("a.hdr", HEADER), contract.Upload("a.raw", CUBE.tobytes())],
        contract.TARGET: [uploads.as_upload(ANIMAL)],
    },
}


def test_every_answer_is_one_that_the_description_lists(url, tmp_path):
    checks = ["status_code", "content_type", "response_schema", "response_headers"]
    command = [
        *(Path(sysconfig.get_path("scripts"), "schemathesis"), "run", f"{url}/docs.json"),
        *("--checks", ",".join(["not_a_server_error", *(f"{c}_conformance" for c in checks)])),
        *("--max-examples", str(BRIEFLY.max_examples), "--phases", "coverage,fuzzing"),
        *(["--seed", "0"] if BRIEFLY.derandomize else []),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"Tested: (\d+)", result.stdout)[1]) > len(contract.OPERATIONS)


def bodies_like(model):
    """Generate options, which the description holds as a string's `contentSchema`."""
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    components = {"schemas": schema.pop("$defs", {})}
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    document = {
        "openapi": "3.1.0",
        "info": {"title": "Options", "version": "1"},
        "paths": {"/": {"post": {"requestBody": body, "responses": {}}}},
        "components": components,
    }
    cases = schemathesis.openapi.from_dict(document)["/"]["POST"].as_strategy()
    return cases.map(lambda case: case.body)


@pytest.mark.parametrize("operation", SOUND_FILES, ids=lambda operation: operation.name)
def test_any_options_give_a_result_or_a_reason(operation):
    @BRIEFLY
    @given(bodies_like(operation.options))
    def ask(body):
        if operation.options is Options:  # the networks take seconds
            body |= {"method": "threshold", "embed": False, "models": []}
        # Options that conflict would hide each other's faults, so each is tried alone too.
        fixed = {"method": "threshold"} if operation.options is Options else {}
        for fields in (body, *(fixed | {name: value} for name, value in body.items())):
            try:
                options = operation.options.model_validate_json(json.dumps(fields))
            except ValidationError:
                continue
            with suppress(InputError):
                pack_stream(workbench.run(operation, SOUND_FILES[operation], options))

    with closing(Workbench()) as workbench:
        ask()
