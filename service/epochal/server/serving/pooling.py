"""Tiny requests that come in the same round of the event loop are predicted as one batch.

Nearly all of one row's cost is overhead. A row's answer is the same alone or in a batch.
"""

import asyncio
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Inputs
from epochal.model.decoding import Prediction
from epochal.model.trained import Model

_Kind = tuple[Model, float | None]


class Pool:
    def __init__(self) -> None:
        self._waiting: dict[_Kind, list[tuple[NDArray[Any], asyncio.Future[Prediction]]]] = {}

    def predict(
        self, model: Model, inputs: Inputs, coverage: float | None
    ) -> asyncio.Future[Prediction]:
        loop, kind = asyncio.get_running_loop(), (model, coverage)
        if kind not in self._waiting:
            self._waiting[kind] = []
            loop.call_soon(self._predict_all, kind)
        self._waiting[kind].append((inputs.values, future := loop.create_future()))
        return future

    def _predict_all(self, kind: _Kind) -> None:
        model, coverage = kind
        if not (waiting := [each for each in self._waiting.pop(kind) if not each[1].cancelled()]):
            return
        try:
            batch = np.concatenate([values for values, _ in waiting])
            prediction = model.answer(Inputs(batch, []), coverage=coverage)
        except Exception as error:
            for _, future in waiting:
                future.set_exception(error)
            return
        start = 0
        for values, future in waiting:
            future.set_result(prediction.of_rows(slice(start, start := start + len(values))))
