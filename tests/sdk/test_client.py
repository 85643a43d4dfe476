import asyncio

import httpx
import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from phenolens import AsyncClient, BusyError, Client, Options, PhotoError, UnreachableError, _http
from phenolens.packing import pack_npz, pack_stream, unpack_result
from phenolens.results import Binary, Record
from tests.support import blob

URL = "http://127.0.0.1:9"
THRESHOLD = Options(method="threshold")
BUSY = httpx.Response(429, json={"code": "busy", "message": "full"})
FINE = httpx.Response(200, json=[])


@pytest.fixture(params=["blocking", "asynchronous"])
def list_models(request, monkeypatch):
    """Ask a mock server that gives these outcomes in turn, and leave those that were not used."""
    monkeypatch.setattr(_http, "_FIRST_DELAY_S", 0)

    def ask(outcomes):
        def answer(_request):
            if isinstance(outcome := outcomes.pop(0), Exception):
                raise outcome
            return httpx.Response(outcome.status_code, content=outcome.content)

        settings = {"retries": 2, "transport": httpx.MockTransport(answer)}
        if request.param == "blocking":
            return Client(URL, **settings).models()
        return asyncio.run(AsyncClient(URL, **settings).models())

    return ask


def test_a_full_queue_and_a_lost_connection_are_retried(list_models):
    assert list_models([BUSY, httpx.ReadError("reset"), FINE]) == []


@pytest.mark.parametrize(
    ("outcomes", "error"),
    [
        ([BUSY] * 3, BusyError),
        ([httpx.ConnectError("refused")] * 3, UnreachableError),
        ([httpx.Response(422, json={"code": "unreadable_photo", "message": "cut"})], PhotoError),
        ([httpx.Response(404, text="someone else's server")], UnreachableError),
    ],
)
def test_a_final_failure_is_raised_as_its_own_class(list_models, outcomes, error):
    script = [*outcomes, FINE]
    with pytest.raises(error):
        list_models(script)
    assert script == [FINE]


def test_delays_grow_and_respect_the_server():
    assert _http.retry_delay(BUSY, 0, 9) <= 0.25 < 1 <= _http.retry_delay(BUSY, 3, 9)
    assert _http.retry_delay(httpx.Response(429, headers={"Retry-After": "3"}), 0, 9) > 3


def test_map_keeps_order_reads_little_ahead_and_yields_bad_photos(client):
    taken = []

    def photos():
        for photo in (blob(200), b"junk", blob(300), blob(400)):
            taken.append(photo)
            yield photo

    results = client.map(client.measure, photos(), THRESHOLD, concurrency=2)
    assert (next(results).photo.width_px, len(taken)) == (200, 2)
    assert isinstance(next(results), PhotoError)
    assert [result.photo.width_px for result in results] == [300, 400]


def test_the_asynchronous_map_is_bounded_and_runs_in_process():
    running = []

    async def main():
        async with AsyncClient() as client:

            async def call(photo, options):
                running.append(running[-1] + 1 if running else 1)
                try:
                    return await client.segment(photo, options)
                finally:
                    running.append(running[-1] - 1)

            photos = [blob(200), blob(300), "missing.jpg", blob(400)]
            return [result async for result in client.map(call, photos, THRESHOLD, concurrency=2)]

    first, second, missing, last = asyncio.run(main())
    assert [result.photo.width_px for result in (first, second, last)] == [200, 300, 400]
    assert (str(missing).startswith("missing.jpg: cannot open"), max(running)) == (True, 2)


@pytest.mark.parametrize(
    "fields",
    [{"box": (5, 0, 1, 9)}, {"background_points": [(1, 1)]}, {"points": [(float("nan"), 1)]}],
)
def test_a_senseless_prompt_is_refused(fields):
    with pytest.raises(pydantic.ValidationError):
        Options(**fields)


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 2)))
def test_any_mask_survives_as_runs(mask):
    class Masked(Record):
        mask: Binary[np.ndarray]

    for pack in (pack_npz, pack_stream):
        arrived = unpack_result(pack(Masked(mask=mask)), Masked).mask
        np.testing.assert_array_equal(arrived, mask, strict=True)
