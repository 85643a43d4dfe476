"""Every operation through the command, the in-process client and HTTP."""

import os
import re
import statistics
import tempfile
import time
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx

from benchmarks.camouflage import peer_installed
from benchmarks.cases import Call, Case, all_cases
from benchmarks.figures import Figure
from benchmarks.sample_models import sample_models
from phenolens import Client
from phenolens_services.operations.workbench import Workbench
from tests.support import run, serving

_ALLOWED_MS, _ALLOWED_MS_A_MEGABYTE = 15, 3
_SECONDS_A_FIGURE = 2
_LONG_S = 10  # beside which warming up does not count


class _Meter(httpx.HTTPTransport):
    """Notes the last request's size both ways, and the time that its operation took."""

    megabytes = operation_ms = 0.0

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = super().handle_request(request)
        self.megabytes = sum(int(m.headers["content-length"]) for m in (request, response)) / 1e6
        self.operation_ms = float(response.headers.get("server-timing", "=0").rpartition("=")[2])
        return response


def measure(data: Path) -> Iterator[Figure]:
    """Time each case whose name matches `PHENOLENS_CASES`; by default, all."""
    models, meter = sample_models(), _Meter()
    with (
        tempfile.TemporaryDirectory() as folder,
        peer_installed(),
        Client(models=models) as local,
        serving(*(word for model in models for word in ("--model", model))) as url,
        Client(url, transport=meter) as remote,
    ):
        for case in all_cases(data, Path(folder)):
            if re.search(os.environ.get("PHENOLENS_CASES", ""), case.name):
                yield from _time(case, local, remote, meter)


def _time(case: Case, local: Client, remote: Client, meter: _Meter) -> Iterator[Figure]:
    own = _milliseconds(partial(case.call, local))
    with patch.object(Workbench, "run"):
        reading = _milliseconds(partial(case.call, local))  # which both clients have to do
    yield Figure(f"{case.name}: ms to decode", _milliseconds(case.decode))
    yield Figure(f"{case.name}: ms in process", own)
    if case.baseline:
        name, prepare = case.baseline
        yield Figure(f"{case.name}: times faster than {name}", _milliseconds(prepare()) / own)

    # The difference of two timings would drown in their noise, so the server times the operation.
    added = []

    def over_http() -> None:
        start = time.perf_counter()
        case.call(remote)
        added.append(1000 * (time.perf_counter() - start) - meter.operation_ms)

    yield Figure(f"{case.name}: ms over HTTP", _milliseconds(over_http))
    yield Figure(
        f"{case.name}: ms that HTTP adds, moving {meter.megabytes:.1f} MB",
        statistics.median(added[1:] or added) - reading,
        at_most=round(_ALLOWED_MS + _ALLOWED_MS_A_MEGABYTE * meter.megabytes, 1),
    )
    if case.command:
        with tempfile.TemporaryDirectory() as out:
            took = timeit.timeit(lambda: run(*case.command, "-o", out).check_returncode(), number=1)
        yield Figure(f"{case.name}: ms as a command, start-up included", 1000 * took)


def _milliseconds(call: Call) -> float:
    """Give the median time of as many calls as fit in a figure's time, after one to warm up."""
    if (first := timeit.timeit(call, number=1)) > _LONG_S:
        return 1000 * first
    repeats = min(int(_SECONDS_A_FIGURE / first) + 1, 15)
    return 1000 * statistics.median(timeit.repeat(call, number=1, repeat=repeats))
