import secrets

import numpy as np
import pandas as pd
import pytest

BLOBS = {"dataset": "xor-blobs"}
UNTRAINED = BLOBS | {"training": {"epochs": 1, "learning_rate": 1e-9}}


@pytest.fixture
def name():
    return f"live-{secrets.token_hex(4)}"


def holder(api, name):
    return api.predict(name, [[2, -2]])["model_id"]


def test_an_alias_switches_and_rolls_back_step_by_step(api, name):
    ids = [api.train({"dataset": "xor", "seed": seed})["model_id"] for seed in range(3)]
    for model_id in ids:
        assert api.put(f"/v1/aliases/{name}", json={"model_id": model_id}).status_code == 200
        assert holder(api, name) == model_id
    assert api.read(f"/v1/models/{name}")["aliases"] == [name]
    for model_id in ids[1::-1]:
        assert api.post(f"/v1/aliases/{name}/rollback").json()["model_id"] == model_id
        assert holder(api, name) == model_id
    assert api.post(f"/v1/aliases/{name}/rollback").status_code == 409
    causes = [change["cause"] for change in api.items(f"/v1/aliases/{name}/history")]
    assert causes == ["rollback"] * 2 + ["set"] * 3


def test_an_aliased_model_cannot_be_deleted(api, name):
    job = api.train({"dataset": "xor", "alias": name})
    for path in (f"models/{name}", f"models/{job['model_id']}", f"jobs/{job['id']}"):
        assert api.delete(f"/v1/{path}").status_code == 409
    assert api.delete(f"/v1/aliases/{name}").status_code == 204
    assert api.delete(f"/v1/models/{job['model_id']}").status_code == 204
    assert api.job(job)["model_id"] is None


def test_a_job_takes_an_alias_only_by_scoring_better(api, name):
    api.train(UNTRAINED | {"alias": name})
    better = api.train(BLOBS | {"alias": name})
    assert api.read(f"/v1/aliases/{name}")["model_id"] == better["model_id"]
    other = api.upload("x,y\n" + "".join(f"{n},{n > 50}\n" for n in range(100)))
    for challenger in (UNTRAINED, BLOBS, {"dataset": other["id"], "target": "y"}):
        job = api.train(challenger | {"alias": name})
        assert any(f"stays with {better['model_id']}" in text for text in job["warnings"])
    assert api.read(f"/v1/aliases/{name}")["model_id"] == better["model_id"]


def sales(rows):
    a, b, noise = np.random.default_rng(0).random((rows, 3)).T
    return pd.DataFrame({"a": a, "b": b, "y": np.sin(6 * a * b) + noise / 5}).to_csv(index=False)


def test_a_job_says_what_became_of_its_alias(api, name):
    old, new = ({"dataset": api.upload(sales(rows))["id"], "target": "y"} for rows in (500, 600))
    first = api.train(old | {"alias": name, "seed": 7, "training": {"epochs": 2}})
    assert (first["promotion"]["promoted"], first["promotion"]["holder_id"]) == (True, None)
    second = api.train(new | {"alias": name})
    won = second["promotion"]
    assert (won["alias"], won["promoted"], won["holder_id"]) == (name, True, first["model_id"])
    assert won["score"] < won["holder_score"]
    assert second["spec"]["split_seed"] == 7
    assert won["rows"] > 100  # Test rows: a bagged model has learned all others.
    assert api.train(new)["promotion"] is None


def test_a_record_outlives_the_dataset_and_other_models_that_share_it(api):
    old, new = ({"dataset": api.upload(sales(rows))["id"], "target": "y"} for rows in (300, 400))
    twin, parent = (api.train(old | {"test": 0, "training": {"epochs": 2}}) for _ in range(2))
    for path in (f"jobs/{twin['id']}", f"datasets/{old['dataset']}"):
        assert api.delete(f"/v1/{path}").status_code == 204
    child = api.train(new | {"init_from": parent["model_id"]})
    assert 0 < api.read(f"/v1/models/{child['model_id']}")["metrics"]["test"]["rows"] < 40


def test_bad_aliases_are_refused(api, name):
    model_id = api.train({"dataset": "xor"})["model_id"]
    assert api.put(f"/v1/aliases/{name}", json={"model_id": "no"}).json()["field"] == "model_id"
    for bad in (model_id, "a b"):
        assert api.put(f"/v1/aliases/{bad}", json={"model_id": model_id}).json()["field"] == "name"
