"""Tiny requests that come in the same round of the event loop are predicted as one batch.

Nearly all of one row's cost is overhead. A row's answer is the same alone or in a batch.
"""

import asyncio
from typing import NamedTuple

import numpy as np

from epochal.data.protocols import Inputs
from epochal.model.decoding import Prediction
from epochal.model.trained import Model
from epochal.server.serving.counters import count_rows
from epochal.server.serving.reply import Asked


class _Batch(NamedTuple):
    model: Model
    alias: str
    coverage: float | None


class Pool:
    def __init__(self) -> None:
        self._waiting: dict[_Batch, dict[asyncio.Future[Prediction], Inputs]] = {}

    def predict(self, model: Model, alias: str, asked: Asked) -> asyncio.Future[Prediction]:
        loop, batch = asyncio.get_running_loop(), _Batch(model, alias, asked.coverage)
        if (waiting := self._waiting.get(batch)) is None:
            waiting = self._waiting[batch] = {}
            loop.call_soon(self._predict_all, batch)
        waiting[future := loop.create_future()] = asked.inputs
        return future

    def _predict_all(self, batch: _Batch) -> None:
        waiting = self._waiting.pop(batch)
        try:
            count_rows(batch.alias, waiting.values())
            values = np.concatenate([inputs.values for inputs in waiting.values()])
            prediction = batch.model.answer(Inputs(values, []), coverage=batch.coverage)
        except Exception as error:
            for future in waiting:
                if not future.cancelled():
                    future.set_exception(error)
            return
        parts = prediction.split(len(inputs.values) for inputs in waiting.values())
        for future, part in zip(waiting, parts, strict=True):
            if not future.cancelled():
                future.set_result(part)
