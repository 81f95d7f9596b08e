"""A model that uses a text column, by every route. Each may leave that column out."""

import numpy as np
import pytest

from tests.server.serving.customers import as_csv, from_csv

WARNING = "'note', which was left out"


def tickets(count, seed):
    random = np.random.default_rng(seed)
    words = ["please", "help,", "my", "the", "order", "today", "again", '"now"', "thanks", "we"]
    return [
        {
            "note": " ".join([*random.choice(words, 6), "refund" if urgent else "question"]),
            "age": round(random.uniform(18, 80), 3),
            "y": "now" if urgent ^ (random.random() < 0.1) else "later",
        }
        for urgent in random.random(count) < 0.5
    ]


def without_note(rows):
    return [{"age": row["age"], "y": row["y"]} for row in rows]


@pytest.fixture(scope="module")
def model(api):
    brief = {"model": {"hidden": [16], "ensemble": 1}, "training": {"epochs": 8}}
    dataset = api.upload(as_csv(tickets(400, 0)))["id"]
    return api.train({"dataset": dataset, "target": "y", **brief})["model_id"]


def test_predictions(api, model):
    def by_every_route(row):
        path, headers = f"/v1/models/{model}/predict", {"Content-Type": "text/csv"}
        kinds = {"age": "FP64", "note": "BYTES"}
        tensors = [{"name": k, "datatype": kinds[k], "shape": [1], "data": [row[k]]} for k in row]
        replies = [
            api.predict(model, [row]),
            api.post(path, content=as_csv([row]), headers=headers).raise_for_status().json(),
        ]
        v2 = api.post(f"/v2/models/{model}/infer", json={"inputs": tensors}).raise_for_status()
        v2 = v2.json()
        chances = [*(it["probabilities"][0] for it in replies), v2["outputs"][1]["data"]]
        np.testing.assert_allclose(chances, [chances[0]] * 3, atol=1e-6)
        return chances[0][1], [WARNING in str(reply) for reply in (*replies, v2)]

    urgent, warned = by_every_route({"age": 40, "note": 'my order, "now", refund'})
    assert (urgent > 0.7, warned) == (True, [False] * 3)
    unknown, warned = by_every_route({"age": 40})
    assert (unknown < urgent, warned) == (True, [True] * 3)


def test_scoring_runs_and_evaluations(api, model):
    def ended(kind, dataset):
        reply = api.post(f"/v1/{kind}", json={"model": model, "dataset": dataset})
        found = api.read(reply.raise_for_status().headers["Location"], wait=120)
        assert found["status"] == "succeeded", found
        return found

    rows = tickets(200, 1)
    whole, bare = (api.upload(as_csv(some))["id"] for some in (rows, without_note(rows)))
    run = ended("scorings", bare)
    assert WARNING in run["warnings"][0]
    assert len(from_csv(api.get(f"/v1/scorings/{run['id']}/result").content)) == 200

    good, poor = ended("evaluations", whole), ended("evaluations", bare)
    assert good["metrics"]["accuracy"] > 0.8 > poor["metrics"]["accuracy"]
    assert not any(column["drifted"] for column in good["drift"])
    assert [it["column"] for it in poor["drift"] if it["drifted"]] == ["note"]
    assert WARNING in str(poor["warnings"])
