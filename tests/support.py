"""Helpers that tests and benchmarks share."""

import csv
import io
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import cv2
import httpx
import numpy as np
import psutil
from PIL import Image

COMMAND = [sys.executable, "-m", "phenolens_cli"]


def run(*arguments, **environment):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_mask(path):
    return np.asarray(Image.open(path))


def iou(first, second):
    return ((first > 0) & (second > 0)).sum() / ((first > 0) | (second > 0)).sum()


def encode(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def blob(width=240, height=160, colour=(200, 120, 60)):
    """An ellipse on black, half as wide and half as high as its picture."""
    pixels = np.zeros((height, width, 3), np.uint8)
    axes = (width // 4, height // 4)
    return cv2.ellipse(pixels, (width // 2, height // 2), axes, 0, 0, 360, colour, -1)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def reviewing(out, *arguments):
    """Start `phenolens review`, and yield its process and its URL."""
    command = [*COMMAND, "review", out, "--no-browser", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url, "the review stopped"
            yield server, url
        finally:
            server.terminate()


@contextmanager
def chromium():
    """Yield the system's Chromium, headless."""
    from playwright.sync_api import sync_playwright

    flags = ["--disable-gpu", "--disable-quic", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@contextmanager
def started(command, **environment):
    """Yield a process, and end it afterwards."""
    with subprocess.Popen(
        list(map(str, command)),
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
    ) as process:
        try:
            yield process
        finally:
            _kill_family(process)


def _kill_family(process):
    """Kill a process and its descendants."""
    with suppress(psutil.NoSuchProcess):
        for each in (process, *psutil.Process(process.pid).children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


def wait_until(holds, process):
    deadline = time.monotonic() + 300
    while not holds():
        assert process.poll() is None, "the process stopped"
        assert time.monotonic() < deadline, "it took too long"
        time.sleep(0.01)


@contextmanager
def server_process(*arguments, port=None, program=(*COMMAND, "serve"), **environment):
    """Start the real server on loopback, and yield its process and its URL."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    command = [*program, "--host", "127.0.0.1", "--port", port, *arguments]

    def ready():
        with suppress(httpx.TransportError):
            return http.get("/readyz").is_success

    with started(command, **environment) as server:
        with httpx.Client(base_url=url) as http:
            wait_until(ready, server)
        yield server, url


@contextmanager
def serving(*arguments, **options):
    with server_process(*arguments, **options) as (_, url):
        yield url


@contextmanager
def dask_cluster(workers, *, pinned=False, **environment):
    """Start a scheduler and one-thread workers on loopback, and yield the scheduler's address."""
    dask, port = [sys.executable, "-m", "dask"], free_port()
    address = f"tcp://127.0.0.1:{port}"
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment |= {"DASK_LOGGING__DISTRIBUTED": "error"}
    with ExitStack() as stack:
        stack.enter_context(started([*dask, "scheduler", "--port", port, *private], **environment))
        for index in range(workers):
            pin = ["taskset", "-c", sorted(os.sched_getaffinity(0))[index]] if pinned else []
            command = [*pin, *dask, "worker", address, "--nthreads", 1, *private]
            stack.enter_context(started(command, **environment))
        yield address


def write_blobs(folder, count, width=300):
    """Make a folder of photos that all differ."""
    folder.mkdir()
    for index in range(count):
        (folder / f"{index:03}.jpg").write_bytes(encode(blob(width + 4 * index, 200), "JPEG"))
    return folder


def rows_so_far(out):
    table = out / "measurements.csv"
    return table.read_bytes().count(b"\n") - 1 if table.exists() else 0


def results_in(out):
    """Give all that a run leaves which does not depend on when or where it ran."""
    files = [out / "measurements.csv", *out.glob("masks/**/*")]
    return {path.relative_to(out): path.read_bytes() for path in files if path.is_file()}
