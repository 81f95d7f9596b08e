"""A change to an alias can name the model that it is meant to replace."""

import secrets

import pytest


def train(api, count):
    jobs = [api.submit({"dataset": "xor", "seed": seed}) for seed in range(count)]
    return [api.finish(job)["model_id"] for job in jobs]


def point(api, path, model_id, **query):
    return api.put(path, json={"model_id": model_id}, params=query)


@pytest.fixture(scope="module")
def models(api):
    return train(api, 3)


@pytest.fixture
def path():
    return f"/v1/aliases/expected-{secrets.token_hex(4)}"


def test_a_change_that_expects_another_model_changes_nothing(api, models, path):
    a, b, c = models
    assert "does not exist" in point(api, path, a, expect=b).json()["detail"]
    assert point(api, path, a, expect="none").json()["rollbacks"] == []
    for _ in range(2):  # as when the first reply is lost
        assert point(api, path, b, expect=a).json()["rollbacks"] == [a]
    for reply in (
        point(api, path, c, expect="none"),
        point(api, path, c, expect=a),
        api.post(f"{path}/rollback", params={"expect": a}),
        api.delete(path, params={"expect": a}),
    ):
        assert reply.status_code == 409
        assert f"now names {b}" in reply.json()["detail"]
    assert [change["model_id"] for change in api.items(f"{path}/history")] == [b, a]
    assert api.delete(path, params={"expect": b}).status_code == 204


def test_a_rollback_can_name_where_it_leads(api, models, path):
    a, b, c = models
    for model_id in a, b, c, b:
        point(api, path, model_id)
    assert api.read(path)["rollbacks"] == [c, b, a]
    assert api.post(f"{path}/rollback", params={"expect": b, "to": a}).status_code == 409
    assert api.post(f"{path}/rollback", params={"expect": b, "to": c}).json()["rollbacks"] == [b, a]


def test_rollbacks_end_before_a_deleted_model(api, models, path):
    a, b, c = models
    (doomed,) = train(api, 1)
    for model_id in a, doomed, b, c:
        point(api, path, model_id)
    api.delete(f"/v1/models/{doomed}").raise_for_status()
    assert api.read(path)["rollbacks"] == [b]
    assert api.post(f"{path}/rollback").json()["rollbacks"] == []
    assert f"{doomed}, is deleted" in api.post(f"{path}/rollback").json()["detail"]
