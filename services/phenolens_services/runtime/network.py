"""A model made ready to run."""

import threading
from typing import Any

from numpy.typing import NDArray

from phenolens.errors import ModelError
from phenolens.results import ModelInfo
from phenolens_services.runtime.cpu import ENGINES, Run
from phenolens_services.runtime.store import Model, Tensors
from phenolens_services.runtime.trials import fastest, trials_of
from phenolens_services.settings import Settings

# An engine uses every core, so graphs take turns while other threads decode and measure.
_TURN = threading.Lock()


class Network:
    """A model and its engine. It loads when first called, and may be called from any thread."""

    def __init__(self, model: Model, settings: Settings) -> None:
        trials = trials_of(model, settings.cache)
        name = fastest(trials) if settings.engine == "auto" else settings.engine
        if refusal := trials[name].refusal:
            raise ModelError(
                f"{name} cannot run {model.manifest.name}: {refusal}. Unset PHENOLENS_ENGINE."
            )
        self.model = model
        self.trials = trials
        self.engine = name
        self._engine = ENGINES[name]
        self._run: Run | None = None
        self.info = ModelInfo(
            name=model.manifest.name,
            task=model.manifest.task,
            version=model.version,
            engine=self._engine.library,
            precision=self._engine.precision,
        )

    @property
    def input_size(self) -> tuple[int, int]:
        return self.model.manifest.input_size

    def __call__(self, **inputs: NDArray[Any]) -> Tensors:
        with _TURN:
            self._run = self._run or self._engine.load(self.model.graph)
            return self._run(inputs)
