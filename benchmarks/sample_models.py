"""Models trained briefly on the generated sample, for suites that only time them."""

import os
import tempfile
from functools import cache
from pathlib import Path

from phenolens_training.sample import write_pairs, write_sample
from tests.support import run

_TEMPORARY = tempfile.TemporaryDirectory()


@cache
def sample_models() -> tuple[Path, Path, Path]:
    """Give a mask model, a pose model and a cone mapping. A short schedule leaves their cost as is.

    They are kept for later runs in the folder that `PHENOLENS_KEEP` names.
    """
    folder = Path(os.environ.get("PHENOLENS_KEEP", _TEMPORARY.name), "sample-models")
    if not (folder / "mapping").exists():
        photos = write_sample(folder / "sample", count=10)
        quick = ("--set", "train.steps=50", "--set", "evaluate.baselines=false")
        for task, labels in {"segmentation": "masks", "pose": "landmarks.csv"}.items():
            labelled = ("--labels", photos.parent / labels)
            run("train", task, photos, *labelled, "-o", folder / task, *quick).check_returncode()
        camera = write_pairs(folder / "study", count=1).with_name("camera.csv")
        run("mapping", "--camera", camera, "-o", folder / "mapping").check_returncode()
    return folder / "segmentation", folder / "pose", folder / "mapping"
