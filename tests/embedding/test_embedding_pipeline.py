"""From a table of labels, through each stage, to served and batched phenotypes."""

import asyncio
import contextlib
import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from phenolens import AsyncClient, Client, InputError, ModelError, Options
from phenolens.contract import API_PREFIX
from phenolens.embedding import Embedding
from phenolens.packing import NPZ_MEDIA_TYPE, unpack_result
from phenolens_services.batch.crews.local import LocalCrew
from phenolens_services.batch.runner import measure_collection
from phenolens_services.batch.study import Study
from phenolens_services.http.routes import create_app
from phenolens_services.runtime.store import MANIFEST
from phenolens_training.layout import Layout
from phenolens_training.stages import engines
from tests.embedding.moths import MARKS, moth
from tests.support import encode, read_rows


@pytest.fixture(scope="module")
def crew(project):
    with closing(LocalCrew([project])) as crew:
        yield crew


@pytest.fixture(scope="module")
def trained(project):
    with Client(models=[project]) as client:
        yield client


def unseen(form="red", **changes):
    return moth(form, np.random.default_rng(99), **changes)


def test_every_fifth_specimen_is_scored_by_both_classifiers(project):
    reports = project / "reports/moths"
    metrics = json.loads((reports / "metrics.json").read_text())
    assert metrics["accuracy"] == metrics["balanced_accuracy"] == metrics["svc_accuracy"] == 1
    assert metrics["groups"]["view"]["D"]["photos"] == 3
    rows = read_rows(reports / "photos.csv")
    assert [row["specimen"] for row in rows] == ["n04", "n04", "n09", "n09", "n14", "n14"]
    assert rows[0]["predicted"] == "'=Moth yellow"
    assert min(Image.open(reports / "confusion.png").size) > 400


def test_unseen_specimens_are_named_wherever_they_lie_and_whichever_way_they_face(trained):
    red, *others = found = [trained.embed(unseen(form)) for form in MARKS]
    assert [result.label for result in found] == [f"=Moth {form}" for form in MARKS]
    assert red.vector.shape == (64,)
    assert 0.5 < red.confidence <= 1
    apart = min(np.linalg.norm(red.vector - other.vector) for other in others)
    for same in (unseen(shift=20), unseen()[:, ::-1]):
        assert np.linalg.norm(trained.embed(same).vector - red.vector) < 0.1 * apart


def test_http_and_the_async_client_give_the_same_vector(project, crew, trained):
    expected = trained.embed(photo := encode(unseen()))
    with TestClient(create_app(lambda: crew.workbench), root_path=API_PREFIX) as http:
        plain = http.post("/embed", files={"photo": photo})
        packed = http.post("/embed", files={"photo": photo}, headers={"accept": NPZ_MEDIA_TYPE})

    async def embed():
        async with AsyncClient(models=[project]) as client:
            return await client.embed(photo)

    assert plain.json()["vector"] == expected.vector.tolist()
    for result in (unpack_result(packed.content, Embedding), asyncio.run(embed())):
        assert result.vector.tolist() == expected.vector.tolist()


def test_measure_writes_the_same_phenotypes_and_resumes(crew, trained, tmp_path):
    photos, out, study = tmp_path / "photos", tmp_path / "out", Study(method="threshold")
    photos.mkdir()
    (photos / "=a.png").write_bytes(encode(unseen()))
    (photos / "broken.png").write_bytes(b"no")
    (photos / "empty.png").write_bytes(encode(np.full((60, 90, 3), 235, np.uint8)))
    measure_collection(photos, out, crew, study)
    (photos / "b.png").write_bytes(encode(unseen("yellow")))

    assert measure_collection(photos, out, crew, study).reused == 2
    rows = read_rows(out / "embeddings.csv")
    assert list(rows[0]) == ["file", "label", "confidence", *(f"z{i}" for i in range(64))]
    assert [(row["file"], row["label"]) for row in rows] == [
        ("./=a.png", "'=Moth red"),
        ("b.png", "'=Moth yellow"),
    ]
    written = [float(rows[0][f"z{i}"]) for i in range(64)]
    assert written == pytest.approx(trained.embed(unseen()).vector, abs=1e-4)

    with closing(LocalCrew()) as without:
        measure_collection(photos, out, without, study)
    assert not (out / "embeddings.csv").exists()


def test_a_cluttered_photo_is_cropped_as_in_training_whatever_the_method(trained, sample):
    photo = next(sample.iterdir())
    embedded = trained.embed(photo)
    measured = trained.measure(photo, Options(method="threshold"))
    assert "sam2.1-tiny-encoder" in [model.name for model in embedded.provenance.models]
    assert measured.phenotype.vector.tolist() == embedded.vector.tolist()


def test_a_model_refuses_to_run_without_the_segmenter_that_cropped_for_it(project, tmp_path):
    folder = shutil.copytree(project / "models/moths", tmp_path / "moths")
    manifest = json.loads((folder / MANIFEST).read_text()) | {"mask_model": "masks@12ab"}
    (folder / MANIFEST).write_text(json.dumps(manifest))
    with Client(models=[folder]) as client, pytest.raises(ModelError, match="masks@12ab cropped"):
        client.embed(unseen())


def test_with_no_model_the_pretrained_backbone_embeds(client):
    red, moved, yellow = (client.embed(p) for p in (unseen(), unseen(shift=20), unseen("yellow")))
    assert (red.label, red.confidence, red.vector.shape) == (None, None, (384,))
    assert np.linalg.norm(red.vector - moved.vector) < np.linalg.norm(red.vector - yellow.vector)
    measured = client.measure(unseen(), Options(method="threshold", embed=True))
    assert measured.phenotype.vector.tolist() == red.vector.tolist()
    with pytest.raises(InputError, match="no specimen"):
        client.embed(np.full((60, 90, 3), 235, np.uint8), Options(method="threshold"))


def test_an_engine_is_built_from_the_model(project):
    pytest.importorskip("tensorrt_rtx")
    with contextlib.chdir(project):
        engines.run(Layout("moths"), "tensorrt-rtx")
    assert (project / "engines/moths/tensorrt-rtx.plan").stat().st_size > 1e6
