"""Where every prediction request is answered, whichever way it came in."""

import threading
from contextlib import AbstractContextManager, nullcontext

from epochal.limits import Limits
from epochal.server.serving.infer import Infer
from epochal.server.serving.json_rows import LARGE_BODY_BYTES
from epochal.server.serving.model_cache import ModelCache
from epochal.server.serving.predict import Predict
from epochal.server.serving.reply import Reply

SMALL_BODY_BYTES = 8_000

Question = Predict | Infer


class Predictor:
    def __init__(self, models: ModelCache, limits: Limits) -> None:
        self._models, self._limits = models, limits
        self._small_body = threading.Lock()
        self._large_body = threading.Lock()

    def answer(self, question: Question) -> Reply:
        served = self._models.get(question.ref)
        with self._turn(question.body):
            return question.answer(served, self._limits)

    def _turn(self, body: bytes) -> AbstractContextManager[object]:
        """Large bodies take turns: parsed, each fills many times its size in memory.

        So does small JSON, for which passing the GIL between cores costs more than the work.
        """
        if len(body) < SMALL_BODY_BYTES and body.startswith(b"{"):
            return self._small_body
        return self._large_body if len(body) > LARGE_BODY_BYTES else nullcontext()
