"""Whole-number ids are categories, and are still sent as numbers."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def shops(api):
    random = np.random.default_rng(0)
    means, store, x = random.normal(0, 3, 300), random.integers(0, 300, 4000), random.random(4000)
    sales = random.normal(means[store] + x, 0.8)
    rows = pd.DataFrame({"store_id": store + 1, "x": x, "sales": sales})
    dataset = api.upload(rows.to_csv(index=False))["id"]
    model = api.train({"dataset": dataset, "target": "sales"})["model_id"]
    return api.read(f"/v1/models/{model}"), means


def test_each_id_gets_its_own_level_and_new_ids_are_reported_on(shops):
    metrics = shops[0]["metrics"]
    assert metrics["test"]["r2"] > 0.9
    assert metrics["new_groups"]["r2"] < 0.1
    assert (metrics["worse"], metrics["later_rows"]) == (["new_groups"], None)


def test_an_id_is_the_same_however_it_is_sent(api, shops):
    model, means = shops
    reply = api.predict(model["id"], [{"store_id": id_, "x": 0.5} for id_ in (17, 17.0, "17", 999)])
    first, *same, _ = reply["predictions"]
    assert same == [first, first]
    assert first == pytest.approx(means[16] + 0.5, abs=1)
    (warning,) = reply["warnings"]
    assert "never saw '999'" in warning
    for datatype, value in (("INT64", 17), ("FP64", 17.0), ("BYTES", "17")):
        inputs = [
            {"name": "store_id", "datatype": datatype, "shape": [1], "data": [value]},
            {"name": "x", "datatype": "FP64", "shape": [1], "data": [0.5]},
        ]
        answer = api.post(f"/v2/models/{model['id']}/infer", json={"inputs": inputs}).json()
        assert answer["outputs"][0]["data"] == [pytest.approx(first)]
