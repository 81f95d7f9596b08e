"""The tables of the accuracy benchmark: five public files, and some that scikit-learn ships."""

import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn import datasets

from epochal.data.tables.dataset import Table
from epochal.data.uploads import read_dataset
from epochal.limits import Limits
from epochal.specs.dataset import ReadOptions

PUBLIC = {
    "adult": ("adult.data", "auc"),
    "bank": ("bank-additional.csv", "auc"),
    "wine quality": ("winequality-white.csv", "accuracy"),
    "hour": ("hour.csv", "rmse"),
    "Seoul": ("SeoulBikeData.csv", "rmse"),
}


class Case(NamedTuple):
    name: str
    figure: str
    target: str
    train: pl.DataFrame
    test: pl.DataFrame

    @property
    def task(self) -> str:
        return "regression" if self.figure == "rmse" else "classification"


def every_fifth(name: str, figure: str, target: str, frame: pl.DataFrame, first: int = 4) -> Case:
    held = pl.Series(np.arange(len(frame)) % 5 == first)
    return Case(name, figure, target, frame.filter(~held), frame.filter(held))


def public_tables() -> Iterator[Case]:
    """Without the manifest's leaks and ignored columns, and without dates."""
    folder = Path(os.environ.get("EPOCHAL_DATA_DIR", "")) / "tables"
    manifest = {item["file"]: item for item in json.loads((folder / "manifest.json").read_text())}
    for name, (file, figure) in PUBLIC.items():
        about = manifest[file]
        with (folder / file).open("rb") as source:
            table = read_dataset(source, ReadOptions(columns=about.get("column_names")), Limits())
        dates = [column.name for column in table.info.columns if column.type == "date"]
        frame = table.frame.drop(*about["leaks"], *about["ignore"], *dates)
        if name == "wine quality":
            frame = frame.unique(keep="first", maintain_order=True)
        yield every_fifth(name, figure, about["target"], frame)


def shipped_tables() -> Iterator[Case]:
    x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    sources = {
        "breast cancer": ("log_loss", datasets.load_breast_cancer(return_X_y=True)),
        "diabetes": ("rmse", (x, y)),
        "digits": ("log_loss", datasets.load_digits(return_X_y=True)),
        "wine cultivars": ("log_loss", datasets.load_wine(return_X_y=True)),
        "friedman 1": ("rmse", datasets.make_friedman1(3000, noise=1, random_state=0)),
        "hastie": ("log_loss", datasets.make_hastie_10_2(6000, random_state=0)),
    }
    for name, (figure, (x, y)) in sources.items():
        frame = pl.DataFrame(x).with_columns(y=y)
        yield every_fifth(name, figure, "y", frame)


def with_fifty_rows(case: Case, seed: int = 0) -> Case:
    return case._replace(name=f"{case.name}, 50 rows", train=case.train.sample(50, seed=seed))


def upload(frame: pl.DataFrame) -> Table:
    return read_dataset(io.BytesIO(frame.write_csv().encode()), ReadOptions(), Limits())
