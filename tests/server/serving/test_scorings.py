import io

import numpy as np
import polars as pl

from harness.servers import until
from harness.stack import open_stack
from tests.server.serving.customers import as_csv, customers, from_csv


def submit(api, model, dataset, **fields):
    reply = api.post("/v1/scorings", json={"model": model, "dataset": dataset, **fields})
    assert reply.status_code == 202, reply.text
    return reply.headers["Location"]


def result_of(api, run):
    ended = api.read(run, wait=240)
    assert ended["status"] == "succeeded", ended
    return api.get(f"{run}/result").raise_for_status().content


def test_a_run_gives_the_users_table_with_the_endpoints_predictions(api, plan_model, table):
    rows = customers(600)
    run = submit(api, plan_model, table, verbatim=True)
    written, expected = from_csv(result_of(api, run)), api.predict(plan_model, rows)
    assert [row["prediction"] for row in written] == expected["predictions"]
    shares = [[row[f"probability_{label}"] for label in expected["classes"]] for row in written]
    assert (np.float32(shares) == np.float32(expected["probabilities"])).all()
    for name in ("id", "age", "region", "joined", "plan"):
        assert [row[name] for row in written] == [row[name] for row in from_csv(as_csv(rows))]

    described = api.read(run)
    assert (described["progress"]["rows"], described["progress"]["fraction"]) == (600, 1)
    assert described in api.items("/v1/scorings", status="succeeded")
    assert described["id"] not in [job["id"] for job in api.items("/v1/jobs")]
    assert api.delete(run).status_code == 204
    assert api.get(f"{run}/result").status_code == 404


def test_ids_come_back_as_they_were_written(api, worth_model):
    ids = {
        "order": ["7", "12", "9007199254740991"],
        "card": ["12345678901234567890", "12345678901234567891", "5"],
        "zip": ["02134", "10001", ""],
        "seen": ["2024-01-02T03:04:05", "1950-12-31T00:00:00", ""],
        "opens": ["09:30:00", "23:59:59", "00:00:00"],
        "prediction": ["=A1", "b,c", "d"],
    }
    rows = [
        {name: values[number] for name, values in ids.items()} | row
        for number, row in enumerate(customers(3))
    ]
    dataset = api.upload(as_csv(rows))["id"]
    written = from_csv(result_of(api, submit(api, worth_model, dataset, keep=list(ids))))
    assert list(written[0]) == [*ids, "prediction_2"]
    escaped = ids | {"prediction": ["'=A1", "b,c", "d"]}
    assert {name: [row[name] for row in written] for name in ids} == escaped


def test_arrays_are_scored_too(api, xor_model):
    assert result_of(api, submit(api, xor_model, "xor", keep=[])).startswith(b"prediction,")
    frame = pl.read_parquet(result_of(api, submit(api, xor_model, "xor", format="parquet")))
    assert frame[:, 0].to_list() == frame["prediction"].to_list() == [0, 1, 1, 0]


def test_a_run_that_cannot_work_is_refused_at_once(api, plan_model, xor_model, table):
    partial = api.upload(b"age,spend\n30,2\n40,3\n")["id"]
    for change, field, cause in [
        ({"model": "nothing"}, "model", "nothing"),
        ({"dataset": "nothing"}, "dataset", "nothing"),
        ({"dataset": partial}, "dataset", "'region'"),
        ({"dataset": "xor"}, "dataset", "takes a table"),
        ({"model": xor_model}, "dataset", "takes arrays"),
        ({"keep": ["email"]}, "keep", "'email'"),
        ({"format": "xlsx"}, "format", "parquet"),
    ]:
        reply = api.post("/v1/scorings", json={"model": plan_model, "dataset": table} | change)
        assert (reply.status_code, reply.json()["field"]) == (422, field)
        assert cause in reply.json()["detail"]


def test_an_unreadable_cell_fails_the_run_and_is_named(api, plan_model):
    dataset = api.upload(as_csv([row | {"age": "old"} for row in customers(3)]))["id"]
    run = submit(api, plan_model, dataset)
    assert "Row 1, column 'age'" in api.read(run, wait=240)["error"]
    assert api.get(f"{run}/result").status_code == 409


def long_table(rows):
    random = np.random.default_rng(0)
    kinds = random.choice(["a", "b"], rows)
    kinds[-1] = "z"
    frame = pl.DataFrame({"id": range(rows), "x": random.normal(size=rows).round(3), "kind": kinds})
    return frame.with_columns(y=pl.col("x") * 2)


def test_a_run_holds_its_model_and_resumes_after_its_slot_is_killed(kind):
    frame = long_table(100_000)
    with open_stack(kind) as stack:
        api, server = stack.api, stack.serve()
        small = api.upload(frame.head(50).write_csv())["id"]
        # Wide enough for a run to have many parts, and so to be caught between two of them.
        wide = {"model": {"hidden": [1024, 1024], "ensemble": 1}, "training": {"epochs": 1}}
        model = api.train({"dataset": small, "target": "y", **wide})["model_id"]
        dataset = api.upload(frame.write_csv())["id"]

        with stack.frozen(server.slots()):
            request = {"json": {"model": model, "dataset": dataset}}
            request["headers"] = {"Idempotency-Key": "once"}
            first, again = (api.post("/v1/scorings", **request) for _ in range(2))
            assert first.json()["id"] == again.json()["id"]
            queued = first.headers["Location"]
            for path in (queued, f"/v1/models/{model}", f"/v1/datasets/{dataset}"):
                assert api.delete(path).status_code == 409
            assert api.get(f"{queued}/result").status_code == 409
            assert api.post(f"{queued}/cancel").json()["status"] == "cancelled"

        form = "csv" if kind == "embedded" else "parquet"
        run = submit(api, model, dataset, keep=["id"], format=form)
        until(lambda: api.read(run)["progress"]["rows"])
        server.slots()[0].kill()
        done = api.read(run)["progress"]["rows"]
        assert done < len(frame)

        def has_ended():
            state = api.read(run)
            assert state["progress"]["rows"] >= done
            return state["finished_at"] and state

        ended = until(has_ended, 240)
        assert ended["attempts"] == 2
        assert [text[:10] for text in ended["warnings"]] == ["Row 100000"]
        read = pl.read_csv if form == "csv" else pl.read_parquet
        result = read(io.BytesIO(result_of(api, run)))
        assert result["id"].equals(frame["id"])
        expected = api.predict(model, frame.gather_every(100).to_dicts())["predictions"]
        assert result["prediction"].gather_every(100).to_list() == expected
        assert api.delete(f"/v1/models/{model}").status_code == 204
