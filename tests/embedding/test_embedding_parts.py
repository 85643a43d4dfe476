"""Crops, the table of labels, the losses and the paper's recipe."""

import math
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from phenolens import InputError
from phenolens_services.embedding.crops import BACKDROP, crop_to_mask, plain_mask
from phenolens_services.export.graphs import export_graph
from phenolens_training.dataset import Dataset, Example
from phenolens_training.embedding.batches import Triplets
from phenolens_training.embedding.evaluation import Verdict, summarise
from phenolens_training.embedding.labels import read_label_table
from phenolens_training.embedding.objectives import soft_triplets
from phenolens_training.fitting import fit
from phenolens_training.params import TrainParams, check_params
from phenolens_training.recipes import make_recipe
from tests.embedding.moths import MARKS, moth

PHOTOS = {name: Path(name) for name in ("a.png", "b.png", "c.png")}


def test_a_crop_holds_the_specimen_and_none_of_the_far_backdrop():
    picture = moth("red", np.random.default_rng(0))
    crop = crop_to_mask(picture, plain_mask(picture))
    assert (crop[0, 0] == BACKDROP).all()
    assert crop.shape[1] < 130
    assert (crop == MARKS["red"]).all(axis=2).sum() == (picture == MARKS["red"]).all(axis=2).sum()


def test_only_a_lone_specimen_on_a_plain_backdrop_is_masked_by_colour():
    random = np.random.default_rng(0)
    labelled = cv2.rectangle(moth("red", random), (10, 100), (60, 112), (0, 0, 0), -1)
    noise = random.integers(0, 256, (120, 180, 3), np.uint8)
    for picture in (labelled, noise, np.zeros_like(noise), noise[:1, :1]):
        assert plain_mask(picture) is None


@given(st.lists(st.integers(1, 700), min_size=6, max_size=6))
def test_any_mask_at_any_size_keeps_its_pixel(numbers):
    width, height, columns, rows, x, y = numbers
    mask = np.zeros((rows, columns), np.uint8)
    mask[y % rows, x % columns] = 2
    assert crop_to_mask(np.full((height, width, 3), 7, np.uint8), mask).min() == 7


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    return read_label_table(tmp_path / "labels.csv", PHOTOS, ["Species", "Form"], "Id")


def test_labels_are_joined_and_read_as_people_save_them(tmp_path):
    labels = read(
        tmp_path,
        "Moths\n\nFILE;species;form;id\nA.tif;erato;red;1\nb;Erato ;RED;1\n"
        "c.png;sara;NA;2\nd.png;sara;;3\n",
    )
    assert labels.classes == ("erato red", "sara")
    assert labels.photos["b.png"].attributes == {"label": "erato red", "specimen": "1"}
    assert labels.unmatched == ("d.png",)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("file,species,id\na,x,1", "no column 'Form'"),
        ("file,species,form,id\na,x,y,1\nb,,,2", "two or more"),
        ("file,species,form,id\na,x,y,1\na,x,z,1", "row 3.*otherwise"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, fault):
    with pytest.raises(InputError, match=f"labels.csv.*{fault}"):
        read(tmp_path, text)


def test_balanced_accuracy_counts_each_label_once():
    verdicts = [
        Verdict(Example(key="", name="", size=(1, 1), specimen="", label=label), "a", 1, "b")
        for label in "aaab"
    ]
    metrics = summarise(verdicts)
    assert (metrics["accuracy"], metrics["svc_accuracy"]) == (0.75, 0.25)
    assert metrics["balanced_accuracy"] == metrics["svc_balanced_accuracy"] == 0.5


def test_the_triplet_loss_matches_a_worked_example():
    vectors = torch.tensor([[0.0], [1.0], [3.0]])
    expected = (math.log1p(math.exp(1 - 3)) + math.log1p(math.exp(1 - 2))) / 2
    assert soft_triplets(vectors, torch.tensor([0, 0, 1])).item() == pytest.approx(expected)
    assert soft_triplets(vectors, torch.tensor([0, 1, 2])).item() == 0


@pytest.mark.parametrize(
    "train", [{"architecture": "fusion"}, {"architecture": "butterflynet", "batch_size": 32}]
)
def test_settings_that_cannot_train_an_embedding_are_refused(train):
    data = {"task": "embedding", "photos": "p", "labels": "l"}
    with pytest.raises(InputError, match=train["architecture"]):
        check_params({"models": {"m": {"data": data, "train": train}}}, Path("params.yaml"))


def test_butterflynet_has_the_papers_recipe(project):
    dataset = Dataset.open(project / "work/moths/prepared")
    params = TrainParams(architecture="butterflynet")
    recipe = make_recipe(dataset, params, 30)
    layers = [m for m in recipe.model.modules() if isinstance(m, torch.nn.Conv2d | torch.nn.Linear)]
    assert (len(layers), recipe.steps, recipe.learning_rate) == (15, 30_000, 1e-4)

    pictures, labels = next(iter(Triplets(dataset, dataset.examples, recipe.input_size, params)))
    anchor, same, other = labels.view(-1, 3).T
    assert pictures.shape == (297, 64, 140, 3)
    assert ((anchor == same) & (anchor != other)).all()
    assert anchor.bincount().tolist() == [33, 33, 33]


def test_butterflynet_learns_and_exports_with_parity(project, tmp_path):
    dataset = Dataset.open(project / "work/moths/prepared")
    params = TrainParams(
        architecture="butterflynet", steps=25, batch_size=9, input_size=(32, 16), device="cpu"
    )
    result = fit(dataset, dataset.examples, params)
    assert result.losses[-1] < result.losses[0] / 2
    model, probe = result.recipe.model, {"pictures": np.full((1, 16, 32, 3), 90, np.uint8)}
    assert export_graph(model, tmp_path / "graph", probe=probe, outputs=model.outputs) < 1e-4
