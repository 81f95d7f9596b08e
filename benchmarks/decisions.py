"""How often intervals and sets hold the truth, and whether a recall is met, on unseen rows.

python -m benchmarks.decisions [TABLE ...]
"""

import argparse
from typing import NamedTuple

import numpy as np

from benchmarks.service import print_table
from benchmarks.table_sets import PUBLIC, SUITE, Case, splits, upload
from epochal.learning.planning.resolve import resolve
from epochal.learning.preparation.problem import prepare
from epochal.learning.stages.programme import Programme
from epochal.model.decoding import spell
from epochal.specs.job import JobSpec

COVERAGE, RECALL = 0.9, 0.8


class Outcome(NamedTuple):
    """Of each test row."""

    covered: np.ndarray
    extent: np.ndarray
    """A set's size, or an interval's width in standard deviations of the target."""
    found: np.ndarray
    """For the positive rows of two classes: whether they were answered as such."""
    held_positives: int = 0
    """How many rows the threshold was chosen on."""


def outcome(case: Case) -> Outcome:
    """The default job. It never gets the test rows, which are predicted as any new ones are."""
    table, actual = upload(case.train), case.test[case.target].to_list()
    fields = {"dataset": "train", "target": case.target, "task": case.task, "test": 0}
    if case.task == "classification" and case.train[case.target].n_unique() == 2:
        fields["threshold"] = {"recall": RECALL}
    problem = prepare(resolve(JobSpec(**fields), table.outline).spec, lambda _: table)
    model = Programme(problem).complete().scored
    answer = model.predict(case.test.drop(case.target), coverage=COVERAGE)
    if case.task == "regression":
        lower, upper = np.array([answer.lower, answer.upper])
        widths = (upper - lower) / case.train[case.target].std()
        return Outcome((lower <= actual) & (actual <= upper), widths, np.empty(0))
    places = model.decoding.indices([*map(spell, actual)])
    truths = [model.classes[place] if place >= 0 else None for place in places]
    covered = np.array([truth in labels for truth, labels in zip(truths, answer.sets, strict=True)])
    sizes = np.array([*map(len, answer.sets)])
    if model.threshold is None:
        return Outcome(covered, sizes, np.empty(0))
    positive = model.decoding.positive
    found = np.array(answer.predictions)[places == positive] == model.positive_class
    return Outcome(covered, sizes, found, int(np.sum(problem.held_targets == positive)))


def measure(names: list[str]) -> None:
    coverages, recalls = [], []

    def rows():
        for name in names:
            *each, held = zip(*map(outcome, splits(name)), strict=True)
            covered, extent, found = map(np.concatenate, each)
            coverages.append(covered.mean())
            recall = ["", ""]
            if len(found):
                recalls.append(found.mean())
                # The rows that chose the threshold are a sample too.
                error = np.sqrt(RECALL * (1 - RECALL) * (1 / len(found) + 1 / np.mean(held)))
                recall = [f"{found.mean():.3f}", f"{1.96 * error:.3f}"]
            yield [
                name,
                f"{len(covered):,}",
                f"{covered.mean():.1%}",
                f"{extent.mean():.2f}",
                *recall,
            ]
        recall = f"{np.mean(recalls):.3f}" if recalls else ""
        yield ["Mean", "", f"{np.mean(coverages):.1%}", "", recall, ""]

    columns = ["Table", "Test rows", "Covered", "Set size, or width", "Recall", "Its 95% error"]
    print_table(columns, rows())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"the suite, or any of {[*SUITE, *PUBLIC]}")
    options = parser.parse_args()
    if unknown := set(options.tables) - {*SUITE, *PUBLIC}:
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    measure(options.tables or [*SUITE])


if __name__ == "__main__":
    main()
