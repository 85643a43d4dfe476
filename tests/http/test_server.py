import asyncio
import re
import socket
import time
from contextlib import ExitStack

import httpx
import numpy as np
import pytest

from phenolens import (
    AsyncClient,
    BusyError,
    Client,
    LimitError,
    Options,
    PhotoError,
    UnauthorisedError,
)
from phenolens_services.batch.table import row_of
from tests.colour import bench
from tests.manual import page
from tests.support import blob, encode, read_mask, read_rows, run, serving

TOKEN = "a-long-enough-secret"
THRESHOLD = Options(method="threshold")
PHOTO = {"photo": encode(blob())}


@pytest.fixture(scope="module")
def guarded():
    with serving(
        PHENOLENS_TOKEN=TOKEN, PHENOLENS_MAX_QUEUE="2", PHENOLENS_MAX_UPLOAD_MB="1"
    ) as url:
        yield url


def test_command_client_and_server_give_the_same_numbers(url, client, sample, tmp_path):
    async def ask_asynchronously(photo):
        async with AsyncClient(url) as remote:
            return await remote.measure(photo)

    photo = sample / "moth_002.jpg"
    assert run("measure", photo, "-o", tmp_path).returncode == 0
    (row,), local = read_rows(tmp_path / "measurements.csv"), client.measure(photo)
    with Client(url) as remote:
        answers = [remote.measure(photo), asyncio.run(ask_asynchronously(photo))]
    for answer in answers:
        assert answer.model_dump() == local.model_dump()
        np.testing.assert_array_equal(answer.mask, local.mask)
    np.testing.assert_array_equal(read_mask(tmp_path / f"masks/{photo.name}.png"), local.mask)
    for column, value in row_of(local).items():
        assert type(value)(row[column]) == pytest.approx(value, abs=1e-4)


def test_a_pair_and_spectra_give_the_same_numbers_over_http(url, client):
    pair, asked = bench.raw_pair(bench.scene()), bench.options(px_per_mm=4)
    spectra = [
        "".join(f"{nm},{nm / 50 * (nm / 500) ** bend}\n" for nm in range(300, 701, 10)).encode()
        for bend in (0, 3)
    ]
    with Client(url) as remote:
        answer, colours = remote.measure(pair, asked), remote.spectra(spectra)
    local = client.measure(pair, asked)
    assert (answer.model_dump(), answer.calibrated.encoding) == (local.model_dump(), "raw")
    np.testing.assert_array_equal(answer.false_colour, local.false_colour)
    assert colours.chromatic_jnd[0, 1] == client.spectra(spectra).chromatic_jnd[0, 1] > 1


def test_bytes_and_arrays_give_the_same_mask(url):
    with Client(url) as remote:
        masks = [remote.segment(photo, THRESHOLD).mask for photo in (blob(), encode(blob()))]
    np.testing.assert_array_equal(*masks)
    assert masks[0].any()


def test_plain_http_gets_json(url):
    answer = httpx.post(
        f"{url}/v1/measure", files=PHOTO, data={"options": '{"method":"threshold"}'}
    )
    assert answer.json()["outline"]["length_px"] == pytest.approx(121, abs=3)


def test_the_docs_page_loads_nothing_from_elsewhere(url):
    html, spec = httpx.get(url).text, httpx.get(f"{url}/v1/openapi.json")
    sources = re.findall(r"(?:src|href)=\"(static[^\"]+)", html)
    assert [httpx.get(f"{url}/{source}").status_code for source in sources] == [200, 200]
    assert ("//" in html, "https:" in spec.text, "/measure" in spec.json()["paths"]) == (
        False,
        False,
        True,
    )


def test_docs_models_and_metrics_are_served(url, client):
    spec = httpx.get(f"{url}/docs.json").json()
    assert {"/v1/measure", "/v1/segment", "/v1/models"} <= set(spec["paths"])
    assert "Outline" in spec["components"]["schemas"]
    with Client(url) as remote:
        assert remote.models() == client.models()
    metrics = httpx.get(f"{url}/metrics").text
    assert 'endpoint="/v1/models"' in metrics
    for series in re.findall(r"`(bentoml_\w+)`", page("deployment")):
        assert f"TYPE {series} " in metrics


def test_errors_are_the_same_as_in_process(url, client):
    with pytest.raises(PhotoError) as local:
        client.measure(b"junk")
    with Client(url) as remote:
        with pytest.raises(PhotoError) as served:
            remote.measure(b"junk")
        with pytest.raises(LimitError, match="4 megapixels"):
            remote.measure(encode(blob(3000, 2000)))
    assert str(served.value) == str(local.value)


@pytest.mark.parametrize(
    ("method", "path", "arguments", "status"),
    [
        ("POST", "/v1/measure", {}, 422),
        ("POST", "/v1/measure", {"files": PHOTO, "data": {"options": "{"}}, 422),
        ("POST", "/v1/measure", {"files": PHOTO, "data": {"options": '{"colour": 1}'}}, 422),
        ("POST", "/v1/measure", {"content": iter([b"chunk"])}, 422),
        ("GET", "/v1/measure", {}, 405),
        ("GET", "/v1/nothing", {}, 404),
        ("GET", "/nothing", {}, 404),
        ("GET", "/v1/models", {"headers": {"Host": "rebound.example"}}, 401),
        (
            "POST",
            "/v1/measure",
            {"files": PHOTO, "headers": {"Origin": "http://site.example"}},
            401,
        ),
    ],
)
def test_every_error_has_one_format(url, method, path, arguments, status):
    answer = httpx.request(method, url + path, **arguments)
    assert (answer.status_code, set(answer.json())) == (status, {"code", "message"})


def test_a_named_url_or_path_is_never_opened(url, sample):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for name in (
            f"http://127.0.0.1:{listener.getsockname()[1]}/",
            str(sample / "moth_001.jpg"),
        ):
            for arguments in (
                {"data": {"photo": name}},
                {"files": {"photo": (name, name.encode())}},
            ):
                assert httpx.post(f"{url}/v1/measure", **arguments).status_code == 422
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_another_address_needs_a_token():
    result = run("serve", "--host", "0.0.0.0", PHENOLENS_TOKEN="")
    assert (result.returncode, "PHENOLENS_TOKEN" in result.stderr) == (1, True)


def test_the_token_guards_all_but_health(guarded):
    statuses = [
        httpx.get(guarded + path).status_code for path in ("/livez", "/metrics", "/docs.json")
    ]
    assert statuses == [200, 401, 401]
    with Client(guarded, token="wrong") as remote, pytest.raises(UnauthorisedError):
        remote.models()
    with Client(guarded, token=TOKEN) as remote:
        assert remote.measure(blob(), THRESHOLD).status == "ok"
        with pytest.raises(LimitError, match="1 MB"):
            remote.measure(bytes(3_000_000))


def test_a_full_queue_answers_429_and_recovers(guarded):
    unfinished = (
        f"POST /v1/measure HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 100\r\n\r\n"
    )
    with ExitStack() as stack:
        for _ in range(2):
            held = socket.create_connection(("127.0.0.1", httpx.URL(guarded).port))
            stack.enter_context(held).sendall(unfinished.encode())
        time.sleep(0.5)
        with Client(guarded, token=TOKEN, retries=0) as remote, pytest.raises(BusyError):
            remote.measure(blob(), THRESHOLD)
        assert httpx.get(f"{guarded}/readyz").is_success
    with Client(guarded, token=TOKEN) as remote:
        assert remote.measure(blob(), THRESHOLD).status == "ok"
