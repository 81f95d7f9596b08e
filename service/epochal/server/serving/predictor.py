"""Where every prediction request is answered: at once if it is tiny, or else in its turn.

What a body unpacks to cannot be told from its size. So a request is first tried within a small
allowance of memory, and if that is too little, again within a larger one.
"""

import asyncio
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import lru_cache
from weakref import WeakValueDictionary

from epochal.errors import EpochalError, TooLarge
from epochal.limits import MB, Limits
from epochal.server.serving.bodies import is_packed, unpack
from epochal.server.serving.counters import count_rows
from epochal.server.serving.infer import Infer
from epochal.server.serving.memory import Memory
from epochal.server.serving.model_cache import ModelCache, Served
from epochal.server.serving.parts import predict_in_parts
from epochal.server.serving.pooling import Pool
from epochal.server.serving.predict import Predict
from epochal.server.serving.reply import Asked, Reply
from epochal.server.serving.spool import Spool

Question = Predict | Infer

INSTANT_BYTES = 16_000
INSTANT_WORK = 4_000_000
"""Multiplications that take up to about a millisecond, for which the event loop can be spared."""
WORK_OF_A_VALUE = 1_000
"""Reading an input or writing an output takes about as long as these."""
MODEST_BYTES = 2 * MB
MODEST_EXPLAINED_CELLS = 2_000
"""A request that explains more waits with the large ones, however small its body is."""
BYTES_OF_A_PIXEL = 2
GROWTH = 8
THREADS = 6
THREADS_FOR_A_MODEL = 2


class Predictor:
    def __init__(self, models: ModelCache, limits: Limits) -> None:
        self._models, self._limits = models, limits
        self.is_warm = False
        """Nothing is left to compile or import, which would hold up the event loop."""
        self._loading, self._modest, self._large = (ThreadPoolExecutor(THREADS) for _ in range(3))
        self._turns: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()
        self._pool = Pool()
        self._memory = Memory(limits.max_body_bytes)
        self._within = lru_cache(1000)(self._narrow_limits)

    async def answer(self, question: Question, body: bytes | Spool, encoding: str | None) -> Reply:
        packed = is_packed(encoding)
        if (served := self._models.cached(question.ref)) is None:
            served = await asyncio.wrap_future(self._loading.submit(self._models.get, question.ref))
        if (
            isinstance(body, bytes)
            and not packed
            and (asked := self._read_now(question, served, body))
        ):
            return asked.reply(
                [await self._pool.predict(served.model, _alias(question, served), asked)]
            )
        most = self._limits.max_body_bytes
        allowance = min(most, max(MODEST_BYTES, len(body)))
        while True:
            lane = self._large if allowance > MODEST_BYTES else self._modest
            # A slow model's requests wait for each other, and leave threads for the other models.
            turn = self._turns.setdefault((served.id, lane), asyncio.Semaphore(THREADS_FOR_A_MODEL))
            async with turn:
                attempt = lane.submit(self._attempt, question, served, body, packed, allowance)
                outcome = await asyncio.wrap_future(attempt)
            if isinstance(outcome, Reply):
                return outcome
            if allowance == most or not isinstance(outcome, TooLarge):
                raise outcome
            allowance = min(most, GROWTH * allowance)

    def _read_now(self, question: Question, served: Served, body: bytes) -> Asked | None:
        """Passing a request to a thread and back takes longer than predicting a few rows."""
        model = served.model
        work = model.multiplications + WORK_OF_A_VALUE * (20 + model.decoding.width)
        if not self.is_warm or len(body) > INSTANT_BYTES or work > INSTANT_WORK:
            return None
        try:
            limits = self._within(MODEST_BYTES, INSTANT_WORK // work)
            return question.read(served, body, limits, hurried=True)
        except TooLarge:
            return None

    def _attempt(
        self, question: Question, served: Served, body: bytes | Spool, packed: bool, allowance: int
    ) -> Reply | EpochalError:
        limits = self._within(allowance, self._limits.max_request_rows)
        with self._memory.taken(allowance) if allowance > MODEST_BYTES else nullcontext():
            try:
                return _answer(
                    question,
                    served,
                    question.read(served, _whole(body, packed, limits), limits, hurried=False),
                )
            except EpochalError as error:
                # Its frames hold all that was parsed, which must not outlast the turn.
                error.__cause__ = error.__context__ = None
                return error.with_traceback(None)

    def _narrow_limits(self, allowance: int, rows: int) -> Limits:
        limits = self._limits
        changes = {"max_request_rows": min(rows, limits.max_request_rows)}
        if allowance < limits.max_body_bytes:
            pixels = min(limits.max_image_pixels, allowance // BYTES_OF_A_PIXEL)
            changes |= {"max_body_bytes": allowance, "max_image_pixels": pixels}
            if allowance <= MODEST_BYTES:
                cells = min(limits.max_explained_cells, MODEST_EXPLAINED_CELLS)
                changes["max_explained_cells"] = cells
        return limits.model_copy(update=changes)


def _alias(question: Question, served: Served) -> str:
    """For /metrics. Only one that exists gets here, and ids share a label, so series are few."""
    return "" if question.ref == served.id else question.ref


def _answer(question: Question, served: Served, asked: Asked) -> Reply:
    inputs, reply, coverage, explain = asked
    count_rows(_alias(question, served), [inputs])
    return reply(predict_in_parts(served.model, inputs, coverage=coverage, explain=explain))


def _whole(body: bytes | Spool, packed: bool, limits: Limits) -> bytes:
    file = io.BytesIO(body) if isinstance(body, bytes) else body.rewound()
    if not packed:
        return file.read()
    unpacked = io.BytesIO()
    unpacked.writelines(unpack(file, packed, limits, "max_body_bytes"))
    return unpacked.getvalue()
