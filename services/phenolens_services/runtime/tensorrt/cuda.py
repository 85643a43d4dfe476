"""The few CUDA calls that running an engine needs."""

import ctypes
import weakref
from typing import Any

import numpy as np

from phenolens.errors import ModelError


class Gpu:
    """The first visible GPU, with one stream. `runtime` is `cuda.bindings.runtime`."""

    def __init__(self, runtime: Any) -> None:
        self._runtime = runtime
        properties = self.call("cudaGetDeviceProperties", 0)
        self.name = f"{properties.name.decode()}, compute {properties.major}.{properties.minor}"
        self.stream = self.call("cudaStreamCreate")
        weakref.finalize(self, runtime.cudaStreamDestroy, self.stream)

    def call(self, function: str, *arguments: Any) -> Any:
        """Call CUDA, which returns its errors, and raise them."""
        error, *values = getattr(self._runtime, function)(*arguments)
        if error:
            raise ModelError(f"{function} failed with {error.name}. Check the GPU and its driver.")
        return values[0] if values else None

    def allocate(self, size: int) -> "Buffer":
        """Allocate bytes on the device, with pinned bytes on the host to pass through."""
        buffer = Buffer(self.call("cudaMallocHost", size), size)
        weakref.finalize(buffer, self._runtime.cudaFreeHost, buffer.host_address)
        buffer.device_address = self.call("cudaMalloc", size)
        weakref.finalize(buffer, self._runtime.cudaFree, buffer.device_address)
        return buffer

    def upload(self, buffer: "Buffer", size: int) -> None:
        self._copy(buffer.device_address, buffer.host_address, size)

    def download(self, buffer: "Buffer", size: int) -> None:
        self._copy(buffer.host_address, buffer.device_address, size)

    def wait(self) -> None:
        self.call("cudaStreamSynchronize", self.stream)

    def _copy(self, target: int, source: int, size: int) -> None:
        by_address = self._runtime.cudaMemcpyKind.cudaMemcpyDefault
        self.call("cudaMemcpyAsync", target, source, size, by_address, self.stream)


class Buffer:
    """Device memory and its pinned twin, freed with this object."""

    def __init__(self, host_address: int, size: int) -> None:
        self.host_address = host_address
        self.device_address = 0
        self.host = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(host_address))
