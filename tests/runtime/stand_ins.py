"""Strict stand-ins for CUDA and TensorRT, which compute with onnxruntime.

Work is queued until the stream is synchronised, addresses and sizes are checked, and failures are
reported as the real libraries report them, so a runner that is out of order gets wrong numbers.
"""

import ctypes
import enum
from types import SimpleNamespace

import numpy as np
import onnxruntime

Error = enum.IntEnum("Error", {"cudaSuccess": 0, "cudaErrorMemoryAllocation": 2})
STREAM = 7


class Cuda:
    cudaMemcpyKind = SimpleNamespace(cudaMemcpyDefault=4)

    def __init__(self):
        self.pinned, self.device, self.queue = {}, {}, []
        self.allocations = 0
        self.full = False

    def cudaGetDeviceProperties(self, _index):
        return Error(0), SimpleNamespace(name=b"Stand-in", major=8, minor=6)

    def cudaStreamCreate(self):
        return Error(0), STREAM

    def cudaStreamDestroy(self, _stream):
        return (Error(0),)

    def cudaMallocHost(self, size):
        return self._allocate(self.pinned, size)

    def cudaMalloc(self, size):
        return (Error(2), 0) if self.full else self._allocate(self.device, size)

    def cudaFreeHost(self, address):
        del self.pinned[address]

    def cudaFree(self, address):
        del self.device[address]

    def cudaMemcpyAsync(self, target, source, size, kind, stream):
        on_device, on_host = (target, source) if target in self.device else (source, target)
        assert size <= min(self.device[on_device].size, self.pinned[on_host].size)
        assert (kind, stream) == (4, STREAM)
        self.queue.append(lambda: ctypes.memmove(target, source, size))
        return (Error(0),)

    def cudaStreamSynchronize(self, _stream):
        while self.queue:
            self.queue.pop(0)()
        return (Error(0),)

    def _allocate(self, pool, size):
        memory = np.full(size, 0xFF, np.uint8)
        pool[memory.ctypes.data] = memory
        self.allocations += 1
        return Error(0), memory.ctypes.data


class Engine:
    """An engine and its one context, for a graph of one input and outputs with a batch axis."""

    def __init__(self, plan, cuda, bias):
        self._session = onnxruntime.InferenceSession(plan)
        self._cuda, self._bias = cuda, bias
        (self._input,), self._outputs = self._session.get_inputs(), self._session.get_outputs()
        self._tensors = {tensor.name: tensor for tensor in (self._input, *self._outputs)}
        self._batch, self._addresses = -1, {}
        self.num_io_tensors = len(self._tensors)

    def create_execution_context(self):
        return self

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_dtype(self, name):
        return self._tensors[name].type

    def get_tensor_mode(self, name):
        return "in" if name == self._input.name else "out"

    def set_input_shape(self, name, shape):
        fits = 1 <= shape[0] <= 8 and list(shape[1:]) == self._tensors[name].shape[1:]
        self._batch = shape[0] if fits else -1
        return fits

    def get_tensor_shape(self, name):
        return (self._batch, *self._tensors[name].shape[1:])

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return address in self._cuda.device

    def execute_async_v3(self, stream_handle):
        if self._batch < 0 or set(self._addresses) != set(self._tensors) or stream_handle != STREAM:
            return False
        views = {name: self._view(name) for name in self._tensors}

        def compute():
            results = self._session.run(None, {self._input.name: views[self._input.name]})
            for tensor, result in zip(self._outputs, results, strict=True):
                views[tensor.name][...] = result + self._bias

        self._cuda.queue.append(compute)
        return True

    def _view(self, name):
        memory = self._cuda.device[self._addresses[name]]
        return np.ndarray(self.get_tensor_shape(name), nptype(self.get_tensor_dtype(name)), memory)


def nptype(name):
    return {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}[name]


class TensorRT:
    """The module. A plan is the graph itself; `bias` makes every output wrong by that much."""

    __name__, __version__ = "tensorrt", "11.4"
    TensorIOMode = SimpleNamespace(OUTPUT="out")
    Logger = type("Logger", (), {"WARNING": 2, "__init__": lambda _self, _level: None})
    nptype = staticmethod(nptype)

    def __init__(self, cuda):
        self.cuda, self.bias = cuda, 0

    def Runtime(self, _logger):
        return SimpleNamespace(
            deserialize_cuda_engine=lambda plan: Engine(plan, self.cuda, self.bias)
        )
