"""What must hold when applications rely on the service."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from epochal.server.api.express import LONGEST_QUERY
from harness.servers import until
from harness.stack import open_stack
from tests.server.serving.customers import as_csv, customers

ROWS = [[0, 1], [0.4, 0.6]]
TENSOR = {"name": "input", "shape": [2, 2], "datatype": "FP32", "data": ROWS}
PREDICT_KEY = {"Authorization": "Bearer for-applications"}


@pytest.fixture(scope="module")
def keyed():
    with open_stack(api_key="for-operators", predict_key="for-applications") as stack:
        stack.serve("--web-workers", 2)
        yield stack


@pytest.fixture(scope="module")
def model_ids(keyed):
    return [keyed.api.train({"dataset": "xor", "seed": seed})["model_id"] for seed in range(3)]


def ask_v1(client):
    reply = client.post("/v1/models/live/predict", json={"inputs": ROWS}).raise_for_status().json()
    return reply["model_id"], np.ravel(reply["probabilities"]).tolist()


def ask_v2(client):
    reply = client.post("/v2/models/live/infer", json={"inputs": [TENSOR]}).raise_for_status()
    return reply.json()["model_version"], reply.json()["outputs"][1]["data"]


def test_alias_switches_under_load_fail_nothing_and_mix_nothing(keyed, model_ids):
    api, stop, seen = keyed.api, threading.Event(), []
    answers = {id: np.ravel(api.predict(id, ROWS)["probabilities"]).tolist() for id in model_ids}
    assert len(set(map(tuple, answers.values()))) == 3

    def application(ask):
        # A new connection for each request, so that both API processes get some.
        headers = PREDICT_KEY | {"Connection": "close"}
        with httpx.Client(base_url=keyed.url, headers=headers, timeout=60, trust_env=False) as http:
            while not stop.is_set():
                seen.append(ask(http))

    def switch(model_id):
        api.put("/v1/aliases/live", json={"model_id": model_id}).raise_for_status()

    def wait_until(condition):
        until(lambda: condition() or any(client.done() for client in clients))

    switch(model_ids[0])
    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(application, ask) for ask in (ask_v1, ask_v2) * 2]
        try:
            wait_until(lambda: len(seen) > 20)
            for number in range(1, 101):
                switch(model_ids[number % 2])
            switch(model_ids[2])
            wait_until(lambda: {model_id for model_id, _ in seen[-50:]} == {model_ids[2]})
        finally:
            stop.set()
    for client in clients:
        client.result()
    assert {model_id for model_id, _ in seen} == set(model_ids)
    assert all(answer == answers[model_id] for model_id, answer in seen)


@pytest.mark.parametrize("query", ["", "?" + "&" * (LONGEST_QUERY + 1)], ids=["express", "flask"])
def test_both_ways_in_check_the_key_and_answer_alike(keyed, model_ids, query):
    url, body = f"{keyed.url}/v1/models/{model_ids[0]}/predict{query}", {"inputs": ROWS}
    with httpx.Client(trust_env=False, timeout=60) as http:
        for wrong in ("", "Bearer", "Bearer nope", "Basic for-applications"):
            assert http.post(url, json=body, headers={"Authorization": wrong}).status_code == 401
        reply = http.post(url, json=body, headers=PREDICT_KEY)
        assert reply.json() == keyed.api.predict(model_ids[0], ROWS)
        assert reply.headers["Content-Type"] == "application/json"
        refusal = http.post(url, json={"inputs": [[1]]}, headers=PREDICT_KEY)
        assert refusal.headers["Content-Type"] == "application/problem+json"
        assert http.get(url, headers=PREDICT_KEY).is_client_error
        assert http.post(f"{keyed.url}/v1/scorings", headers=PREDICT_KEY).status_code == 403
    counted = 'count{method="POST",route="/v1/models/<ref>/predict",status="%d"}'
    assert all(counted % status in keyed.api.get("/metrics").text for status in (200, 401, 422))


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "https://a.example"}, {"Sec-Fetch-Site": "cross-site"}, {"Host": "a.example"}],
    ids=str,
)
def test_other_web_pages_cannot_predict_on_a_keyless_server(api, xor_model, headers):
    for path in (f"/v1/models/{xor_model}/predict", f"/v2/models/{xor_model}/infer"):
        assert api.post(path, json={"inputs": ROWS}, headers=headers).status_code == 403


def reported_and_predicted(api, table, target, other):
    rows = customers(200, seed=4)
    spec = {"dataset": table, "test_dataset": api.upload(as_csv(rows))["id"], "target": target}
    job = api.train(spec | {"ignore": [other], "training": {"epochs": 3}})
    truth = np.array([row[target] for row in rows])
    return api.model(job)["metrics"]["test"], api.predict(job["model_id"], rows), truth


def test_reported_class_figures_are_those_of_the_endpoint(api, table):
    reported, reply, truth = reported_and_predicted(api, table, "plan", "worth")
    classes, predicted = reply["classes"], np.array(reply["predictions"])
    assert reported["accuracy"] == pytest.approx(np.mean(predicted == truth), abs=1e-12)
    shares = np.array(reply["probabilities"])[truth[:, None] == np.array(classes)]
    assert reported["log_loss"] == pytest.approx(-np.log(shares).mean(), rel=1e-6)
    counts = [[np.sum((truth == a) & (predicted == b)) for b in classes] for a in classes]
    assert reported["confusion_matrix"] == counts


def test_reported_errors_are_those_of_the_endpoint(api, table):
    reported, reply, truth = reported_and_predicted(api, table, "worth", "plan")
    errors = reply["predictions"] - truth
    assert reported["rmse"] == pytest.approx(math.sqrt(np.mean(errors**2)), rel=1e-9)
    assert reported["mae"] == pytest.approx(np.mean(np.abs(errors)), rel=1e-9)
    assert reported["r2"] == pytest.approx(1 - np.mean(errors**2) / truth.var(), rel=1e-9)
