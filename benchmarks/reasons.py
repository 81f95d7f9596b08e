"""Reasons: whether they are the true ones, how near they are to Shapley values, and their cost.

python -m benchmarks.reasons [truth | public | scale ...]
"""

import sys
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
import polars as pl

from benchmarks.service import print_table
from benchmarks.table_sets import public_tables, upload
from epochal.data.sources import Values
from epochal.data.tables.dataset import Table
from epochal.learning.planning.resolve import resolve
from epochal.learning.preparation.problem import prepare
from epochal.learning.stages.programme import Programme
from epochal.model.background import columns_of
from epochal.model.trained import Model
from epochal.specs.extras import MOST_REASONS
from epochal.specs.job import JobSpec


def train(table: Table) -> Model:
    spec = resolve(JobSpec(dataset="table", target="y", test=0), table.outline).spec
    return Programme(prepare(spec, lambda _: table), probing=False).complete().scored


def known_sum(rows: int, noise: int, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A table with so many columns of `noise`, and each other column's true part of its `y`."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    kind, tail = random.choice(4, rows, p=[0.6, 0.2, 0.15, 0.05]), random.exponential(size=rows)
    parts = {"a": 3 * a, "b": -2 * b, "c": c**2, "tail": 1.5 * tail}
    parts["kind"] = np.array([0, 3, -3, 6])[kind]
    columns = {"a": a, "b": b, "c": c, "tail": tail, "kind": np.array([*"wxyz"])[kind]}
    columns |= {f"noise {at}": random.normal(size=rows).round(3) for at in range(noise)}
    columns["y"] = sum(parts.values()) + random.normal(0, 0.3, rows)
    return pl.DataFrame(columns), pl.DataFrame(parts).select(pl.all() - pl.all().mean())


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def each_alone(model: Model, rows: pl.DataFrame) -> str:
    """The median and the 99th percentile, in milliseconds of CPU."""
    model.predict(rows.head(1).to_dicts(), explain=3)
    taken = [seconds(lambda row=row: model.predict([row], explain=3)) for row in rows.to_dicts()]
    return " / ".join(f"{1000 * each:.1f}" for each in np.quantile(taken, [0.5, 0.99]))


def shapley(
    answer: Callable[[np.ndarray], np.ndarray],
    row: np.ndarray,
    real: np.ndarray,
    owners: np.ndarray,
) -> np.ndarray:
    """One walk from each of many real training rows, in an order of its own."""
    columns = owners.max() + 1
    turns = np.random.default_rng(0).random((len(real), columns)).argsort().argsort()
    path = [answer(np.where(turns[:, owners] < step, row, real)) for step in range(columns + 1)]
    return np.take_along_axis(np.diff(path, axis=0).T, turns, axis=1).mean(axis=0)


def of_model(model: Model, row: np.ndarray, real: np.ndarray) -> np.ndarray:
    about = model.decoding.explained(model.estimate(row[None]))[0]

    def answer(rows: np.ndarray) -> np.ndarray:
        return model.estimate(rows).reshape(len(rows), -1)[:, about]

    return shapley(answer, row, real, columns_of(model.encoding.variables)[1])


def truth() -> None:
    lines = []
    for noise, as_classes in (5, False), (95, False), (5, True):
        table, parts = known_sum(5_500, noise, seed=1)
        names, real, effects = np.array(parts.columns), *np.split(parts.to_numpy(), [5_000])
        largest = names[np.abs(effects).argmax(axis=1)]
        if as_classes:
            table = table.with_columns(y=pl.col("y") > pl.col("y").quantile(0.7))
            cut, owners = np.quantile(real.sum(axis=1), 0.7), np.arange(len(names))

            def rule(rows: np.ndarray, cut: float = cut) -> np.ndarray:
                return 1.0 * (rows.sum(axis=1) > cut)

            effects = np.array([shapley(rule, row, real, owners) for row in effects])
        model = train(upload(table.head(5_000)))
        reasons = model.predict(table.tail(500).drop("y"), explain=1).reasons
        first = [row[0]["column"] for row in reasons]
        shares = (np.mean(it == first) for it in (largest, names[np.abs(effects).argmax(axis=1)]))
        target = "whether it is in the top 30%" if as_classes else "the sum"
        lines.append([target, 5 + noise, *(f"{share:.0%}" for share in shares)])
    figures = ["First reason is the largest part", "Is that of the true rule"]
    print_table(["Target", "Columns", *figures], lines)


def public(compared: int = 100) -> None:
    lines = []
    for case in public_tables():
        if case.name not in ("adult", "wine quality", "Seoul"):
            continue
        model = train(upload(case.train.rename({case.target: "y"})))
        rows = case.test.drop(case.target).sample(300, seed=0)
        real = model.encoding.read(Values(case.train.sample(1_000, seed=0))).values
        values = model.encoding.read(Values(rows.head(compared))).values
        exact = np.array([of_model(model, row, real) for row in values])
        reasons = model.predict(rows.head(compared), explain=MOST_REASONS).reasons
        effects = [{reason["column"]: reason["effect"] for reason in row} for row in reasons]
        found = np.array([[row[name] for name in model.explainer.columns] for row in effects])
        same = np.mean(np.abs(found).argmax(axis=1) == np.abs(exact).argmax(axis=1))
        error = np.linalg.norm(found - exact) / np.linalg.norm(exact)
        networks = sum(network.members for network in model.blend.networks)
        lines.append([case.name, networks, f"{same:.0%}", f"{error:.0%}", each_alone(model, rows)])
    figures = ["Same first reason", "Error of effects", "One row, ms (median / p99)"]
    print_table(["Table", "Networks", *figures], lines)


def scale() -> None:
    lines = []
    for noise, counts in (5, (500, 5_000)), (995, (2, 20)):
        model = train(upload(known_sum(1_000, noise, seed=2)[0]))
        for count in counts:
            inputs = model.encoding.read(Values(known_sum(count, noise, seed=3)[0].drop("y")))
            taken = seconds(lambda: model.answer(inputs, explain=3))  # noqa: B023
            tracemalloc.start()
            reasons = model.answer(inputs, explain=3)
            kept, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            del reasons
            sizes = (f"{size / 1e6:.1f}" for size in (peak - kept, kept))
            lines.append([5 + noise, f"{count:,}", f"{1000 * taken / count:.1f}", *sizes])
    print_table(["Columns", "Rows", "ms a row", "Working memory, MB", "Reasons, MB"], lines)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["truth", "public", "scale"]:
        {"truth": truth, "public": public, "scale": scale}[name]()
