"""The models that a workbench holds, and which of them answer a request."""

import platform
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from phenolens.errors import InputError, ModelError
from phenolens.options import Options
from phenolens.results import ModelInfo, Provenance
from phenolens_services.colour.mapping import load_mapping
from phenolens_services.export.pretrained import fetch_pretrained, fetch_texture
from phenolens_services.operations.common import Loaded
from phenolens_services.runtime.network import Network, engine_of
from phenolens_services.runtime.store import (
    EMBEDDING_TASK,
    MAPPING_TASK,
    TEXTURE_TASK,
    Model,
    open_models,
)
from phenolens_services.segmentation.pretrained import PretrainedSegmenter
from phenolens_services.settings import Settings

_PRETRAINED = "pretrained"
_TASKS = ("segmentation", "pose", EMBEDDING_TASK, MAPPING_TASK, TEXTURE_TASK)

LoadedT = TypeVar("LoadedT", bound=Loaded)


class LoadedMapping:
    """A cone mapping, and what results call it."""

    def __init__(self, model: Model) -> None:
        self.mapping = load_mapping(model)
        self.info = ModelInfo(
            name=model.manifest.name,
            task=MAPPING_TASK,
            version=model.version,
            engine="numpy",
            precision="float64",
            names=model.manifest.names,
        )


class Models:
    """Trained models, opened at once, and the pretrained ones, opened when first needed."""

    def __init__(
        self, folders: Iterable[Path], settings: Settings, like: Provenance | None = None
    ) -> None:
        self._settings = settings
        self._earlier = {info.version: info for info in like.models} if like else {}
        self._opening = threading.Lock()
        self._pretrained: PretrainedSegmenter | None = None
        self._trunk: Network | None = None
        self._trained: list[Loaded] = [
            LoadedMapping(model) if model.manifest.task == MAPPING_TASK else self._network(model)
            for model in open_trained(folders)
        ]

    @property
    def pretrained(self) -> PretrainedSegmenter:
        with self._opening:
            if self._pretrained is None:
                models = fetch_pretrained(self._settings.pretrained_cache)
                self._pretrained = PretrainedSegmenter(*map(self._network, models))
            return self._pretrained

    def trained_mask(self, options: Options) -> Network | None:
        """Give the trained segmenter, unless the options ask for another way."""
        network = self._choose(Network, "segmentation", options)
        if options.method == "auto" and not options.prompted and _PRETRAINED not in options.models:
            return network
        if network and any(_answers_to(network, pin) for pin in options.models):
            raise InputError(
                f"{network.info.label} takes no prompt or other method. Leave one out."
            )
        return None

    def pose(self, options: Options) -> Network | None:
        return self._choose(Network, "pose", options)

    def embedder(self, options: Options) -> Network:
        """Give the embedding model that was loaded, or else the pretrained backbone."""
        return self._trained_embedder(options) or self.pretrained.features

    def crop_options(self, options: Options) -> Options:
        """Give options that find a mask as the embedder's training did: these, if they do."""
        network = self._trained_embedder(options)
        if not network or options.prompted:
            return options
        pin = network.model.manifest.mask_model
        if pin and not any(_answers_to(model, pin) for model in self._trained):
            raise ModelError(
                f"{network.info.label} learnt from specimens that {pin} cropped. Load that model "
                "too, or train again with another as data.mask_model."
            )
        alike = options.model_copy(update={"method": "auto", "models": (pin or _PRETRAINED,)})
        same = options.method == "auto" and self.trained_mask(options) is self.trained_mask(alike)
        return options if same else alike

    def for_phenotype(self, options: Options) -> tuple[Network, ...]:
        """List the networks that may crop and embed in `measure`; none if it embeds nothing."""
        if not (options.embed or self._trained_embedder(options)):
            return ()
        return (*self.for_mask(self.crop_options(options)), self.embedder(options))

    def texture(self, options: Options) -> Network:
        """Give the texture model that was loaded, or else the pretrained trunk."""
        if trained := self._choose(Network, TEXTURE_TASK, options):
            return trained
        with self._opening:
            if self._trunk is None:
                self._trunk = self._network(fetch_texture(self._settings.pretrained_cache))
            return self._trunk

    def mapping(self, options: Options) -> LoadedMapping | None:
        """Give the cone mapping, which is of use only with standards."""
        return self._choose(LoadedMapping, MAPPING_TASK, options) if options.standards else None

    def check_colour(self, options: Options) -> None:
        """Refuse colour options that need a model which is not loaded."""
        if options.cone_image and not self.mapping(options):
            raise InputError("cone_image needs a cone mapping. Load one with --model.")
        known = pose.info.names if (pose := self.pose(options)) else ()
        for name in options.standards.landmarks if options.standards else ():
            if name not in known:
                raise InputError(
                    f"standards.landmarks: no pose model that is loaded has a point {name!r}."
                )

    def for_mask(self, options: Options) -> tuple[Network, ...]:
        """List the networks that make the mask."""
        if trained := self.trained_mask(options):
            return (trained,)
        return self.pretrained.networks_for(options) if options.method == "auto" else ()

    def offered(self) -> list[Loaded]:
        """List the given models, then the pretrained ones if they make the default mask."""
        return list(dict.fromkeys([*self._trained, *self.for_mask(Options())]))

    def warm_up(self) -> None:
        """Load every engine now, so that the first request is as quick as the rest."""
        for model in self.offered():
            if isinstance(model, Network):
                model(**model.model.probe())

    def refuse_idle(self, options: Options) -> None:
        """Refuse a run that would silently pass over a model that it was given."""
        used = (
            self.trained_mask(options),
            self.pose(options),
            self.mapping(options),
            *self.for_phenotype(options),
        )
        idle = [model for model in self._trained if model not in used]
        if idle and not options.models:
            raise InputError(
                f"{idle[0].info.label} would not be used: a run takes one model for each task, a "
                "prompt or classic method replaces a trained mask, and a cone mapping needs "
                "`standards` in the study. Leave it out."
            )

    def _network(self, model: Model) -> Network:
        if not (earlier := self._earlier.get(model.version)):
            return Network(model, self._settings)
        try:
            return Network(model, self._settings.model_copy(update={"engine": engine_of(earlier)}))
        except ModelError as error:
            raise ModelError(
                f"The rest of the run uses {earlier.engine} in {earlier.precision}, which "
                f"{platform.node()} cannot run. Use machines of one kind, or measure with "
                "PHENOLENS_ENGINE=onnxruntime, which runs on all."
            ) from error

    def _trained_embedder(self, options: Options) -> Network | None:
        return self._choose(Network, EMBEDDING_TASK, options)

    def _choose(self, kind: type[LoadedT], task: str, options: Options) -> LoadedT | None:
        pinned = {self._find(pin) for pin in options.models if not self._means_pretrained(pin)}
        able = [m for m in self._trained if isinstance(m, kind) and m.info.task == task]
        if len(chosen := [model for model in able if model in pinned]) > 1:
            raise InputError(f"models: choose one model for {task}, not {len(chosen)}.")
        return next(iter(chosen or able), None)

    def _means_pretrained(self, pin: str) -> bool:
        has_mask = any(network.info.task == "segmentation" for network in self._trained)
        if pin == _PRETRAINED or has_mask or any(_answers_to(n, pin) for n in self._trained):
            return pin == _PRETRAINED
        return any(_answers_to(network, pin) for network in self.pretrained.networks)

    def _find(self, pin: str) -> Loaded:
        for network in self._trained:
            if _answers_to(network, pin):
                return network
        choices = ", ".join([*(model.info.label for model in self._trained), _PRETRAINED])
        raise InputError(f"models: {pin} is not loaded. The choices are {choices}.")


def open_trained(folders: Iterable[Path]) -> list[Model]:
    """Open the models in these folders, each once, in order."""
    models = {model.version: model for folder in folders for model in open_models(folder)}
    for model in models.values():
        if model.manifest.task not in _TASKS:
            raise ModelError(f"{model.folder}: this is not a trained model or a cone mapping.")
    return list(models.values())


def _answers_to(model: Loaded, pin: str) -> bool:
    return pin in (model.info.name, model.info.version, model.info.label)
