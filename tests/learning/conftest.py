import io
from dataclasses import dataclass
from types import SimpleNamespace

import msgspec
import numpy as np
import pandas as pd
import pytest

from epochal.data.builtin import BUILTIN, load_builtin
from epochal.data.kinds import restore_dataset
from epochal.data.uploads import read_dataset
from epochal.learning.evaluation.evaluate import evaluate
from epochal.learning.evaluation.report import report
from epochal.learning.lineage import Ancestor, Learned
from epochal.learning.planning.resolve import Parent, resolve
from epochal.learning.preparation.gathering import check_rows
from epochal.learning.preparation.problem import Problem, prepare
from epochal.learning.stages.programme import Programme
from epochal.limits import Limits
from epochal.model.trained import Model
from epochal.specs.dataset import ReadOptions
from epochal.specs.job import JobSpec


@dataclass
class Trained:
    spec: JobSpec
    problem: Problem
    model: Model
    report: SimpleNamespace
    """Its fields as they are stored."""
    epochs: list
    best: object

    @property
    def stored(self):
        return Ancestor(self.model, Learned.from_bytes(self.problem.learned.to_bytes()))

    def validation_score(self, model):
        return evaluate(model, self.problem.parts.judges()[0]).score(self.spec.metric)

    def warned(self, *words):
        warnings = self.problem.warnings + self.report.warnings
        return any(all(word in warning for word in words) for warning in warnings)


class Lab:
    """Takes a file through everything that a job does, with no service around it."""

    def __init__(self, folder):
        self.folder = folder
        self.data_dir = folder
        self.datasets = {}

    def upload(self, content, **options):
        """`content` is a path, CSV text, or columns by name."""
        name = f"dataset-{len(self.datasets)}"
        if isinstance(content, dict | pd.DataFrame):
            content = pd.DataFrame(content).to_csv(index=False)
        if isinstance(content, str):
            content = content.encode()
        content = content if isinstance(content, bytes) else content.read_bytes()
        dataset = read_dataset(io.BytesIO(content), ReadOptions(**options), Limits())
        self.datasets[name] = restore_dataset(
            dataset.info, dataset.dump(), lambda: io.BytesIO(content)
        )
        return name

    def upload_arrays(self, **arrays):
        content = io.BytesIO()
        np.savez(content, **arrays)
        return self.upload(content.getvalue())

    def load(self, name):
        if name not in self.datasets:
            self.datasets[name] = load_builtin(name, self.data_dir, self.folder)
        return self.datasets[name]

    def plan(self, dataset, parent=None, **fields):
        if parent:
            fields["init_from"] = "parent"
        request = JobSpec.model_validate({"dataset": dataset, **fields})
        outline = BUILTIN.get(dataset) or self.load(dataset).outline
        plan = resolve(request, outline, parent and Parent(parent.spec, parent.model.inputs))
        if request.held_out or parent or request.named_classes:
            check_rows(plan.spec, outline, self.load, parent and parent.model)
        return plan

    def resolve(self, dataset, parent=None, **fields):
        return self.plan(dataset, parent, **fields).spec

    def prepare(self, dataset, parent=None, folds=0, **fields):
        """With one validation split, which is quick. `folds=None` leaves it to the defaults."""
        if folds is not None and not parent:
            fields["folds"] = folds
        return prepare(self.resolve(dataset, parent, **fields), self.load, parent and parent.stored)

    def train(self, dataset, parent=None, **fields):
        """The first setting alone."""
        problem = self.prepare(dataset, parent, **fields)
        run, epochs = problem.start(None), []
        while not run.finished:
            epochs += run.advance(60)
        model = problem.model(run.best.network)
        stored = SimpleNamespace(**msgspec.to_builtins(report(model, problem.parts)))
        return Trained(problem.spec, problem, model, stored, epochs, run.best)

    def conclude(self, dataset, parent=None, **fields):
        """Every stage of a job."""
        return Programme(self.prepare(dataset, parent, **fields)).complete()

    def train_briefly(self, dataset, **fields):
        brief = {"model": {"hidden": [32], "ensemble": 1}, "training": {"epochs": 10}}
        return self.train(dataset, **brief | fields)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"))


@pytest.fixture(scope="session")
def customers():
    """600 rows with every kind of column. `churn` and `spend` depend on age and region."""
    random = np.random.default_rng(0)
    rows = 600
    age = random.integers(18, 80, rows).astype(float)
    region = random.choice(["EU", "NA", "APAC"], rows)
    signal = (age - 50) / 10 + 2 * (region == "NA")
    age[random.random(rows) < 0.05] = np.nan
    words = ["late", "order", "was", "very", "happy", "with", "the", "refund", "call", "again"]
    return pd.DataFrame(
        {
            "customer_id": random.permutation(10 * rows)[:rows],
            "age": age,
            "region": region,
            "income": random.normal(5e4, 1e4, rows).round(2),
            "joined": np.datetime64("2019-01-01") + random.integers(0, 1500, rows),
            "pressure": 14.62,
            "note": [" ".join(random.choice(words, 12)) for _ in range(rows)],
            "churn": np.where(signal + random.normal(0, 0.7, rows) > 0.5, "Yes", "No"),
            "spend": (1e6 + 1e4 * (signal + random.normal(0, 0.3, rows))).round(2),
        }
    )


@pytest.fixture(scope="session")
def table(lab, customers):
    return lab.upload(customers)


@pytest.fixture(scope="session")
def churn(lab, table):
    return lab.train(table, target="churn", ignore=["spend"], validation=0.15)


@pytest.fixture(scope="session")
def spend(lab, table):
    return lab.train(table, target="spend", ignore=["churn"], validation=0.15)


@pytest.fixture
def row():
    return {"age": 30, "region": "EU", "income": 48000.5, "joined": "2020-03-01"}
