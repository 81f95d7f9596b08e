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

from benchmarks.table_sets import Case, public_tables, shipped_tables, upload, with_fifty_rows
from epochal.specs.job import JobSpec
from epochal.training.problem import prepare
from epochal.training.report import report
from epochal.training.resolve import resolve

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
    problem = prepare(resolve(request, tables["train"].info, dataset_id="train"), tables.get)
    run = problem.start()
    while not run.finished:
        run.advance(60)
    figures = report(problem, problem.model(run.best.network)).test
    return figures[case.figure], time.process_time() - started


def scaled_mlp(case: Case, seed: int) -> float:
    inputs = case.train.drop(case.target).schema
    numbers = [name for name, kind in inputs.items() if kind.is_numeric()]
    encoder = make_column_transformer(
        (StandardScaler(), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    # Early stopping helps it on the larger tables, and ends it far too soon on the small ones.
    large = len(case.train) > 2000
    options = {"random_state": seed, "early_stopping": large}
    network = MLPClassifier(**options)
    if case.task == "regression":
        network = TransformedTargetRegressor(MLPRegressor(**options), transformer=StandardScaler())
    return fit_and_score(make_pipeline(encoder, network), case)


def boosted_trees(case: Case, seed: int) -> float:
    regression = case.task == "regression"
    kind = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
    return fit_and_score(kind(random_state=seed), case)


def fit_and_score(estimator, case: Case) -> float:
    rows = pd.DataFrame(case.train.vstack(case.test).to_dict(as_series=False))
    y = rows.pop(case.target).to_numpy()
    x = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accurate", action="store_true", help="add the accurate preset")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    seeds = range(options.seeds)
    shipped = list(shipped_tables())
    small = [with_fifty_rows(case) for case in shipped if case.name not in ("digits", "hastie")]
    heads = ["Table", "Training rows", "Figure", "Scaled MLP", "Boosted trees"]
    heads += ["Epochal", "CPU s", "`accurate`", "CPU s"][: 4 if options.accurate else 2]
    print("|", " | ".join(heads), "|\n|" + "---|" * len(heads))
    for case in [*public_tables(), *shipped, *small]:
        cells = [case.name, f"{len(case.train):,}", NAMES[case.figure]]
        cells += [
            f"{mean(peer(case, s) for s in seeds):#.4g}" for peer in (scaled_mlp, boosted_trees)
        ]
        runs = [[epochal(case, seed) for seed in seeds]]
        if options.accurate:
            runs.append([epochal(case, 0, "accurate")])
        for figure, seconds in np.array([np.mean(run, axis=0) for run in runs]):
            cells += [f"{figure:#.4g}", f"{seconds:.1f}"]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
