"""Predictions as frames, and objects as HTML."""

from xml.etree import ElementTree

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from epochal.client import payloads

TRICKS = "<img src=x onerror=alert(1)>&amp;"


def text_of(record):
    page = ElementTree.fromstring(record._repr_html_())
    assert {it.tag for it in page.iter()} <= {
        "div",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    return " ".join(page.itertext())


@pytest.mark.parametrize("index", ["customer_id", "region", ["region", "customer_id"]])
def test_a_pandas_frame_keeps_its_index(churn, samples, monkeypatch, index):
    rows = pd.read_csv(samples / "new.csv").set_index(index, drop=False).iloc[::-1].copy()
    rows.iloc[3] = None
    monkeypatch.setattr(payloads, "BATCH_ROWS", 7)
    frame = churn.predict(rows, coverage=0.9, explain=2).to_pandas()
    pd.testing.assert_index_equal(frame.index, rows.index)
    alone = churn.predict(rows.iloc[11], coverage=0.9, explain=2).to_pandas()
    assert list(alone.index) == [rows.index[11]]
    assert alone.iloc[0].to_dict() == frame.iloc[11].to_dict()


def test_a_frame_has_the_columns_of_a_scored_file(client, churn, samples, tmp_path):
    asked = {"coverage": 0.9, "explain": 2}
    churn.score(samples / "new.csv", tmp_path / "out.parquet", **asked)
    scored = pl.read_parquet(tmp_path / "out.parquet")
    answer = client.predict(churn.id, pl.read_csv(samples / "new.csv"), **asked)
    assert_frame_equal(answer.to_polars(), scored)
    assert list(answer.to_pandas()) == scored.columns
    assert list(answer.to_pandas().index) == list(range(20))


def test_users_text_stays_text_in_a_notebook(client):
    labels = [TRICKS if n > 60 else "plain" for n in range(100)]
    frame = pd.DataFrame({f"x{TRICKS}": range(100), "y": labels}, index=labels[::-1])
    frame[f"x{TRICKS}"] /= 7
    dataset = client.upload(frame)
    spec = {"dataset": dataset, "target": "y", "model": {"hidden": [4]}, "training": {"epochs": 2}}
    job = client.submit(spec, name=TRICKS, threshold=0.4)
    assert TRICKS in text_of(job)
    model = job.wait().model()
    moved = frame.assign(**{f"x{TRICKS}": frame[f"x{TRICKS}"] + 100})
    waiting = model.evaluate(moved, wait=False)
    assert waiting.id in text_of(waiting)
    space = {"training.learning_rate": {"choices": [0.01]}}
    sweep = client.submit_sweep(spec, space=space, sampler="grid", name=TRICKS).wait()
    answer = model.predict(frame, explain=1)
    for record in dataset, job, model, waiting.wait(), sweep, client.sweeps(limit=1)[0], answer:
        assert TRICKS in text_of(record)
    assert f"{model.metrics.test['accuracy']:.2%}" in text_of(model)
    assert "and 90 more rows" in text_of(answer)


def test_a_job_shows_its_convolutions(client, samples):
    network = {"convolutions": [{"filters": 5, "kernel": 3}], "hidden": []}
    job = client.submit(samples / "photos", model=network, training={"epochs": 1}).wait()
    assert "CONVOLUTION FILTERS KERNEL POOL NORM 1 5 3 2 yes" in text_of(job)
