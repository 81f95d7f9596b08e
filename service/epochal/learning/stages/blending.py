"""One model from the settings of a portfolio, and its estimates for rows that it did not learn."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.engine import Network
from epochal.learning.evaluation.evaluate import Evaluation, evaluate
from epochal.learning.preparation.problem import Problem
from epochal.learning.preparation.thresholds import with_threshold
from epochal.learning.preparation.weighing import blended, weigh
from epochal.model.blend import Blend, Share
from epochal.model.trained import Model

_SLICES = 5


class Blending:
    """`networks` are by their setting's place in the portfolio."""

    def __init__(self, problem: Problem, networks: Mapping[int, Network]) -> None:
        self._problem, self._targets = problem, problem.held_targets
        self._outputs = np.stack([problem.held_outputs(each) for each in networks.values()])
        weights = weigh(self._outputs, self._targets, problem.calibrated)
        self.weights: dict[int, float] = dict(zip(networks, weights.tolist(), strict=True))
        shares = [Share(networks[at], weight, at) for at, weight in self.weights.items() if weight]
        self.model: Model = problem.served(Blend((*shares,)), blended(self._outputs, weights))
        if problem.spec.goal and problem.held.size and not self.is_plain:
            own = self.model.decoding
            decoding = with_threshold(problem.spec, own, self._cross_fitted, self._targets)
            self.model = replace(self.model, decoding=decoding)

    @property
    def is_plain(self) -> bool:
        """One setting, judged by validation rows."""
        return bool(self._problem.validation) and len(self._outputs) == 1

    @cached_property
    def validation(self) -> Evaluation | None:
        """The model on its out-of-fold rows, or else on its validation rows.

        Whatever is fitted after the networks, such as a threshold, starts from these estimates.
        """
        problem, rows = self._problem, self._problem.held
        if not rows.size:
            return None
        estimates = None if self.is_plain else self._cross_fitted
        return evaluate(self.model, rows, problem.parts.train, estimates)

    @cached_property
    def _cross_fitted(self) -> NDArray[Any]:
        """Each row's estimate, by weights and a calibration that were fitted without it."""
        problem, rows = self._problem, self._problem.held
        groups = rows.rows if rows.clusters is None else rows.clusters[rows.rows]
        slices = groups % _SLICES if problem.validation else rows.own_folds
        estimates = np.empty_like(problem.decoding.decode(self._outputs[0]))
        for own in (slices == each for each in np.unique(slices)):
            others, targets = self._outputs[:, ~own], self._targets[~own]
            weights = weigh(others, targets, problem.calibrated)
            decoding = problem.calibrated(blended(others, weights), targets)
            estimates[own] = decoding.decode(blended(self._outputs[:, own], weights))
        if problem.trend:
            return problem.trend.apply(estimates, rows.read(problem.encoding))
        return estimates
