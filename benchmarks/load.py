"""Sixteen clients on one server for five minutes."""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.figures import Figure
from benchmarks.memory import family_bytes
from benchmarks.sample_models import sample_models
from benchmarks.sets import large_jpegs, load_set
from phenolens import Client, Options
from phenolens.results import Record
from tests.support import server_process

_CLIENTS, _SECONDS = 16, 300


class _Tally(httpx.HTTPTransport):
    """Counts every status, those that the client retries included."""

    def __init__(self) -> None:
        super().__init__()
        self.statuses: list[int] = []

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self.statuses.append((response := super().handle_request(request)).status_code)
        return response


def measure(data: Path) -> Iterator[Figure]:
    """Compare every answer with the one that the idle server gave."""
    calls, tally, done = _calls(data), _Tally(), threading.Event()
    models = [word for model in sample_models()[:2] for word in ("--model", model)]
    with (
        server_process(*models) as (server, url),
        Client(url, transport=tally, retries=30) as client,
        ThreadPoolExecutor(_CLIENTS) as pool,
    ):
        expected = [call(client) for call in calls]

        def keep_asking(first: int) -> Counter[bool]:
            turns = itertools.takewhile(lambda _: not done.is_set(), itertools.count(first))
            indices = (turn % len(calls) for turn in turns)
            return Counter(_same(calls[index](client), expected[index]) for index in indices)

        asking = [pool.submit(keep_asking, first) for first in range(_CLIENTS)]
        try:
            waits, memory = _watch(url, psutil.Process(server.pid))
        finally:
            done.set()
        answers = sum((future.result() for future in asking), Counter())

    yield Figure("load: answers", answers.total(), at_least=_SECONDS)
    yield Figure("load: wrong answers", answers[False], at_most=0)
    yield Figure("load: 5xx", sum(status >= 500 for status in tally.statuses), at_most=0)
    yield Figure("load: slowest health check, seconds", max(waits), at_most=1)
    minutes = [part.max() / 1e9 for part in np.array_split(memory, 5)]
    yield Figure("load: peak GB", max(minutes))
    yield Figure(
        "load: peak in the last minute against the second", minutes[4] / minutes[1], at_most=1.1
    )


def _calls(data: Path) -> list[Callable[[Client], Record]]:
    photos = [*list(load_set(data, "fish")[0].values())[:6], *large_jpegs(data)[:2]]
    return [
        *(partial(Client.measure, photo=photo) for photo in photos),
        partial(Client.landmarks, photo=photos[0], options=Options(heatmaps=True)),
        partial(Client.segment, photo=photos[1], options=Options(models=("pretrained",))),
        partial(Client.saliency, scene=photos[2]),
        partial(Client.camouflage, scene=photos[3]),
        partial(Client.spectra, files=data / "reference/pavo/spectra_percent.csv"),
    ]


def _same(result: Record, expected: Record) -> bool:
    arrays = [name for name, value in expected if isinstance(value, np.ndarray)]
    return result.model_dump_json() == expected.model_dump_json() and all(
        np.array_equal(getattr(result, name), getattr(expected, name), equal_nan=True)
        for name in arrays
    )


def _watch(url: str, server: psutil.Process) -> tuple[list[float], list[int]]:
    waits, memory, end = [], [], time.monotonic() + _SECONDS
    with httpx.Client(base_url=url, timeout=30) as http:
        while time.monotonic() < end:
            for route in ("/livez", "/readyz"):
                waits.append(http.get(route).raise_for_status().elapsed.total_seconds())
            memory.append(family_bytes(server))
            time.sleep(0.5)
    return waits, memory
