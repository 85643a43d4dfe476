"""A DVC project in a user's folder, made from the same `dvc.yaml` as this repository's."""

import hashlib
import os
import subprocess
import sys
import sysconfig
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from phenolens.errors import OutputError, PhenolensError
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.labels.formats.reviewed import label_source
from phenolens_services.io.photos.folders import OWN_FOLDER
from phenolens_services.runtime.store import Model
from phenolens_services.settings import disable_usage_reports
from phenolens_training.layout import Layout
from phenolens_training.model_labels import write_model_labels
from phenolens_training.params import PARAMS, check_params, read_params

_MARK = f"{OWN_FOLDER}/project"
_KEPT_BY_DVC = "/engines\n/models\n/work\n/reports/*/*\n!/reports/*/metrics.json\n"
_MODEL_LABELS = "model-labels"


def train_project(
    folder: Path, name: str, photos: Path, labels: Path | None, changes: dict[str, Any]
) -> Model:
    """Make or update a project, bring one model up to date, and give that model.

    Args:
        folder: New, empty, or an earlier project, whose other models and edits are kept.
        name: The model's key in `params.yaml`.
        photos: They stay where they are.
        labels: None trains on the masks that the pretrained models find.
        changes: Parameters of this model, nested as in `params.yaml`.
    """
    folder, labels = folder.resolve(), labels and label_source(labels)
    for source in filter(None, (photos, labels)):
        if folder.is_relative_to(source.resolve()):
            raise OutputError(f"{folder}: a project cannot be inside {source}. Put it beside it.")
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists():
        raise OutputError(f"{folder}: it already holds other files. Choose a new folder.")

    collection = hashlib.sha256(os.fsencode(_path_from(folder, photos))).hexdigest()[:8]
    labels_path = labels or folder / _MODEL_LABELS / f"{photos.resolve().name}-{collection}"
    data = {
        "photos": _path_from(folder, photos),
        "labels": _path_from(folder, labels_path),
        "model_labelled": labels is None,
    }
    path = folder / PARAMS
    earlier = read_params(path).model_dump(mode="json") if path.exists() else {}
    params = check_params(
        _merged(earlier, {"models": {name: _merged({"data": data}, changes)}}), path
    )

    _create(folder)
    write_atomically(path, yaml.safe_dump(params.model_dump(mode="json"), sort_keys=False))
    if labels is None:
        write_model_labels(photos, labels_path)
    _dvc(
        folder,
        "repro",
        f"export@{name}",
        *(f"engines@{name}-{target}" for target in params.engines),
    )
    return Model.open(folder / Layout(name).model)


def _create(folder: Path) -> None:
    write_atomically(folder / _MARK, "")
    pipeline = files("phenolens_pipeline")
    if not (folder / "dvc.yaml").exists():
        write_atomically(folder / "dvc.yaml", (pipeline / "dvc.yaml").read_bytes())
    if not (folder / ".dvc").exists():
        write_atomically(folder / ".gitignore", _KEPT_BY_DVC)
        write_atomically(folder / ".dvc/config", (pipeline / "config").read_bytes())
        write_atomically(folder / ".dvc/config.local", "[core]\n    no_scm = true\n")
        write_atomically(folder / ".dvc/.gitignore", "/config.local\n/tmp\n/cache\n")


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def _path_from(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder)).as_posix()
    except ValueError:  # on another Windows drive
        return path.resolve().as_posix()


def _dvc(folder: Path, *arguments: str) -> None:
    disable_usage_reports()
    # The stages call `phenolens`, which must be this one even if its environment is not active.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    if subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, stdout=2).returncode:
        raise PhenolensError(
            f"{folder}: a stage failed, for the reason above. Mend it and run again."
        )
