"""`coverage` and `explain`, by every route."""

import io
import json

import polars as pl
import pytest
from werkzeug.test import EnvironBuilder

from epochal.data.sources import Values
from epochal.model.trained import Model
from epochal.server.api.express import LONGEST_QUERY, Routes
from epochal.server.app import create_app
from epochal.server.operations.service import Service
from epochal.server.serving import parts
from epochal.server.store.migrate import migrate
from epochal.settings import Settings
from epochal.specs.predictions import PredictionOptions
from tests.server.serving.customers import as_csv, customers, from_csv
from tests.server.serving.test_scorings import result_of, submit

BOTH = {"coverage": 0.9, "explain": 3}


def ask(api, model, rows, accept="application/json", **query):
    path, headers = f"/v1/models/{model}/predict", {"Accept": accept}
    return api.post(path, json={"inputs": rows}, params=query, headers=headers)


def exported(api, model):
    return Model.from_bytes(api.get(f"/v1/models/{model}/export").content)


def reasons_in(row):
    fields = [
        [row[f"reason_{at}_{name}"] for name in ("column", "value", "effect")] for at in "123"
    ]
    return [(column, value or "", float(effect)) for column, value, effect in fields]


def as_written(reasons):
    return [
        (it["column"], "" if it["value"] is None else str(it["value"]), it["effect"])
        for it in reasons
    ]


@pytest.mark.parametrize("count", [1, 1700])
def test_a_reply_holds_what_the_model_itself_gives(api, plan_model, worth_model, count):
    rows = customers(count, seed=1)
    for model, names in (plan_model, ["sets"]), (worth_model, ["lower", "upper"]):
        reply, loaded = ask(api, model, rows, **BOTH).json(), exported(api, model)
        own = loaded.predict(rows, **BOTH)
        for name in "predictions", "reasons", *names:
            assert reply[name] == getattr(own, name)
            assert len(reply[name]) == count
        assert reply.keys() - ask(api, model, rows).json().keys() == {"reasons", *names}
    inputs = loaded.encoding.read(Values(rows))
    assert (len([*parts.predict_in_parts(loaded, inputs, explain=3)]) > 1) == (count > 1)


@pytest.mark.parametrize("count", [1, 60])
def test_a_csv_reply_has_them_as_columns(api, plan_model, worth_model, count):
    rows = customers(count, seed=2)
    for model in plan_model, worth_model:
        expected = ask(api, model, rows, **BOTH).json()
        written = from_csv(ask(api, model, rows, "text/csv", **BOTH).content)
        assert [*map(reasons_in, written)] == [*map(as_written, expected["reasons"])]
        if model == plan_model:
            assert [json.loads(row["set"]) for row in written] == expected["sets"]
        else:
            for end in "lower", "upper":
                assert [float(row[end]) for row in written] == expected[end]


@pytest.mark.parametrize("count", [1, 2])
def test_a_value_never_runs_as_a_formula(api, plan_model, count):
    rows = count * [{"age": -1e-7, "spend": None, "region": '=A1,"b"', "joined": "2001-02-03"}]
    for verbatim, region in (False, '\'=A1,"b"'), (True, '=A1,"b"'):
        reply = ask(api, plan_model, rows, "text/csv", explain=4, verbatim=verbatim)
        row = from_csv(reply.content)[-1]
        values = {row[f"reason_{at}_column"]: row[f"reason_{at}_value"] for at in "1234"}
        assert values == {
            "age": "-0.0000001",
            "spend": "",
            "region": region,
            "joined": "2001-02-03",
        }


def test_a_run_gives_them_as_a_request_does(api, plan_model, worth_model):
    rows = customers(1700, seed=3)
    rows[:1600] = 1600 * [rows[0] | {"age": None, "spend": None, "region": None, "joined": None}]
    table = api.upload(as_csv(rows))["id"]
    expected = ask(api, plan_model, rows, **BOTH).json()
    frame = pl.read_parquet(
        io.BytesIO(result_of(api, submit(api, plan_model, table, format="parquet", **BOTH)))
    )
    assert frame["set"].to_list() == expected["sets"]
    assert [*map(reasons_in, frame.to_dicts())] == [*map(as_written, expected["reasons"])]

    written = result_of(api, submit(api, worth_model, table, keep=[], **BOTH))
    assert written == ask(api, worth_model, rows, "text/csv", **BOTH).content


@pytest.mark.parametrize(
    "query",
    [{"explain": 0}, {"explain": 31}, {"explain": "all"}, {"coverage": 90}, {"explian": 3}],
    ids=str,
)
def test_a_wrong_option_is_refused_by_name(api, plan_model, table, query):
    run = api.post("/v1/scorings", json={"model": plan_model, "dataset": table, **query})
    for reply in ask(api, plan_model, customers(1), **query), run:
        assert reply.status_code == 422
        assert next(iter(query)) in reply.json()["detail"]


def test_what_a_model_cannot_give_is_refused_at_once(api, xor_model):
    run = api.post("/v1/scorings", json={"model": xor_model, "dataset": "xor", "explain": 1})
    for reply in ask(api, xor_model, [[0, 1]], explain=1), run:
        assert reply.status_code == 422
        assert "learned from arrays" in reply.json()["detail"]


def test_too_many_rows_to_explain_are_sent_to_a_scoring_run(api, plan_model):
    reply = ask(api, plan_model, 62_501 * customers(1), explain=1)
    assert reply.status_code == 413
    assert "scoring run: 250,004 is over the limit max_explained_cells" in reply.json()["detail"]


def test_the_schema_describes_them(api):
    schema = api.get("/openapi.json").json()
    parameters = schema["paths"]["/v1/models/{ref}/predict"]["post"]["parameters"]
    assert {it["name"] for it in parameters if it.get("description")} >= BOTH.keys()
    shapes = {
        name: it.get("properties", {}) for name, it in schema["components"]["schemas"].items()
    }
    assert shapes["ScoringSpec"].keys() >= BOTH.keys()
    assert shapes["Predictions"].keys() >= {"lower", "upper", "sets", "reasons"}
    assert [*shapes["Reason"]] == ["column", "value", "effect"]


def test_text_that_is_not_unicode_is_no_server_error(api, plan_model):
    body = rb'{"inputs": [{"age": 1, "spend": 2, "region": "a\ud800", "joined": null}]}'
    reply = api.post(f"/v1/models/{plan_model}/predict?explain=4", content=body)
    assert reply.status_code == 400


def test_only_valid_queries_skip_flask(tmp_path):
    service = Service(Settings(home=tmp_path))
    migrate(service.database)
    routes = Routes(create_app(service), service.settings)
    service.database.engine.dispose()

    def question(url):
        environ = EnvironBuilder(url, method="POST").get_environ()
        return routes.question(routes.find(environ), environ)

    asked = question("/v1/models/m/predict?explain=3&coverage=0%2E9&explain=4")
    assert asked.options == PredictionOptions(**BOTH)
    for query in "explain=0", "explain=", "other=1", "&" * (LONGEST_QUERY + 1):
        assert question(f"/v1/models/m/predict?{query}") is None
    assert question("/v2/models/m/infer")
    assert question("/v2/models/m/infer?explain=3") is None
