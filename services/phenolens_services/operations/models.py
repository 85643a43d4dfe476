"""The models that a workbench holds, and which of them answer a request."""

import threading
from collections.abc import Iterable
from pathlib import Path

from phenolens.errors import InputError, ModelError
from phenolens.options import Options
from phenolens_services.export.pretrained import fetch_pretrained
from phenolens_services.runtime.network import Network
from phenolens_services.runtime.store import Model, open_models
from phenolens_services.segmentation.pretrained import PretrainedSegmenter
from phenolens_services.settings import Settings

_PRETRAINED = "pretrained"
_TASKS = ("segmentation", "pose")


class Models:
    """Trained models, opened at once, and the pretrained ones, opened when first needed."""

    def __init__(self, folders: Iterable[Path], settings: Settings) -> None:
        self._settings = settings
        self._opening = threading.Lock()
        self._pretrained: PretrainedSegmenter | None = None
        models = {
            model.version: _usable(model) for folder in folders for model in open_models(folder)
        }
        self._trained = [Network(model, settings) for model in models.values()]

    @property
    def pretrained(self) -> PretrainedSegmenter:
        with self._opening:
            if self._pretrained is None:
                models = fetch_pretrained(self._settings.cache)
                networks = (Network(model, self._settings) for model in models)
                self._pretrained = PretrainedSegmenter(*networks)
            return self._pretrained

    def trained_mask(self, options: Options) -> Network | None:
        """Give the trained segmenter, unless the options ask for another way."""
        network = self._choose("segmentation", options)
        if options.method == "auto" and not options.prompted and _PRETRAINED not in options.models:
            return network
        if network and any(_answers_to(network, pin) for pin in options.models):
            raise InputError(f"{_label(network)} takes no prompt or other method. Leave one out.")
        return None

    def pose(self, options: Options) -> Network | None:
        return self._choose("pose", options)

    def for_mask(self, options: Options) -> tuple[Network, ...]:
        """List the networks that make the mask."""
        if trained := self.trained_mask(options):
            return (trained,)
        return self.pretrained.networks_for(options) if options.method == "auto" else ()

    def offered(self) -> list[Network]:
        """List the trained networks, then the pretrained ones if they make the default mask."""
        return list(dict.fromkeys([*self._trained, *self.for_mask(Options())]))

    def warm_up(self) -> None:
        """Load every engine now, so that the first request is as quick as the rest."""
        for network in self.offered():
            network(**network.model.probe())

    def refuse_idle(self, options: Options) -> None:
        """Refuse a run that would silently pass over a model that it was given."""
        used = (self.trained_mask(options), self.pose(options))
        idle = [network for network in self._trained if network not in used]
        if idle and not options.models:
            raise InputError(
                f"{_label(idle[0])} would not be used: a run takes one model for each task, and a "
                "prompt or classic method replaces a trained mask. Leave it out."
            )

    def _choose(self, task: str, options: Options) -> Network | None:
        pinned = {self._find(pin) for pin in options.models if not self._means_pretrained(pin)}
        able = [network for network in self._trained if network.info.task == task]
        if len(chosen := pinned.intersection(able)) > 1:
            raise InputError(f"models: choose one model for {task}, not {len(chosen)}.")
        return next(iter(chosen or able), None)

    def _means_pretrained(self, pin: str) -> bool:
        has_mask = any(network.info.task == "segmentation" for network in self._trained)
        if pin == _PRETRAINED or has_mask or any(_answers_to(n, pin) for n in self._trained):
            return pin == _PRETRAINED
        return any(_answers_to(network, pin) for network in self.pretrained.networks)

    def _find(self, pin: str) -> Network:
        for network in self._trained:
            if _answers_to(network, pin):
                return network
        choices = ", ".join([*map(_label, self._trained), _PRETRAINED])
        raise InputError(f"models: {pin} is not loaded. The choices are {choices}.")


def _label(network: Network) -> str:
    return f"{network.info.name}@{network.info.version}"


def _answers_to(network: Network, pin: str) -> bool:
    return pin in (network.info.name, network.info.version, _label(network))


def _usable(model: Model) -> Model:
    if model.manifest.task not in _TASKS:
        raise ModelError(f"{model.folder}: this is not a trained segmentation or pose model.")
    if model.manifest.channels != 3:
        raise ModelError(f"{model.folder}: it needs a UV photo too, and operations take one photo.")
    return model
