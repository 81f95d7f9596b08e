import copy
import io
import pickle
import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import epochal
from epochal.client import Unsuccessful, connection, payloads, polling
from epochal.errors import Conflict, Invalid, NotFound
from epochal.specs.job import JobSpec
from epochal.specs.resources import ENDED
from tests.samples import next_month, sales_lines

ENDLESS = {"training": {"epochs": 1_000_000, "early_stopping": None}}
XOR_ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_the_client_loads_no_numerical_library():
    code = "import sys; from epochal import Client; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_from_a_file_to_a_promoted_model_an_evaluation_and_a_scored_file(client, samples, tmp_path):
    (later := tmp_path / "next.csv").write_text(next_month())
    fields = {"target": "churn", "alias": "by-client", "tags": ["client-journey"]}
    small = {"model": {"hidden": [16]}, "training": {"epochs": 20}}
    job = client.submit(samples / "sales.csv", **fields, **small).wait()
    assert job.promotion.promoted
    assert client.models(tag="client-journey") == [client.alias("by-client").model()]

    evaluation = client.evaluate("by-client", later)
    low, high = evaluation.metrics["intervals"]["accuracy"]
    assert 0.7 < low < evaluation.metrics["accuracy"] < high
    assert [item.column for item in evaluation.drift if item.drifted] == ["region"]

    client.score("by-client", later, tmp_path / "scored.csv", keep=["customer_id", "churn"])
    scored = pl.read_csv(tmp_path / "scored.csv")
    accuracy = (scored["prediction"] == scored["churn"]).mean()
    assert accuracy == pytest.approx(evaluation.metrics["accuracy"])


def test_a_spec_is_the_same_in_each_form(client):
    fields = {"dataset": "xor", "seed": 3, "training": {"epochs": 7}}
    jobs = [
        client.submit(fields),
        client.submit(**fields),
        client.submit(JobSpec.model_validate(fields)),
        client.submit("xor", seed=np.int64(3), training={"epochs": 7}),
    ]
    assert all(job.spec == jobs[0].spec for job in jobs)
    assert jobs[0].spec["training"]["epochs"] == 7


def test_waiting_updates_the_job_and_reports_progress(client):
    job, seen = client.submit("xor"), []
    assert job.wait(progress=lambda job: seen.append(job.status)) is job
    assert seen[-1] == job.status == "succeeded"
    assert [epoch.epoch for epoch in job.metrics()] == list(range(1, job.progress.epoch + 1))
    assert job.model().predict(XOR_ROWS).predictions == [0, 1, 1, 0]


def test_control_and_timeouts(client):
    job = client.submit("xor-blobs", **ENDLESS)
    with pytest.raises(TimeoutError, match="goes on"):
        job.wait(0.05)
    assert job.pause().status == "paused"
    assert job.resume().status in ("queued", "running")
    assert job.cancel().status == "cancelled"
    with pytest.raises(Conflict, match="already cancelled"):
        job.cancel()
    with pytest.raises(Unsuccessful, match="was cancelled"):
        job.wait()
    job.delete()
    with pytest.raises(NotFound):
        job.refresh()


def test_errors_carry_the_servers_message(client, api, samples):
    spec = {"dataset": "xor", "training": {"epochs": 0}}
    with pytest.raises(Invalid) as refusal:
        client.submit(spec)
    assert str(refusal.value) == api.post("/v1/jobs", json=spec).json()["detail"]
    assert refusal.value.field == "training.epochs"
    with pytest.raises(Unsuccessful, match="diverged"):
        client.train(samples / "sales.csv", target="age", training={"learning_rate": 1000})


def test_lists_follow_their_pages(client, monkeypatch):
    monkeypatch.setattr(connection, "PAGE_SIZE", 2)
    newest_first = [client.submit("xor", tags=["a b&c"]).id for _ in range(5)][::-1]
    assert [job.id for job in client.jobs(tag="a b&c")] == newest_first
    assert [job.id for job in client.jobs(tag="a b&c", limit=3)] == newest_first[:3]
    assert [job.id for job in client.jobs(search="B&C", trials=False)] == newest_first


def test_the_same_file_is_one_dataset_and_a_changed_file_another(client, tmp_path):
    path = tmp_path / "my sales.v2.csv"
    path.write_text("\n".join(sales_lines(30)))
    first = client.upload(path)
    assert client.upload(str(path)).id == first.id
    assert first.name.startswith("my_sales-")
    assert client.upload(path, types={"age": "category"}).id != first.id
    client.upload(path, name="mine")
    path.write_text("\n".join(sales_lines(40)))
    assert client.upload(path).rows == 40
    with pytest.raises(Conflict):
        client.upload(path, name="mine")


def test_frames_keep_their_types_and_gaps(client):
    frame = pd.DataFrame(
        {
            0: [1.234, np.nan, 2.345, 3.456],
            "count, nullable": pd.array([1, None, 3, 40], "Int64"),
            "zip": ["02134", "10001", None, "02134"],
            "kind": pd.Categorical(["a", "b", "a", None]),
            "when": pd.to_datetime(["2024-02-01", None, "2024-03-01", "2024-04-01"], utc=True),
            "flag": [True, False, True, False],
        }
    )
    columns = client.upload(frame).columns
    assert [(column.name, column.type, column.missing) for column in columns] == [
        ("0", "number", 1),
        ("count, nullable", "number", 1),
        ("zip", "category", 1),
        ("kind", "category", 1),
        ("when", "date", 1),
        ("flag", "category", 0),
    ]
    assert columns[0].summary["min"] == 1.234
    assert client.upload(frame, types={"count, nullable": "category"}).columns[1].type == "category"


def test_inputs_and_targets_may_come_apart(client, samples):
    frame = pd.read_csv(samples / "sales.csv")
    quick = {"training": {"epochs": 2}}
    table = client.train(frame.drop(columns="churn"), frame["churn"], **quick)
    arrays = client.train((frame[["age", "monthly_spend"]].to_numpy(), frame["churn"]), **quick)
    assert table.classes == arrays.classes == ["no", "yes"]
    assert len(arrays.predict(np.zeros((3, 2), np.float32)).predictions) == 3
    inputs = frame[["age", "monthly_spend"]]
    assert arrays.predict(inputs) == arrays.predict(inputs.to_numpy())
    with pytest.raises(Invalid, match="missing"):
        arrays.predict(np.ma.masked_equal([[30, -1]], -1))
    with pytest.raises(Invalid, match="targets y"):
        client.upload(np.zeros((3, 2)))


def test_every_form_of_rows_gets_the_same_answer(churn, samples, tmp_path):
    path = samples / "new.csv"
    frame = pl.read_csv(path, try_parse_dates=True)
    frame.write_parquet(tmp_path / "new.parquet")
    expected = churn.predict(path)
    assert set(expected.predictions) == {"yes", "no"}
    for data in (
        frame,
        frame.lazy(),
        frame.to_dicts(),
        frame.rows(),
        pd.read_csv(path, parse_dates=["signup"]),
        pd.read_csv(path).to_numpy(),
        path.read_bytes(),
        io.BytesIO(path.read_bytes()),
        io.StringIO(path.read_text()),
        tmp_path / "new.parquet",
    ):
        answer = churn.predict(data)
        assert (answer.predictions, answer.classes) == (expected.predictions, expected.classes)
        np.testing.assert_allclose(answer.probabilities, expected.probabilities, atol=1e-7)
    assert churn.predict(frame.row(0, named=True)).predictions == expected.predictions[:1]


def test_gaps_are_missing_and_infinity_is_refused(churn, samples):
    row = pl.read_csv(samples / "new.csv").row(0, named=True)
    gaps = [row | {"age": gap, "plan": gap, "signup": gap} for gap in (None, np.nan, pd.NA, pd.NaT)]
    first, *others = churn.predict(gaps).probabilities
    assert others == [first] * 3
    with pytest.raises(Invalid, match="age"):
        churn.predict(pl.DataFrame([row | {"age": np.inf}]))


def test_batches_join_up_and_name_their_rows(churn, samples, monkeypatch):
    many = pl.read_csv(samples / "new.csv").to_dicts()
    whole = churn.predict(many)
    monkeypatch.setattr(payloads, "BATCH_ROWS", 7)
    assert churn.predict(many) == whole
    many[15]["age"] = "old"
    with pytest.raises(Invalid, match=r"after the first 14: Row 2"):
        churn.predict(many)


def test_images_are_predicted_from_paths_and_arrays(digits, samples):
    assert digits.predict(samples / "digit.png").predictions == [7]
    assert digits.predict([samples / "digit.png"] * 2).predictions == [7, 7]
    one = np.zeros((1, 28, 28), np.uint8)
    one[0, 4:24, 13:16] = 255
    assert digits.predict(one).predictions == digits.predict([one[0]]).predictions == [1]


def test_a_scoring_run_keeps_columns_and_leaves_nothing_behind(
    client, api, churn, samples, tmp_path
):
    before = len(client.datasets()), len(api.items("/v1/scorings"))
    churn.score(samples / "new.csv", tmp_path / "out.parquet", keep=["customer_id"])
    result = pl.read_parquet(tmp_path / "out.parquet")
    assert result["customer_id"].equals(pl.read_csv(samples / "new.csv")["customer_id"])
    assert result["prediction"].to_list() == churn.predict(samples / "new.csv").predictions
    with pytest.raises(Invalid, match="absent"):
        churn.score(samples / "new.csv", tmp_path / "out.parquet", keep=["absent"])
    assert pl.read_parquet(tmp_path / "out.parquet").equals(result)
    assert [path.name for path in tmp_path.iterdir()] == ["out.parquet"]
    assert (len(client.datasets()), len(api.items("/v1/scorings"))) == before


def test_forked_processes_get_their_own_replies(service):
    code = """
from multiprocessing import get_context
from epochal import Client
client = Client()
ids = [client.submit("xor").id for _ in range(4)]
def is_own(job_id):
    return all(client.job(job_id).id == job_id for _ in range(20))
with get_context("fork").Pool(4) as pool:
    assert all(pool.map(is_own, ids, 1))
"""
    subprocess.run([sys.executable, "-c", code], env=service.env, check=True, timeout=60)


def test_a_download_predicts_with_no_server(churn, samples, tmp_path):
    path = churn.download(tmp_path)
    assert path.name == f"{churn.id}.safetensors"
    frame = pl.read_csv(samples / "new.csv")
    assert epochal.load(path).predict(frame).predictions == churn.predict(frame).predictions


def test_a_sweep_ends_with_its_best_model(client):
    space = {"model.hidden": {"choices": [[4], [16]]}}
    base = {"dataset": "xor-blobs", "training": {"epochs": 2}}
    sweep = client.submit_sweep(base, space=space, sampler="grid").wait()
    assert len(sweep.trials) == 2
    assert sweep.model().id == sweep.best_model_id
    (listed,) = [found for found in client.sweeps() if found.id == sweep.id]
    assert (listed.best_score, listed.model()) == (sweep.best_score, sweep.model())


def test_an_alias_remembers_what_it_named(client):
    first, second = (client.train("xor", seed=seed) for seed in (1, 2))
    alias = client.set_alias("history", first)
    assert client.set_alias("history", second.id).model_id == alias.model().id == second.id
    assert client.roll_back_alias("history") in client.aliases()
    changes = client.alias_history("history")
    assert [(change.model_id, change.cause) for change in changes] == [
        (first.id, "rollback"),
        (second.id, "set"),
        (first.id, "set"),
    ]
    assert changes[0].created_at >= changes[-1].created_at
    client.delete_alias("history")
    with pytest.raises(NotFound):
        client.alias_history("history")


def test_a_scoring_run_has_a_handle(client, api, churn, samples, tmp_path):
    spec = {"model": churn.id, "dataset": client.upload(samples / "new.csv").id}
    scoring = client.scoring(api.post("/v1/scorings", json=spec).json()["id"]).wait()
    assert scoring.progress.rows == 20
    assert scoring in client.scorings(status="succeeded")
    scoring.download(tmp_path / "out.csv")
    predictions = pl.read_csv(tmp_path / "out.csv")["prediction"].to_list()
    assert predictions == churn.predict(samples / "new.csv").predictions
    scoring.delete()
    assert scoring not in client.scorings()


def test_records_have_typed_fields_and_the_apis_json(client, api, churn):
    assert sum(worker.slots for worker in client.workers()) == 2
    job = client.job(churn.job_id)
    assert job.raw == api.read(f"/v1/jobs/{job.id}")
    assert isinstance(job.created_at, datetime)
    assert polling.ENDED == ENDED
    assert "progress" in dir(job)
    assert not hasattr(job, "progres")
    answer = churn.predict([churn.example_row()])
    assert pickle.loads(pickle.dumps(answer)).predictions == answer.predictions


def test_every_public_name_imports():
    assert all(getattr(epochal.client, name) for name in epochal.client.__all__)


def test_objects_can_be_copied_pickled_and_made_dicts(client):
    model = client.train("xor")
    for record in (model, client.set_alias("copied", model), client.job(model.job_id)):
        assert pickle.loads(pickle.dumps(record)) == record
        assert dict(record).keys() == record.raw.keys()
    assert copy.copy(model).refresh() == copy.deepcopy(model).refresh()


@pytest.mark.parametrize("target", ["churn", "age"])
def test_coverage_and_reasons_are_the_same_by_every_way(
    client, churn, samples, tmp_path, monkeypatch, target
):
    small = {"model": {"hidden": [8]}, "training": {"epochs": 3}}
    model = (
        churn if target == "churn" else client.train(samples / "sales.csv", target=target, **small)
    )
    asked, path = {"coverage": 0.8, "explain": 2}, samples / "sales.csv"
    frame, own = pl.read_csv(path), epochal.load(model.download(tmp_path))
    expected = own.predict(frame, **asked)
    assert expected.sets or expected.lower
    monkeypatch.setattr(payloads, "EXPLAINED_CELLS", 1000)
    assert len([*payloads.batches(frame, explained=True)]) > 1
    for answer in (
        model.predict(frame, **asked),
        model.predict(frame.to_dicts(), **asked),
        client.predict(model.id, path, **asked),
        client.predict(model, path, encoding="utf-8", **asked),  # By a scoring run.
    ):
        for name in "lower", "upper", "sets", "reasons":
            assert getattr(answer, name) == getattr(expected, name)
        assert answer.classes is None or len(answer.probabilities[0]) == 2
    for name, read in ("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet):
        model.score(path, tmp_path / name, **asked)
        written = read(tmp_path / name)
        assert written["reason_2_effect"].to_list() == [it[1]["effect"] for it in expected.reasons]
        assert ("set" if expected.sets else "upper") in written


def test_the_positive_class_sets_the_threshold_and_the_reasons_signs(client, samples):
    small = {"target": "churn", "model": {"hidden": [8]}, "training": {"epochs": 20}}
    rows, effects = pl.read_csv(samples / "new.csv"), {}
    for label in "no", "yes":
        model = client.train(samples / "sales.csv", positive_class=label, threshold=0.3, **small)
        answer = model.predict(rows, explain=1)
        chances = np.array(answer.probabilities)[:, answer.classes.index(label)]
        assert ((np.array(answer.predictions) == label) == (chances >= 0.3)).all()
        effects[label] = np.array([row[0]["effect"] for row in answer.reasons])
        assert np.corrcoef(effects[label], chances)[0, 1] > 0.5
