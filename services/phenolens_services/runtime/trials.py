"""Choosing an engine: time each on this machine, and take the fastest that is accurate enough."""

import contextlib
import hashlib
import logging
import math
import platform
import timeit
from importlib.metadata import version
from pathlib import Path

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from phenolens_services.io.atomic import write_atomically
from phenolens_services.runtime.cpu import ENGINES, REFERENCE, usable_cores
from phenolens_services.runtime.store import Model, Tensors

_log = logging.getLogger(__name__)

TOLERANCES = {"float32": 1e-3, "tf32": 0.05, "float16": 0.05, "bfloat16": 0.05}
"""The greatest `relative_error` that an engine may have, by its precision."""

_CLEARLY_FASTER = 0.9
_REPEATS = 3


class Trial(BaseModel):
    """How an engine did on a model's probe."""

    seconds: float | None = None
    error: float | None = None
    refusal: str | None = None
    """Why the engine may not run the model."""


_TRIALS = TypeAdapter(dict[str, Trial])


def trials_of(model: Model, cache: Path) -> dict[str, Trial]:
    """Try every CPU engine on a model, once for each kind of machine and set of libraries."""
    record = cache / "engines" / f"{model.version}-{_machine_key()}.json"
    if trials := _recorded(record):
        return trials
    try:
        record.parent.mkdir(parents=True, exist_ok=True)
        # Processes that start together must agree, and not spoil each other's timings.
        with FileLock(record.parent / "trials.lock"):
            trials = _recorded(record) or _try_engines(model)
            write_atomically(record, _TRIALS.dump_json(trials, indent=2))
    except OSError as error:
        _log.warning(
            "%s cannot be written (%s), so engines are timed at each start. Set PHENOLENS_CACHE.",
            cache,
            error.strerror,
        )
    return trials or _try_engines(model)


def fastest(trials: dict[str, Trial]) -> str:
    """Name the engine to use. A later one must be clearly faster, so that noise seldom decides."""
    best, best_seconds = REFERENCE, math.inf
    for name, trial in trials.items():
        if not trial.refusal and trial.seconds and trial.seconds < _CLEARLY_FASTER * best_seconds:
            best, best_seconds = name, trial.seconds
    return best


def relative_error(outputs: Tensors, expected: Tensors) -> float:
    """Give the worst output's root-mean-square error, as a share of its root mean square."""
    errors = [
        np.linalg.norm(outputs[name] - array) / (np.linalg.norm(array) + 1e-12)
        for name, array in expected.items()
    ]
    return float(np.nan_to_num(np.max(errors), nan=np.inf, posinf=np.inf))


def _recorded(record: Path) -> dict[str, Trial]:
    with contextlib.suppress(OSError, ValidationError):
        if (trials := _TRIALS.validate_json(record.read_bytes())).keys() == ENGINES.keys():
            return trials
    return {}


def _try_engines(model: Model) -> dict[str, Trial]:
    probe = model.probe()
    expected = ENGINES[REFERENCE].load(model.graph)(probe)
    return {name: _try_engine(name, model, probe, expected) for name in ENGINES}


def _try_engine(name: str, model: Model, probe: Tensors, expected: Tensors) -> Trial:
    engine = ENGINES[name]
    try:
        run = engine.load(model.graph)
        error = relative_error(run(probe), expected)
    except Exception as fault:  # an engine that cannot run this graph here just loses
        return Trial(refusal=str(fault))
    if error > TOLERANCES[engine.precision]:
        return Trial(refusal=f"its output differs from the reference by {error:.1%}")
    return Trial(
        seconds=min(timeit.repeat(lambda: run(probe), number=1, repeat=_REPEATS)), error=error
    )


def _machine_key() -> str:
    # Nodes of a cluster share one cache, and differ in their instruction sets.
    instructions = np.show_config(mode="dicts").get("SIMD Extensions")
    libraries = [version(engine.library) for engine in ENGINES.values()]
    facts = (platform.system(), platform.machine(), instructions, usable_cores(), libraries)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
