import contextlib

import cv2
import numpy as np
import pytest

from phenolens_training.layout import Layout
from phenolens_training.params import ModelParams
from phenolens_training.stages import evaluate, export, prepare, train
from tests.embedding.moths import MARKS, moth


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A project trained on two photos each of 15 specimens, of three kinds."""
    folder = tmp_path_factory.mktemp("embedding")
    (folder / "photos").mkdir()
    random, lines = np.random.default_rng(0), ["Image filename,Genus,Form,Number,View"]
    for number in range(15):
        form = list(MARKS)[number % 3]
        for view in "DV":
            name = f"{number:02d}{view}.png"
            cv2.imwrite(str(folder / "photos" / name), moth(form, random)[..., ::-1])
            lines.append(f"{name},=Moth,{form},n{number:02d},{view}")
    (folder / "labels.csv").write_text("\n".join(lines))
    data = {"task": "embedding", "photos": "photos", "labels": "labels.csv"}
    params = ModelParams(
        data=data | {"label_columns": ["genus", "form"], "group_column": "number"},
        train={"steps": 30, "batch_size": 12, "input_size": (64, 32), "device": "cpu"},
    )
    with contextlib.chdir(folder):
        for stage in (prepare, train, evaluate, export):
            stage.run(Layout("moths"), params)
    return folder
