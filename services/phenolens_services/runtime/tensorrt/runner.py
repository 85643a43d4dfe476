"""Running a TensorRT plan."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import ModelError
from phenolens_services.runtime.store import Tensors
from phenolens_services.runtime.tensorrt.cuda import Buffer, Gpu
from phenolens_services.runtime.tensorrt.plans import MAX_BATCH, logger_of


class Runner:
    """A `Run` on the GPU. Buffers are reused, and grow to the largest input that has been seen."""

    def __init__(self, trt: Any, gpu: Gpu, plan: bytes, batch: int = MAX_BATCH) -> None:
        self._gpu = gpu
        self._runtime = trt.Runtime(logger_of(trt))  # must outlive the engine
        self._engine = _checked(self._runtime.deserialize_cuda_engine(plan), "load the plan")
        self._context = _checked(self._engine.create_execution_context(), "allocate a context")
        names = list(map(self._engine.get_tensor_name, range(self._engine.num_io_tensors)))
        self._types = {
            name: np.dtype(trt.nptype(self._engine.get_tensor_dtype(name))) for name in names
        }
        self._outputs = [
            name for name in names if self._engine.get_tensor_mode(name) == trt.TensorIOMode.OUTPUT
        ]
        self._buffers: dict[str, Buffer] = {}
        batched = "pictures" in names and self._engine.get_tensor_shape("pictures")[0] < 0
        self.batch = batch if batched else 1

    def __call__(self, inputs: Tensors) -> Tensors:
        pictures = inputs.get("pictures")
        if pictures is None or len(pictures) <= self.batch:
            return self._run(inputs)
        batches = np.split(pictures, range(self.batch, len(pictures), self.batch))
        parts = [self._run({"pictures": batch}) for batch in batches]
        return {name: np.concatenate([part[name] for part in parts]) for name in self._outputs}

    def _run(self, inputs: Tensors) -> Tensors:
        for name, array in inputs.items():
            _checked(
                self._context.set_input_shape(name, array.shape),
                f"take {name} of shape {array.shape}",
            )
        for name, array in inputs.items():
            staged = self._bind(name, array.shape)
            staged[...] = array
            self._gpu.upload(self._buffers[name], staged.nbytes)
        outputs = {
            name: self._bind(name, tuple(self._context.get_tensor_shape(name)))
            for name in self._outputs
        }
        _checked(self._context.execute_async_v3(stream_handle=int(self._gpu.stream)), "run")
        for name, staged in outputs.items():
            self._gpu.download(self._buffers[name], staged.nbytes)
        self._gpu.wait()
        return {name: staged.copy() for name, staged in outputs.items()}

    def _bind(self, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
        """Give a tensor memory on the device, and give the pinned array that mirrors it."""
        size = math.prod(shape) * self._types[name].itemsize
        if name not in self._buffers or self._buffers[name].host.size < size:
            self._buffers[name] = self._gpu.allocate(size)
            _checked(
                self._context.set_tensor_address(name, self._buffers[name].device_address),
                f"bind {name}",
            )
        return self._buffers[name].host[:size].view(self._types[name]).reshape(shape)


def _checked(result: Any, action: str) -> Any:
    """TensorRT reports failure by None or False, and a line in its log."""
    if result is None or result is False:
        raise ModelError(f"TensorRT could not {action}. See its log, or set PHENOLENS_ENGINE=cpu.")
    return result
