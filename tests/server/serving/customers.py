"""A small table with every column type, and missing values in each."""

import csv
import io
from datetime import date, timedelta

import numpy as np


def customers(count, seed=0):
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        age, spend = int(random.integers(18, 80)), round(float(random.lognormal(3, 1)), 2)
        region = str(random.choice(["North", "South", "East", "Zürich"]))
        joined = date(1999, 1, 1) + timedelta(int(random.integers(3000)))
        risk = age / 20 - np.log(spend) + (region == "South") + random.normal(0, 0.5)
        row = {"age": age, "spend": spend, "region": region, "joined": joined.isoformat()}
        row = {name: None if random.random() < 0.05 else value for name, value in row.items()}
        plan = "=stay" if risk < -0.5 else "leave" if risk > 0.5 else "pause"
        rows.append({"id": f"{number:06}", **row, "plan": plan, "worth": round(900 * risk, 2)})
    return rows


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def from_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode())))


def as_tensors(rows):
    """The model's columns as /v2 and ONNX take them."""
    days = np.array([row["joined"] for row in rows], "datetime64[D]")
    return {
        "age": np.array([row["age"] for row in rows], np.float64),
        "spend": np.array([row["spend"] for row in rows], np.float64),
        "region": np.array([row["region"] or "" for row in rows], object),
        "joined": (days - np.datetime64("1970-01-01")) / np.timedelta64(1, "s"),
    }
