"""Runs one after another, which can stop anywhere, be saved, and go on to the very same result."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from epochal.errors import Diverged, Invalid
from epochal.learning.preparation.problem import Problem
from epochal.learning.training.checkpoint import pack, unpack
from epochal.learning.training.run import EpochResult, Run


class Result(msgspec.Struct, frozen=True):
    """A run's best network."""

    content: bytes
    """The file that would be served."""
    epoch: int
    val_loss: float | None
    val_score: float | None


Results = Mapping[str, Result]


class Stage(NamedTuple):
    name: str
    work: float
    """About how long it takes, beside the others."""
    pose: Callable[[Results], Problem]
    """Its problem, given the results of the stages before it. Called when its turn comes."""
    is_wanted: Callable[[Results], bool] = lambda _: True
    """Otherwise it is skipped."""
    is_setting: bool = False
    """Whether it trains a part of the model that is scored. These stages come first."""


class _Past(msgspec.Struct):
    """What the stages that are over have left."""

    stages: int = 0
    epochs: int = 0
    seconds: float = 0.0
    results: dict[str, Result] = {}
    failures: dict[str, str] = {}


class Course:
    """The first stage gives the job its epochs, and one setting must succeed.

    Any other stage may be given up. `join` makes the scored model from the settings' results.
    """

    def __init__(
        self,
        stages: Sequence[Stage],
        join: Callable[[Results], Result | None],
        checkpoint: bytes | None = None,
    ) -> None:
        self._stages, self._join, self._past = stages, join, _Past()
        self._current: tuple[Problem, Run] | None = None
        stored = unpack(checkpoint) if checkpoint else {}
        if stored:
            self._past = msgspec.msgpack.decode(stored["past"].data, type=_Past)
        if "run" in stored or not stored:
            self._begin(stored["run"].tobytes() if stored else None)

    @property
    def finished(self) -> bool:
        return self._past.stages >= len(self._stages)

    @property
    def first_run(self) -> Run | None:
        """Until it is over."""
        return self._current[1] if self._current and not self._past.stages else None

    @property
    def epoch(self) -> int:
        return self.first_run.epoch if self.first_run else self._past.epochs

    @property
    def seconds(self) -> float:
        return self._past.seconds + (self._current[1].seconds if self._current else 0)

    @property
    def progress(self) -> float:
        works, over = [stage.work for stage in self._stages], self._past.stages
        begun = works[over] * self._current[1].progress if self._current else 0
        return (sum(works[:over]) + begun) / sum(works)

    @property
    def best(self) -> Result | None:
        """So far: of the settings that are over, or else of the one in training."""
        return self._join(self.results) or (self._result() if self._current else None)

    @property
    def results(self) -> Results:
        return self._past.results

    @property
    def failures(self) -> Mapping[str, str]:
        """Why each stage that was given up has no result."""
        return self._past.failures

    def checkpoint(self) -> bytes:
        parts = {"past": msgspec.msgpack.encode(self._past)}
        if self._current:
            parts["run"] = self._current[1].checkpoint()
        return pack({name: np.frombuffer(part, np.uint8) for name, part in parts.items()})

    def advance(self, seconds: float, until: float = np.inf) -> list[EpochResult]:
        """As `Run.advance`. `until`, and the epochs that are returned, are the first stage's."""
        first, epochs = self.first_run, []
        try:
            run = self._current[1] if self._current else self._begin(None)
            if run:
                epochs = run.advance(seconds, until if first else np.inf)
            if not run or run.finished:
                self._end()
        except (Diverged, Invalid) as error:
            later = self._stages[self._past.stages + 1 :]
            if not (self.results or any(stage.is_setting for stage in later)):
                raise
            self._end(str(error))
        return epochs if first else []

    def stop(self, reason: str) -> None:
        """End now. With no result yet, a run keeps its best; else half of one would mislead."""
        while not self.results:
            if run := self._current[1] if self._current else self._begin(None):
                run.stop()
            self._end()
        while not self.finished:
            is_due = self._current or self._stages[self._past.stages].is_wanted(self.results)
            self._end(reason if is_due else None)

    def _begin(self, checkpoint: bytes | None) -> Run | None:
        stage = self._stages[self._past.stages]
        if not stage.is_wanted(self.results):
            return None
        problem = stage.pose(self.results)
        self._current = problem, problem.start(checkpoint)
        return self._current[1]

    def _result(self) -> Result | None:
        assert self._current
        problem, run = self._current
        if (best := run.best) is None:
            return None
        content = problem.model(best.network).to_bytes()
        return Result(content, best.epoch, best.val_loss, best.val_score)

    def _end(self, failure: str | None = None) -> None:
        past, name = self._past, self._stages[self._past.stages].name
        if failure:
            past.failures[name] = failure
        elif self._current and (result := self._result()):
            past.results[name] = result
        past.epochs, past.seconds = self.epoch, self.seconds
        past.stages, self._current = past.stages + 1, None
