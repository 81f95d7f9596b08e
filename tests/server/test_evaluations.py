import io
import json

import numpy as np
import pytest

from epochal import Client
from harness.stack import open_stack
from tests.server.serving.customers import as_csv, customers

OLD, NEW = customers(600, seed=10), customers(400, seed=11)
GOOD = {"model": {"hidden": [32], "ensemble": 1}, "training": {"epochs": 40}}


def without(column, rows):
    return [{name: value for name, value in row.items() if name != column} for row in rows]


@pytest.fixture(scope="module")
def old(api):
    return api.upload(as_csv(OLD))["id"]


@pytest.fixture(scope="module")
def plan(api, old):
    return api.train({"dataset": old, "target": "plan", "ignore": ["worth"], **GOOD})["model_id"]


@pytest.fixture(scope="module")
def worth(api, old):
    return api.train({"dataset": old, "target": "worth", "ignore": ["plan"], **GOOD})["model_id"]


def evaluated(api, model, rows, **fields):
    dataset = rows if isinstance(rows, str) else api.upload(as_csv(rows))["id"]
    reply = api.post("/v1/evaluations", json={"model": model, "dataset": dataset, **fields})
    assert reply.status_code == 202, reply.text
    ended = api.read(reply.headers["Location"], wait=120)
    assert ended["status"] == "succeeded", ended
    counts = dict(ended["rows"])
    assert counts.pop("total") == sum(counts.values())
    return ended


def warned(evaluation, words):
    return any(words in warning for warning in evaluation["warnings"])


def drifted(evaluation):
    return [item["column"] for item in evaluation["drift"] if item["drifted"]]


def accuracy(api, model, rows):
    answers = api.predict(model, rows)["predictions"]
    return np.mean([answer == row["plan"] for answer, row in zip(answers, rows, strict=True)])


def test_the_figures_are_those_of_the_served_predictions(api, plan):
    found = evaluated(api, plan, NEW)
    assert found["metrics"]["accuracy"] == pytest.approx(accuracy(api, plan, NEW))
    assert found["metrics"].keys() == api.read(f"/v1/models/{plan}")["metrics"]["test"].keys()
    assert (found["against"], found["warnings"], drifted(found)) == (None, [], [])
    assert [item["column"] for item in found["drift"]] == ["age", "spend", "region", "joined"]
    path = f"/v1/evaluations/{found['id']}"
    assert found in api.items("/v1/evaluations", status="succeeded")
    assert api.post(f"{path}/cancel").status_code == 409
    assert (api.delete(path).status_code, api.get(path).status_code) == (204, 404)


def test_learned_rows_are_left_out_and_counted(api, old, worth):
    test = api.read(f"/v1/models/{worth}")["metrics"]["test"]
    found = evaluated(api, worth, old)
    assert found["metrics"]["rmse"] == pytest.approx(test["rmse"])
    grown = evaluated(api, worth, [*NEW, *reversed(OLD)])
    assert grown["rows"]["learned"] == found["rows"]["learned"] == 600 - test["rows"]
    assert grown["metrics"]["rows"] == 400 + test["rows"]

    spec = {"dataset": old, "target": "worth", "ignore": ["plan"], "test": 0, **GOOD}
    spent = evaluated(api, worth, old, against=api.train(spec)["model_id"])
    assert (spent["metrics"], spent["against"]["metrics"]) == (None, None)
    assert warned(spent, "No row is left")


def test_a_rival_is_scored_on_the_same_rows(api, plan):
    half = api.upload(as_csv(without("spend", NEW[:150])))["id"]
    spec = {"dataset": half, "target": "plan", "ignore": ["worth"], "test": 0, **GOOD}
    rival = api.train(spec)["model_id"]
    found = evaluated(api, plan, NEW, against=rival)
    against = found["against"]
    assert found["metrics"]["rows"] == against["metrics"]["rows"] == 250
    assert against["metrics"]["accuracy"] == pytest.approx(accuracy(api, rival, NEW[150:]))
    gap = against["difference"]["accuracy"]
    assert gap["value"] == pytest.approx(
        found["metrics"]["accuracy"] - against["metrics"]["accuracy"]
    )
    assert 0 < gap["interval"][0] < gap["value"] < gap["interval"][1]
    assert (
        against["better"] == evaluated(api, rival, NEW, against=plan)["against"]["better"] == plan
    )
    assert evaluated(api, plan, NEW, against=plan)["against"]["better"] is None


def test_empty_targets_and_strange_classes_are_counted(api, plan):
    changed = [
        row | {"plan": name} for row, name in zip(NEW, [None] * 30 + ["flee"] * 74, strict=False)
    ]
    found = evaluated(api, plan, changed + NEW[104:])
    assert (found["rows"]["unlabelled"], found["rows"]["unknown_class"]) == (30, 74)
    assert found["metrics"]["accuracy"] == pytest.approx(accuracy(api, plan, NEW[104:]))
    assert warned(found, "74 rows (20.0%) whose class the model lacks")
    for name in (None, "flee"):
        assert evaluated(api, plan, [row | {"plan": name} for row in NEW])["metrics"] is None


def test_drift_needs_no_target(api, worth):
    rows = [row | {"spend": row["spend"] and row["spend"] * 100} for row in without("worth", NEW)]
    found = evaluated(api, worth, rows)
    assert (found["metrics"], drifted(found)) == (None, ["spend"])
    assert "check its unit" in found["drift"][0]["reason"]
    assert warned(found, "lacks the target 'worth'")


def test_the_summary_outlives_the_dataset(api):
    dataset = api.upload(as_csv(customers(300, seed=12)))["id"]
    model = api.train({"dataset": dataset, "target": "worth", "ignore": ["plan"], **GOOD})
    api.delete(f"/v1/datasets/{dataset}").raise_for_status()
    found = evaluated(api, model["model_id"], [row | {"region": "North"} for row in NEW])
    assert drifted(found) == ["region"]


def test_arrays_and_tables_of_their_numbers(api):
    def upload(x):
        np.savez(file := io.BytesIO(), x=x, y=(x[:, 0] > 0).astype(int))
        return api.upload(file.getvalue())["id"]

    x = np.random.default_rng(0).normal(size=(700, 3))
    model = api.train({"dataset": upload(x[:400]), "test": 0, **GOOD})["model_id"]
    found = evaluated(api, model, upload(x[300:]))
    assert (found["rows"]["learned"], found["rows"]["scored"]) == (100, 300)
    assert found["metrics"]["accuracy"] > 0.9
    found = evaluated(api, model, [dict(zip("abc", row, strict=True)) for row in x * [1, 9, 1]])
    assert (found["metrics"], drifted(found)) == (None, ["value 2"])


def test_what_cannot_work_is_refused_at_once(api, old, plan, worth):
    partial = api.upload(as_csv(without("age", NEW)))["id"]
    wordy = api.upload(as_csv([row | {"worth": "much"} for row in NEW]))["id"]
    endless = api.upload(as_csv([*NEW, NEW[0] | {"worth": "inf"}]))["id"]
    other = api.train({"dataset": old, "target": "region", **GOOD})["model_id"]
    for change, field, cause in [
        ({"model": "nothing"}, "model", "nothing"),
        ({"against": "nothing"}, "against", "nothing"),
        ({"dataset": "nothing"}, "dataset", "nothing"),
        ({"dataset": partial}, "dataset", "'age'"),
        ({"model": worth, "dataset": wordy}, "dataset", "'much'"),
        ({"model": worth, "dataset": endless}, "dataset", "'inf'"),
        ({"dataset": "xor"}, "dataset", "arrays"),
        ({"against": worth}, "against", "regression"),
        ({"against": other}, "against", "'region'"),
    ]:
        reply = api.post("/v1/evaluations", json={"model": plan, "dataset": old} | change)
        assert (reply.status_code, reply.json()["field"]) == (422, field)
        assert cause in reply.json()["detail"]


def test_a_key_belongs_to_one_kind_of_work(api, old, plan):
    def post(kind, key):
        body = {"model": plan, "dataset": old}
        return api.post(f"/v1/{kind}", json=body, headers={"Idempotency-Key": key})

    for first, second in (("evaluations", "scorings"), ("scorings", "evaluations")):
        assert post(first, first).json()["id"] == post(first, first).json()["id"]
        assert post(second, first).status_code == 409


def test_a_waiting_evaluation_holds_what_it_needs_and_can_be_cancelled(kind):
    with open_stack(kind) as stack, Client(stack.url) as client:
        stack.serve(workers=0)
        api, worker = stack.api, stack.worker()
        model, rival = (client.train("xor", seed=seed) for seed in (0, 1))
        assert model.evaluate("xor", against=rival).metrics["accuracy"] == 1
        worker.stop()
        waiting = client.evaluate(model, "xor", against=rival, wait=False)
        assert api.delete(f"/v1/models/{rival.id}").status_code == 409
        assert client.evaluations(status="queued")[0].id == waiting.id
        assert stack.run("cancel", waiting.id).returncode == 0
        assert (waiting.refresh().status, waiting.metrics) == ("cancelled", None)
        rival.delete()


def test_the_command(service, old, plan, tmp_path):
    file = tmp_path / "next.csv"
    file.write_bytes(as_csv([row | {"age": row["age"] and row["age"] * 12} for row in NEW]))
    shown = service.run("evaluate", plan, file, "--against", plan)
    assert shown.returncode == 0, shown.stderr
    for words in ("400 of 400 rows", "DIFFERENCE", "neither", "Drifted: 1 of 4", "  age: "):
        assert words in shown.stdout
    assert "BASELINE" in service.run("evaluate", plan, "-", input=file.read_text()).stdout
    name = service.api.read(f"/v1/datasets/{old}")["name"]
    found = json.loads(service.run("evaluate", plan, name, "--json").stdout)
    assert found["spec"] == {"model": plan, "dataset": old, "against": None}
    assert "There is no file" in service.run("evaluate", plan, "none.csv").stderr
