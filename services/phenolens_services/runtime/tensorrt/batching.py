"""Letting calls from several threads share the GPU's batches."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from phenolens_services.runtime.cpu import Run
from phenolens_services.runtime.store import Tensors


class _Call(NamedTuple):
    inputs: Tensors
    answer: Future[Tensors]

    @property
    def lone_shape(self) -> tuple[int, ...] | None:
        """The shape of its input, if that is one picture."""
        pictures = self.inputs.get("pictures", ())
        return np.shape(pictures) if len(pictures) == 1 else None


class Batcher:
    """A `Run` for any number of threads.

    Pictures that arrive while the GPU is busy go in together. A lone one never waits for company.
    """

    def __init__(self, run: Run, size: int) -> None:
        self._run, self._size = run, size
        self._waiting: deque[_Call] = deque()
        self._driver = ThreadPoolExecutor(1)

    def __call__(self, inputs: Tensors) -> Tensors:
        self._waiting.append(call := _Call(inputs, Future()))
        self._driver.submit(self._answer_some)
        return call.answer.result()

    def _answer_some(self) -> None:
        if not self._waiting:
            return  # they went with an earlier batch
        calls = list(self._take_batch())
        try:
            answers = self._answers_to([call.inputs for call in calls])
        except Exception as error:
            for call in calls:
                call.answer.set_exception(error)
        else:
            for call, answer in zip(calls, answers, strict=True):
                call.answer.set_result(answer)

    def _take_batch(self) -> Iterator[_Call]:
        yield (first := self._waiting.popleft())
        for _ in range(self._size - 1 if first.lone_shape else 0):
            if self._waiting and self._waiting[0].lone_shape == first.lone_shape:
                yield self._waiting.popleft()

    def _answers_to(self, batch: list[Tensors]) -> list[Tensors]:
        if len(batch) == 1:
            return [self._run(batch[0])]
        outputs = self._run({"pictures": np.concatenate([inputs["pictures"] for inputs in batch])})
        return [
            {name: array[index : index + 1] for name, array in outputs.items()}
            for index in range(len(batch))
        ]
