import pytest
from sqlalchemy import event

from epochal.server.serving.model_cache import ModelCache
from epochal.server.store import aliases
from epochal.server.store.database import Database
from epochal.settings import Settings
from harness.servers import missing_servers
from harness.stack import open_stack

ROWS = {"inputs": [[0, 1]]}


def test_an_alias_that_moves_during_a_load_is_not_remembered(service, xor_model, plan_model):
    database = Database(Settings(home=service.env["EPOCHAL_HOME"]))
    cache, moves = ModelCache(database, 10**9), [plan_model]

    def point(model_id):
        with database.write() as connection:
            aliases.point(connection, "moving", model_id, "set")

    @event.listens_for(database.engine, "before_cursor_execute")
    def move_before_the_weights_are_read(_connection, _cursor, statement, *_):
        if "FROM blobs" in statement and moves:
            point(moves.pop())

    point(xor_model)
    assert [cache.get("moving").id for _ in range(2)] == [xor_model, plan_model]
    service.api.delete("/v1/aliases/moving").raise_for_status()


def test_a_deletion_is_seen_by_the_next_request(api):
    jobs = [api.train({"dataset": "xor", "seed": seed}) for seed in range(2)]
    first, second = (job["model_id"] for job in jobs)
    api.put("/v1/aliases/brief", json={"model_id": first}).raise_for_status()
    deleted = {"brief": "aliases/brief", first: f"models/{first}", second: f"jobs/{jobs[1]['id']}"}
    for ref, path in deleted.items():
        assert api.post(f"/v1/models/{ref}/predict", json=ROWS).status_code == 200
        api.delete(f"/v1/{path}").raise_for_status()
        assert api.post(f"/v1/models/{ref}/predict", json=ROWS).status_code == 404


@pytest.fixture
def scaled():
    if missing := missing_servers():
        pytest.skip(f"needs {missing} installed")
    with open_stack("scaled") as stack:
        stack.serve()
        yield stack


def test_warm_models_outlast_other_deletions_and_the_database(scaled):
    api = scaled.api
    kept, other = api.train({"dataset": "xor", "alias": "kept"}), api.train({"dataset": "xor"})
    expected = api.predict("kept", ROWS["inputs"])
    api.delete(f"/v1/jobs/{other['id']}").raise_for_status()
    scaled.postgres.crash()
    for ref in ("kept", kept["model_id"]):
        assert api.predict(ref, ROWS["inputs"]) == expected
    assert api.post("/v1/models/cold/predict", json=ROWS).status_code == 503
