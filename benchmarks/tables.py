"""Error and CPU time on tables, beside CatBoost's default and LightGBM, all on one core.

python -m benchmarks.tables [--accurate] [--without-lightgbm] [TABLE ...]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

import catboost
import lightgbm
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.service import print_table
from benchmarks.table_sets import PUBLIC, SUITE, Case, splits, upload
from epochal.learning.planning.resolve import resolve
from epochal.learning.preparation.problem import prepare
from epochal.learning.stages.programme import Programme
from epochal.learning.warm import warm_up
from epochal.specs.job import JobSpec

LEAST_CHANCE = 1e-7

Learner = Callable[[Case], np.ndarray]
"""Gives the test rows' values, or their probabilities for each of the training rows' `classes`."""


def classes(case: Case) -> list:
    return case.train[case.target].unique().sort().to_list()


def epochal(case: Case, preset: str | None = None) -> np.ndarray:
    """The whole job, from the upload to the report."""
    tables = {"train": upload(case.train), "test": upload(case.test)}
    request = JobSpec(
        dataset="train", test_dataset="test", target=case.target, task=case.task, preset=preset
    )
    problem = prepare(resolve(request, tables["train"].outline).spec, tables.get)
    answer = Programme(problem).complete().scored.predict(case.test.drop(case.target))
    if case.task == "regression":
        return np.array(answer.predictions)
    firsts = case.train[case.target].to_list()
    rows = [firsts.index(label) for label in classes(case)]
    return answer.probabilities[:, problem.parts.train.all_targets[rows]]


def for_trees(case: Case) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The training rows, their targets, and the test rows. Text columns are categories."""
    x = pd.DataFrame(case.train.vstack(case.test).drop(case.target).to_dict(as_series=False))
    x.columns = [f"x{place}" for place in range(x.shape[1])]  # LightGBM refuses some punctuation.
    for name in x.select_dtypes(exclude=["number", "bool"]):
        x[name] = x[name].fillna("").astype(str).astype("category")
    y = case.train[case.target].to_numpy()
    if case.task == "classification":
        y = np.searchsorted(np.array(classes(case), y.dtype), y)
    return x[: len(y)], y, x[len(y) :]


def default_catboost(case: Case) -> np.ndarray:
    x, y, unseen = for_trees(case)
    options = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    options["cat_features"] = list(x.select_dtypes("category"))
    if case.task == "regression":
        return catboost.CatBoostRegressor(**options).fit(x, y).predict(unseen, thread_count=1)
    return catboost.CatBoostClassifier(**options).fit(x, y).predict_proba(unseen, thread_count=1)


def bagged_lightgbm(case: Case) -> np.ndarray:
    """The mean of five folds' models, stopped together when their held rows stop gaining."""
    x, y, unseen = for_trees(case)
    options = {"learning_rate": 0.05, "num_threads": 1, "verbose": -1}
    if labelled := case.task == "classification":
        count = len(classes(case))
        options |= {"objective": "multiclass", "num_class": count}
        options |= {"objective": "binary", "num_class": 1} if count == 2 else {}
    boosters = lightgbm.cv(
        options,
        lightgbm.Dataset(x, y),
        num_boost_round=2_000,
        stratified=labelled,
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
        return_cvbooster=True,
    )["cvbooster"]
    mean = np.mean(boosters.predict(unseen, num_threads=1), axis=0)
    return np.column_stack([1 - mean, mean]) if labelled and mean.ndim == 1 else mean


def measure(learner: Learner, case: Case) -> tuple[float, float]:
    """The RMSE or log loss, and CPU seconds."""
    started = time.process_time()
    estimates = learner(case)
    seconds = time.process_time() - started
    actual = case.test[case.target].to_numpy()
    if case.task == "regression":
        return np.sqrt(np.mean((estimates - actual) ** 2)), seconds
    chances = np.sum(estimates, axis=1, where=actual[:, None] == np.array(classes(case)))
    return -np.log(np.maximum(chances, LEAST_CHANCE)).mean(), seconds


def compare(names: list[str], learners: dict[str, Learner]) -> None:
    """Errors are ratios to the first learner's. A table's figures are means over its splits."""
    ratios, times = [], []

    def cells(errors, seconds):
        return [cell for e, s in zip(errors, seconds, strict=True) for cell in (e, f"{s:.1f}")]

    def rows():
        for name in names:
            cases = splits(name)
            found = [[measure(learner, case) for learner in learners.values()] for case in cases]
            errors, seconds = np.mean(found, axis=0).T
            ratios.append(errors / errors[0])
            times.append(seconds)
            shown = [f"{errors[0]:.4g}", *(f"{ratio:.3f}" for ratio in ratios[-1][1:])]
            yield [name, f"{len(cases[0].train):,}", *cells(shown, seconds)]
        means = [f"{geometric_mean(column):.3f}" for column in np.transpose(ratios)]
        yield ["Geometric mean, total time", "", *cells(means, np.sum(times, axis=0))]
        yield ["Worst", "", *(cell for e in np.max(ratios, axis=0) for cell in (f"{e:.3f}", ""))]

    columns = [cell for name in learners for cell in (name, "CPU s")]
    print_table(["Table", "Non-test rows", *columns], rows())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"the suite, or any of {[*SUITE, *PUBLIC]}")
    parser.add_argument("--accurate", action="store_true", help="add the accurate preset")
    parser.add_argument("--without-lightgbm", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.tables) - {*SUITE, *PUBLIC}:
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    learners: dict[str, Learner] = {"CatBoost": default_catboost}
    if not options.without_lightgbm:
        learners["LightGBM"] = bagged_lightgbm
    learners["Epochal"] = epochal
    if options.accurate:
        learners["`accurate`"] = partial(epochal, preset="accurate")
    warm_up()
    compare(options.tables or [*SUITE], learners)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
