"""Building a Bento: the service, its models and a Dockerfile, in a folder that starts offline."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from importlib.metadata import requires, version
from importlib.resources import files
from pathlib import Path

import yaml
from packaging.requirements import Requirement

from phenolens._version import __version__
from phenolens.errors import OutputError, PhenolensError
from phenolens_services.export.pretrained import fetch_pretrained, fetch_texture
from phenolens_services.io.atomic import replacing
from phenolens_services.operations.models import open_trained
from phenolens_services.runtime.store import MANIFEST, PROBE, Model
from phenolens_services.settings import Settings, disable_usage_reports

_PACKAGES = ("phenolens", "phenolens_services")
_NOT_FOR_SERVING = {"distributed", "dvc", "torch", "transformers"}


def build_bento(out: Path, model_folders: Sequence[Path], *, gpu: bool) -> list[Model]:
    """Write a Bento to a new folder, and give the trained models in it.

    Files are chosen one by one, so nothing else that lies beside a model is packed.
    """
    if out.exists():
        raise OutputError(f"{out}: it already exists. Choose a new folder.")
    trained, cache = open_trained(model_folders), Settings.from_environment().pretrained_cache
    pretrained = [*fetch_pretrained(cache), fetch_texture(cache)]
    with tempfile.TemporaryDirectory() as temporary, replacing(out) as draft:
        context, home = Path(temporary, "context"), Path(temporary, "home")
        for package in _PACKAGES:
            skipped = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(str(files(package)), context / package, ignore=skipped)
        for model in pretrained:
            _copy_model(model, context / "models" / model.folder.name)
        for order, model in enumerate(trained):  # the first for each task is its default
            _copy_model(model, context / "trained" / f"{order:03}-{model.version}", without=PROBE)
        (context / "requirements.txt").write_text("\n".join(_requirements(gpu=gpu)))
        (context / "bentofile.yaml").write_text(_bentofile(trained, gpu=gpu))
        shutil.move(_build(context, home), draft)
    return trained


def _copy_model(model: Model, folder: Path, without: str = "") -> None:
    folder.mkdir(parents=True)
    for name in {MANIFEST, *model.manifest.files} - {without}:
        shutil.copyfile(model.folder / name, folder / name)


def _requirements(*, gpu: bool) -> Iterator[str]:
    """Pin the libraries to the versions here, so that the image gives the same numbers."""
    for needed in map(Requirement, requires("phenolens") or ()):
        if not needed.marker and needed.name not in _NOT_FOR_SERVING:
            yield f"{needed.name}=={version(needed.name)}"
        elif gpu and needed.marker and needed.marker.evaluate({"extra": "tensorrt"}):
            yield f"{needed.name}{needed.specifier}"


def _bentofile(trained: list[Model], *, gpu: bool) -> str:
    fields = yaml.safe_load((files("phenolens_pipeline") / "bentofile.yaml").read_bytes())
    # Asked for by name, a GPU that is missing is an error, and not a slow server.
    fields["envs"].append({"name": "PHENOLENS_ENGINE", "value": "tensorrt" if gpu else "cpu"})
    fields["labels"] = {"phenolens": __version__, "models": " ".join(m.label for m in trained)}
    return yaml.safe_dump(fields)


def _build(context: Path, home: Path) -> Path:
    disable_usage_reports()
    inherited = {name: value for name, value in os.environ.items() if "PHENOLENS_" not in name}
    build = subprocess.run(
        [sys.executable, "-P", "-m", "bentoml", "build"],
        cwd=context,
        env=inherited | {"BENTOML_HOME": str(home)},
        capture_output=True,
        text=True,
    )
    if build.returncode:
        raise PhenolensError(f"BentoML could not build the service:\n{build.stderr.strip()}")
    return next(home.glob("bentos/phenolens/*/bento.yaml")).parent
