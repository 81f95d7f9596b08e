"""The default image jobs' mean confidence beside their accuracy, on the test rows.

python -m benchmarks.calibration [--seeds N]
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.service import print_table
from epochal.data.builtin import load_builtin
from epochal.data.dataset import Dataset
from epochal.learning.evaluation.evaluate import evaluate
from epochal.learning.planning.resolve import resolve
from epochal.learning.preparation.problem import prepare
from epochal.specs.job import JobSpec


def confidence_and_accuracy(name: str, dataset: Dataset, seed: int) -> tuple[float, float]:
    spec = resolve(JobSpec(dataset=name, seed=seed), dataset.outline).spec
    problem = prepare(spec, lambda _: dataset)
    run = problem.start()
    while not run.finished:
        run.advance(60)
    found = evaluate(problem.model(run.best.network), problem.parts.test)
    return found.estimates.max(axis=1).mean(), found.score("accuracy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds, rows = range(parser.parse_args().seeds), []
    for name in ("mnist", "fashion-mnist"):
        with TemporaryDirectory() as folder:
            dataset = load_builtin(name, Path(os.environ["EPOCHAL_DATA_DIR"]), Path(folder))
        sure, right = 100 * np.array([confidence_and_accuracy(name, dataset, s) for s in seeds]).T
        gaps = ", ".join(f"{gap:+.2f}" for gap in sure - right)
        rows.append([name, f"{sure.mean():.2f}%", f"{right.mean():.2f}%", gaps])
    print_table(["Data", "Confidence", "Accuracy", "Gap by seed, in points"], rows)


if __name__ == "__main__":
    main()
