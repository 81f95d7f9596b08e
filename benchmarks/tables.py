"""Accuracy on tables, beside scikit-learn's scaled MLP and its boosted trees.

python -m benchmarks.tables [--accurate] [--seeds N]
"""

import argparse
import time
import warnings
from statistics import mean

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.service import print_table
from benchmarks.table_sets import Case, public_tables, shipped_tables, upload, with_fifty_rows
from epochal.learning.planning.resolve import resolve
from epochal.learning.preparation.problem import prepare
from epochal.learning.stages.programme import Programme
from epochal.learning.warm import warm_up
from epochal.specs.job import JobSpec

NAMES = {"auc": "AUC", "accuracy": "accuracy", "log_loss": "log loss", "rmse": "RMSE"}


def epochal(case: Case, seed: int, preset: str | None = None) -> tuple[float, float]:
    """The test figure, and the CPU seconds from the spec to the report."""
    tables = {"train": upload(case.train), "test": upload(case.test)}
    started = time.process_time()
    request = JobSpec(
        dataset="train",
        test_dataset="test",
        target=case.target,
        task=case.task,
        preset=preset,
        seed=seed,
    )
    problem = prepare(resolve(request, tables["train"].outline).spec, tables.get)
    figures = Programme(problem, probing=False).complete().metrics["test"]
    return figures[case.figure], time.process_time() - started


def scaled_mlp(case: Case, seed: int) -> float:
    # Early stopping helps it on the larger tables, and ends it far too soon on the small ones.
    large = len(case.train) > 2000
    options = {"random_state": seed, "early_stopping": large}
    network = MLPClassifier(**options)
    if case.task == "regression":
        network = TransformedTargetRegressor(MLPRegressor(**options), transformer=StandardScaler())
    return fit_and_score(StandardScaler(), network, case)


def boosted_trees(case: Case, seed: int) -> float:
    regression = case.task == "regression"
    kind = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
    return fit_and_score("passthrough", kind(random_state=seed), case)


def fit_and_score(scaler, learner, case: Case) -> float:
    x = pd.DataFrame(case.train.vstack(case.test).to_dict(as_series=False))
    y = x.pop(case.target).to_numpy()
    # On these tables the trees do better with one-hot columns than with their own categories.
    encoder = make_column_transformer(
        (scaler, list(x.select_dtypes("number"))),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    estimator = make_pipeline(encoder, learner)
    cut = len(case.train)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit(x[:cut], y[:cut])
    x, y = x[cut:], y[cut:]
    if case.figure == "rmse":
        return metrics.root_mean_squared_error(y, estimator.predict(x))
    if case.figure == "accuracy":
        return metrics.accuracy_score(y, estimator.predict(x))
    probabilities = estimator.predict_proba(x)
    if case.figure == "auc":
        return metrics.roc_auc_score(y, probabilities[:, 1])
    return metrics.log_loss(y, probabilities, labels=np.unique(case.train[case.target]))


def compare(case: Case, seeds: range, accurate: bool) -> list[str]:
    cells = [case.name, f"{len(case.train):,}", NAMES[case.figure]]
    for peer in (scaled_mlp, boosted_trees):
        cells.append(f"{mean(peer(case, seed) for seed in seeds):#.4g}")
    results = [np.mean([epochal(case, seed) for seed in seeds], axis=0)]
    if accurate:
        results.append(epochal(case, 0, "accurate"))
    for figure, seconds in results:
        cells += [f"{figure:#.4g}", f"{seconds:.1f}"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accurate", action="store_true", help="add the accurate preset")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    seeds = range(options.seeds)
    warm_up()
    shipped = list(shipped_tables())
    small = [with_fifty_rows(case) for case in shipped if case.name not in ("digits", "hastie")]
    header = ["Table", "Non-test rows", "Figure", "Scaled MLP", "Boosted trees", "Epochal", "CPU s"]
    header += ["`accurate`", "CPU s"] * options.accurate
    for cases in (public_tables(), [*shipped, *small]):
        print_table(header, [compare(case, seeds, options.accurate) for case in cases])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
