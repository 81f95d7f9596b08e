"""What each release stored opens, whole, in this one, on both databases."""

import gzip
import json
from contextlib import contextmanager

import numpy as np
import pytest
from alembic import command
from safetensors import safe_open
from sqlalchemy import MetaData, create_engine, func, select

from epochal import Client
from epochal.server.store.database import Database
from epochal.server.store.migrate import alembic_config, migrate
from epochal.settings import Settings
from harness.stack import open_stack
from tests.server.freeze import FOLDER, LONG_ROWS, ONCE, ROWS, SLOW, SMALL, STROKE, TABLE

RELEASES = sorted(path.stem for path in FOLDER.glob("*[0-9].json"))


def tables_of(connection):
    metadata = MetaData()
    metadata.reflect(connection)
    return metadata


def rows_of(connection):
    tables = tables_of(connection).tables
    return {
        name: [*map(dict, connection.execute(select(t).order_by(*t.primary_key)).mappings())]
        for name, t in tables.items()
    }


def copy_to_postgresql(file, database):
    source = create_engine(f"sqlite:///{file}")
    with source.connect() as connection:
        rows = rows_of(connection)
    source.dispose()
    with database.write() as connection:
        config = alembic_config()
        config.attributes["connection"] = connection
        command.upgrade(config, rows.pop("alembic_version")[0]["version_num"])
        for table in tables_of(connection).sorted_tables:
            if rows.get(table.name):
                connection.execute(table.insert(), rows[table.name])
                if "seq" in table.c:
                    counter = func.pg_get_serial_sequence(table.name, "seq")
                    connection.execute(select(func.setval(counter, func.max(table.c.seq))))


@contextmanager
def thawed(name, kind, home):
    """A stack that has not started yet, its frozen database, and the facts noted with that."""
    file = home / "epochal.db"
    file.write_bytes(gzip.decompress((FOLDER / f"{name}.db.gz").read_bytes()))
    with open_stack(kind, home=home) as stack:
        database = Database(Settings(home=home, database_url=stack.env.get("EPOCHAL_DATABASE_URL")))
        try:
            if kind == "scaled":
                copy_to_postgresql(file, database)
            yield stack, database, json.loads((FOLDER / f"{name}.json").read_text())
        finally:
            database.engine.dispose()


def assert_resumed(api, job):
    job = api.finish(job)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    epochs = [row["epoch"] for row in api.items(f"/v1/jobs/{job['id']}/metrics")]
    assert epochs == list(range(1, SLOW["training"]["epochs"] + 1))
    assert any("Started again" in warning for warning in job["warnings"])


@pytest.mark.parametrize("release", RELEASES)
def test_a_frozen_database_serves_resumes_and_trains(release, kind, tmp_path):
    with thawed(release, kind, tmp_path) as (stack, _, facts):
        stack.serve()
        api = stack.api
        probabilities = api.predict("shop", ROWS)["probabilities"]
        np.testing.assert_allclose(probabilities, facts["probabilities"], atol=1e-5)
        assert api.read(f"/v1/sweeps/{facts['sweep']}")["best_model_id"] == facts["best_model_id"]
        api.train(api.read(f"/v1/jobs/{facts['trained']}")["spec"])
        assert_resumed(api, api.post(f"/v1/jobs/{facts['paused']}/resume").json())
        assert api.delete(f"/v1/sweeps/{facts['sweep']}").status_code == 204


@pytest.mark.parametrize("release", RELEASES)
def test_unfinished_work_is_finished(release, kind, tmp_path):
    with thawed(f"{release}-unfinished", kind, tmp_path) as (stack, _, facts):
        stack.serve(workers=0)
        api = stack.api
        probabilities = api.predict("digits", [STROKE])["probabilities"]
        np.testing.assert_allclose(probabilities, facts["probabilities"], atol=1e-5)
        assert api.get(f"{facts['scored']}/result").text == facts["result"]
        assert 0 < api.read(facts["half_scored"])["progress"]["rows"] < LONG_ROWS
        assert api.delete("/v1/datasets/long").status_code == 409
        assert api.post("/v1/jobs", **ONCE).json()["id"] == facts["queued"]
        assert [job["id"] for job in api.items("/v1/jobs", tag="later")] == [facts["queued"]]

        stack.worker()
        assert_resumed(api, {"id": facts["running"]})
        assert api.finish({"id": facts["queued"]})["status"] == "succeeded"
        four_rows = np.loadtxt(facts["result"].splitlines()[1:5], delimiter=",")
        for run, rows in ((facts["half_scored"], LONG_ROWS), (facts["unscored"], 200)):
            assert api.read(run, wait=240)["status"] == "succeeded"
            result = np.loadtxt(api.get(f"{run}/result").text.splitlines()[1:], delimiter=",")
            np.testing.assert_allclose(result, np.tile(four_rows, (rows // 4, 1)), atol=1e-5)
        assert api.delete("/v1/datasets/long").status_code == 204


def test_an_old_model_is_evaluated_by_its_dataset_while_that_is_stored(tmp_path):
    header, *lines = TABLE.splitlines()
    cells = [line.split(",") for line in lines]
    later = "\n".join([header, *(f"{a},{int(b) * 1000 + 99},{c},{d}" for a, b, c, d in cells)])
    with thawed("0.1.0", "embedded", tmp_path) as (stack, _, facts), Client(stack.url) as client:
        stack.serve()
        test = client.model("shop").metrics.test
        own = client.evaluate("shop", "shop")
        assert own.metrics["log_loss"] == pytest.approx(test["log_loss"], rel=1e-4)
        assert (own.rows.learned, own.warnings[1:]) == (200 - test["rows"], [])
        changed = client.evaluate("shop", later.encode())
        assert [item.column for item in changed.drift if item.drifted] == ["size"]
        assert changed.rows.scored == 200

        client.job(facts["paused"]).cancel()
        client.dataset("shop").delete()
        blind = client.evaluate(facts["best_model_id"], later.encode())
        assert (blind.drift, blind.rows.scored) == ([], 200)
        assert ["dataset is deleted" in warning for warning in blind.warnings] == [True, True]


def test_a_table_that_was_stored_without_its_file_trains_scores_and_can_get_it(tmp_path):
    def scored(model):
        run = api.post("/v1/scorings", json={"model": model, "dataset": "shop", "keep": []})
        run = api.read(run.raise_for_status().headers["Location"], wait=240)
        lines = api.get(f"/v1/scorings/{run['id']}/result").text.splitlines()[1:]
        return [line.partition(",")[0] for line in lines], run["warnings"]

    with thawed("0.1.0", "embedded", tmp_path) as (stack, _, _):
        stack.serve()
        api, headers = stack.api, {"Content-Type": "text/csv"}
        sent = api.post("/v1/models/shop/predict", content=TABLE, headers=headers).json()
        assert scored("shop") == (sent["predictions"], [])
        other = api.upload(TABLE + "2024-01-01,,,True\n", types="size:category")["id"]
        model = api.train(SMALL | {"dataset": other, "test_dataset": "shop"})["model_id"]
        (warning,) = scored(model)[1]
        assert "'size'" in warning
        assert api.post("/v1/datasets/shop/reread?types=size:category").status_code == 409

        old = api.read("/v1/datasets/shop")
        assert api.upload(TABLE, name="shop")["id"] == old["id"]
        assert scored(model)[1] == []


@pytest.mark.parametrize("deleted", [False, True])
def test_what_a_model_without_a_record_learned_is_worked_out(deleted, tmp_path):
    with thawed("0.1.0", "embedded", tmp_path) as (stack, _, _):
        stack.serve()
        api = stack.api
        figures = api.read("/v1/models/shop")["metrics"]
        same = SMALL | {"dataset": api.upload(TABLE, name="copy")["id"]}
        if deleted:
            assert api.delete("/v1/datasets/shop").status_code == 204
        child = api.train(same | {"init_from": "shop"})
        outcome = api.train(same | {"alias": "shop", "test": 0.8})["promotion"]
        if deleted:
            assert "may flatter" in " ".join(child["warnings"])
            assert (outcome["promoted"], outcome["rows"]) == (False, None)
        else:
            tested = api.read(f"/v1/models/{child['model_id']}")["metrics"]["test"]
            assert tested["rows"] == figures["test"]["rows"]
            assert 20 < outcome["rows"] <= figures["test"]["rows"] + figures["validation"]["rows"]


def model_file(rows, model, folder):
    content = b"".join(blob["content"] for blob in rows["blobs"] if blob["owner_id"] == model["id"])
    assert len(content) == model["bytes"]
    (folder / "model").write_bytes(content)
    with safe_open(folder / "model", "numpy") as file:
        names = file.keys()
        weights = {name: file.get_tensor(name).tolist() for name in names}
        return json.loads(file.metadata()["epochal"]), weights


@pytest.mark.parametrize("name", ["0.1.0", "0.1.0-unfinished"])
def test_schema_0001_loses_only_spent_checkpoints_and_only_mnist_models_change(
    name, kind, tmp_path
):
    with thawed(name, kind, tmp_path) as (_, database, _):
        with database.read() as connection:
            old = rows_of(connection)
        migrate(database)
        with database.read() as connection:
            new = rows_of(connection)

    states = {state["id"]: state for state in new["jobs"]}
    assert {state.pop("scores") for state in states.values()} == {None}
    assert {state.pop("promotion") for state in states.values()} == {None}
    pruned = {row["job_id"] for row in old["trials"] if row["status"] == "pruned"}
    assert {job for job, state in states.items() if state.pop("stopped_by")} == pruned - {None}
    for state in new["scorings"]:
        states[state["id"]] = {"epoch": state["rows"], "model_id": None, "score": None}
    assert [row | states[row["id"]] for row in new["work"]] == old["jobs"]

    on_mnist = {job["id"] for job in old["jobs"] if job["dataset_id"] == "mnist"}
    for before, after in zip(old["models"], new["models"], strict=True):
        before["record"] = before["summary"] = None
        description, weights = model_file(old, before, tmp_path)
        if before["job_id"] in on_mnist:
            description["encoding"]["digits"] = before["inputs"]["digits"] = True
            before["bytes"] = after["bytes"]
        assert model_file(new, after, tmp_path) == (description, weights)
    rewritten = {model["id"] for model in old["models"] if model["job_id"] in on_mnist}
    for rows in (old, new):
        rows["blobs"] = [blob for blob in rows["blobs"] if blob["owner_id"] not in rewritten]
    ended = {job["id"] for job in old["jobs"] if job["finished_at"]}
    dropped = {row["id"] for row in old["checkpoints"] if row["job_id"] in ended}
    assert dropped
    old["checkpoints"] = [row for row in old["checkpoints"] if row["id"] not in dropped]
    old["blobs"] = [blob for blob in old["blobs"] if blob["owner_id"] not in dropped]
    for dataset in old["datasets"]:
        dataset["original"] = None
    for table in old.keys() - {"jobs", "alembic_version"}:
        assert new[table] == old[table], table
