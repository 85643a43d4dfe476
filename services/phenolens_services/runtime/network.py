"""A model made ready to run."""

import threading
from contextlib import nullcontext
from functools import cached_property
from typing import Any, cast

from numpy.typing import NDArray

from phenolens.errors import ModelError
from phenolens.results import ModelInfo
from phenolens_services.runtime.cpu import ENGINES, Engine, Run
from phenolens_services.runtime.store import Model, Tensors
from phenolens_services.runtime.tensorrt.engine import gpu_engine
from phenolens_services.runtime.trials import fastest, trials_of
from phenolens_services.settings import EngineName, Settings

# A CPU engine uses every core, so graphs take turns while other threads decode and measure.
_TURN = threading.Lock()


class Network:
    """A model and its engine. It loads when first called, and may be called from any thread."""

    def __init__(self, model: Model, settings: Settings, *, reduced: bool = True) -> None:
        self.model, self._settings = model, settings
        on_gpu = gpu_engine(model, settings)
        self._engine = on_gpu or _cpu_engine(model, settings, reduced=reduced)
        self._turn = nullcontext() if on_gpu else _TURN
        self._run: Run | None = None
        self.info = ModelInfo(
            name=model.manifest.name,
            task=model.manifest.task,
            version=model.version,
            engine=self._engine.library,
            precision=self._engine.precision,
            names=model.manifest.names,
        )

    @property
    def input_size(self) -> tuple[int, int]:
        return self.model.manifest.input_size

    @cached_property
    def exact(self) -> "Network":
        """The same model without bfloat16, unless `PHENOLENS_ENGINE` asks for that."""
        if self.info.precision != "bfloat16":
            return self
        return Network(self.model, self._settings, reduced=False)

    def __call__(self, **inputs: NDArray[Any]) -> Tensors:
        with self._turn:
            self._run = self._run or self._engine.load(self.model.graph)
            return self._run(inputs)


def engine_of(info: ModelInfo) -> EngineName:
    """Give the setting that runs a model as it was run before."""
    names = {(engine.library, engine.precision): name for name, engine in ENGINES.items()}
    return cast(EngineName, names.get((info.engine, info.precision), "tensorrt"))


def _cpu_engine(model: Model, settings: Settings, *, reduced: bool) -> Engine:
    trials = trials_of(model, settings.cache)
    allowed = {n: t for n, t in trials.items() if reduced or ENGINES[n].precision == "float32"}
    name = settings.engine if settings.engine in trials else fastest(allowed)
    if refusal := trials[name].refusal:
        raise ModelError(
            f"{name} cannot run {model.manifest.name}: {refusal}. Unset PHENOLENS_ENGINE."
        )
    return ENGINES[name]
