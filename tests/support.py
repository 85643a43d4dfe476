"""Helpers that tests and benchmarks share."""

import csv
import io
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import httpx
import numpy as np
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
def serving(*arguments, **environment):
    """Start the real server on loopback, and yield its URL."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [*COMMAND, "serve", "--port", str(port), *map(str, arguments)]
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(1500):
                assert server.poll() is None, "the server stopped"
                try:
                    if httpx.get(f"{url}/readyz").is_success:
                        break
                except httpx.TransportError:
                    pass
                time.sleep(0.2)
            yield url
        finally:
            server.terminate()
