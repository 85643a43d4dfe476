"""Decoding in child processes, so that a file that crashes or hangs a decoder costs only itself.

The children are plain subprocesses, not multiprocessing's: a caller's script needs no main guard,
and a child ends with its input, even if its parent is killed.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import warnings
from typing import IO, cast

from PIL import Image

from phenolens.contract import Upload
from phenolens.errors import InputError, PhotoError
from phenolens_services.io.photos.photo import Photo, ReadOptions
from phenolens_services.io.photos.reading import read_photo

_PIPE_BYTES = 2**18
# glibc would return each large buffer to the system, and pay for its pages again at the next photo.
_REUSE_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**28)}


class DecoderPool:
    """Up to `size` decoding processes, started when needed. Safe to share between threads."""

    def __init__(self, size: int, *, timeout_s: float = 120) -> None:
        self._timeout_s = timeout_s
        self._slots = threading.Semaphore(size)
        self._idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()

    def read(self, upload: Upload, options: ReadOptions) -> Photo:
        """Work as `read_photo` does."""
        with self._slots:
            child = self._take_child()
            deadline = threading.Timer(self._timeout_s, child.kill)
            deadline.start()
            try:
                _send((upload, options), cast(IO[bytes], child.stdin))
                answer = pickle.load(cast(IO[bytes], child.stdout))
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                _end(child)
                raise PhotoError(
                    f"{upload.name}: the decoder crashed or hung on this file. "
                    "Copy or export it again."
                ) from error
            finally:
                deadline.cancel()
            self._idle.put(child)
        if isinstance(answer, InputError):
            raise answer
        return answer

    def close(self) -> None:
        """End the idle processes."""
        while not self._idle.empty():
            _end(self._idle.get())

    def _take_child(self) -> subprocess.Popen[bytes]:
        with contextlib.suppress(queue.Empty):
            while (child := self._idle.get_nowait()).poll() is not None:
                _end(child)
            return child
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=_PIPE_BYTES,
            env=os.environ | _REUSE_MEMORY,
        )


def _send(message: object, stream: IO[bytes]) -> None:
    pickle.dump(message, stream, protocol=pickle.HIGHEST_PROTOCOL)
    stream.flush()


def _end(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), child:
        child.kill()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    warnings.simplefilter("ignore")
    Image.MAX_IMAGE_PIXELS = None  # `ReadOptions` has our limit, which is higher
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a C library may print
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            try:
                _send(read_photo(*pickle.load(sys.stdin.buffer)), answers)
            except InputError as error:
                _send(error, answers)


if __name__ == "__main__":
    _serve()
