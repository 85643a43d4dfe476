"""The models that a workbench holds, and which of them answer a request."""

import threading

from phenolens._version import __version__
from phenolens.options import Options
from phenolens.results import ModelInfo, Provenance
from phenolens_services.export.pretrained import fetch_pretrained
from phenolens_services.runtime.network import Network
from phenolens_services.segmentation.pretrained import PretrainedSegmenter
from phenolens_services.settings import Settings

ALGORITHM = 1
"""Raise this with any change that alters a result, so that reruns redo their work."""


class Models:
    """Opens each model when it is first needed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._opening = threading.Lock()
        self._pretrained: PretrainedSegmenter | None = None

    @property
    def pretrained(self) -> PretrainedSegmenter:
        with self._opening:
            if self._pretrained is None:
                models = fetch_pretrained(self._settings.cache)
                networks = (Network(model, self._settings) for model in models)
                self._pretrained = PretrainedSegmenter(*networks)
            return self._pretrained

    def warm_up(self) -> None:
        """Load every engine now, so that the first request is as quick as the rest."""
        for network in self.pretrained.networks:
            network(**network.model.probe())

    def used_for(self, options: Options) -> tuple[ModelInfo, ...]:
        """List the models that run for these options."""
        if options.method != "auto":
            return ()
        return tuple(network.info for network in self.pretrained.networks_for(options))

    def provenance(self, options: Options) -> Provenance:
        """Say what makes a result for these options."""
        return Provenance(
            phenolens=__version__,
            algorithm=ALGORITHM,
            method=options.method,
            models=self.used_for(options),
        )
