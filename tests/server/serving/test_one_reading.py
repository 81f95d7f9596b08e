"""A row means the same by every route: what it meant in the model's training file."""

import io
import json
import secrets
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from epochal import Client
from epochal.errors import Invalid
from epochal.model.trained import Model
from tests.data.reading.writers import workbook
from tests.server.serving.routes import BRIEF, WHOLE, Routes, Rows, checked

FIRST_DAY = date(2023, 1, 1)


def text(values, form="{}"):
    return [form.format(value) for value in values]


def swapped(written):
    return written.translate(str.maketrans(".,", ",."))


NUMBERS = {
    "plain": lambda n: f"{n / 8}",
    "grouped": lambda n: f"{n * 25:,}",
    "three decimals": lambda n: f"{1 + n / 64:.3f}",
    "kilos": lambda n: f"{n / 2} kg",
    "dollars": lambda n: f"${n * 12.5:,.2f}",
    "percent": lambda n: f"{n / 4}%",
}
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]
CATEGORIES = [["NA", "EU", "Asia"], ["1.1", "1.10", "beta"], ["007", "7", "x"], ["Yes", "No"]]
ODD_CELLS = ["", "NA", "?", "oops", "12 lb", "€5", "1,234", "1.234", "04/07/2023", "TRUE", "1"]


@settings(max_examples=25, suppress_health_check=[HealthCheck.too_slow])
@given(
    number=st.sampled_from(list(NUMBERS)),
    comma=st.booleans(),
    day=st.sampled_from(DATES),
    categories=st.sampled_from(CATEGORIES),
    strays=st.booleans(),
    count=st.sampled_from([3, 12, 70]),
    odd=st.lists(st.tuples(st.sampled_from("ndc"), st.sampled_from(ODD_CELLS)), max_size=2),
    seed=st.integers(0, 99),
)
def test_every_route_gives_the_same_predictions_or_the_same_refusal(
    service, number, comma, day, categories, strays, count, odd, seed
):
    random, write = np.random.default_rng(seed), swapped if comma else str

    def draw(rows, days, kinds):
        amounts = random.integers(41, 200, rows).tolist()
        return {
            "n": [write(NUMBERS[number](n)) for n in amounts],
            "d": [f"{FIRST_DAY + timedelta(n):{day}}" for n in random.choice(days, rows).tolist()],
            "c": random.choice(kinds, rows).tolist(),
            "y": [write(f"{n + row / 100:.2f}") for row, n in enumerate(amounts)],
        }

    training = draw(90, 300, categories)
    training["n"][5:7] = ["ask", "later"] if strays else training["n"][5:7]
    routes = Routes(service, Rows(training, ";" if comma else ","))
    # New rows that say little of their own notation: early days, and few categories.
    new = draw(count, 11, categories[: random.integers(1, 3)])
    for row, (name, cell) in enumerate(odd):
        new[name][row] = cell
    outcome = routes.agreed(Rows(new, random.choice([",", ";", "\t"]).item()))
    assert odd or len(outcome[0]) == count


def close(outcome, expected, within):
    predictions, warnings = outcome
    assert predictions == pytest.approx(sorted(expected), abs=within)
    return warnings


def test_na_stays_a_region(service):
    regions, x = ["NA", "Europe", "Asia"] * 40, np.arange(120) / 100
    y = [100 * (region == "NA") + n for region, n in zip(regions, x, strict=True)]
    routes = Routes(service, Rows({"region": regions, "x": text(x), "y": text(y)}))
    new = {"id": ["1", "2"], "region": ["NA", "Asia"], "x": ["0.5", "NA"], "y": ["100", "1"]}
    assert close(routes.agreed(Rows(new)), [100, 0], 10) == []


def test_a_point_still_groups_thousands(service):
    amounts = range(500, 9500, 75)
    cells = {"qty": text(amounts, "{:,}"), "y": [f"{n / 100:.2f}" for n in amounts]}
    routes = Routes(service, Rows({name: [*map(swapped, cells[name])] for name in cells}, ";"))
    for separator in ",;":
        new = Rows({"qty": ["4.500", "1.200"], "y": ["45", "12"]}, separator)
        assert close(routes.agreed(new), [45, 12], 5) == []


@pytest.mark.parametrize(
    ("trained", "sent"), [("{} kg", "{} lb"), ("${}", "€{}"), ("{} kg", "{}%"), ("{}%", "${}")]
)
def test_another_unit_is_refused_though_words_are_not(service, trained, sent):
    weights = ["about", *text(range(51, 130), trained)]
    routes = Routes(service, Rows({"w": weights, "y": text(range(50, 130))}))
    refusal = routes.agreed(Rows({"w": text(range(90, 105), sent), "y": text(range(15))}))
    assert all(repr(unit.format("").strip()) in refusal for unit in ("w", trained, sent))
    assert "15 such cells" in refusal


def test_a_point_that_training_never_had_is_settled_by_the_rows_or_warned_of(service):
    amounts = range(500, 9500, 75)
    cells = {"qty": text(amounts), "y": [swapped(f"{n / 100:.2f}") for n in amounts]}
    routes = Routes(service, Rows(cells, ";"))
    new = Rows({"qty": ["4.500", "1200"], "y": ["45,5", "12"]}, ";")
    assert close(routes.agreed(new), [45, 12], 5) == []
    _, warnings = routes.agreed(Rows({"qty": ["4.500", "1200"], "y": ["45", "12"]}, ";"))
    assert "'4.500' is read with a decimal point" in " ".join(warnings)


def test_thousands_in_a_file_of_commas_are_warned_of(service):
    amounts = [swapped(f"{n * 100.125:,}") for n in range(60)]
    routes = Routes(service, Rows({"x": amounts, "y": text(range(60))}, ";"))
    assert "groups thousands" in routes.csv(Rows({"id": ["1"], "x": ["3.125"]}))[1][0]
    assert routes.csv(Rows({"id": ["1"], "x": ["3.125"]}, ";"))[1] == []


def test_a_day_stays_first(service):
    days = [f"{FIRST_DAY + timedelta(n):%d/%m/%Y}" for n in range(0, 365, 2)]
    routes = Routes(service, Rows({"d": days, "y": text(range(0, 365, 2))}))
    new = Rows({"d": ["04/07/2023", "01/02/2023"], "y": ["184", "31"]})
    assert close(routes.agreed(new), [184, 31], 20) == []


def test_categories_that_look_like_numbers_stay_apart(service):
    routes = Routes(service, Rows({"v": ["1.1", "1.10", "beta"] * 40, "y": ["0", "50", "99"] * 40}))
    assert close(routes.agreed(Rows({"v": ["1.10"] * 2, "x": ["1", "2"]})), [50, 50], 5) == []


@pytest.mark.parametrize("field", ["test_dataset", "validation_dataset"])
def test_held_out_labels_and_cells_are_read_as_training_s_were(api, field):
    training = "v,y\n" + "1.1,2.5\n1.10,2.50\nbeta,other\n" * 40
    held = api.upload("v,y\n" + "1.10,2.50\n" * 10)["id"]
    job = api.train({"dataset": api.upload(training)["id"], "target": "y", field: held})
    figures = api.model(job)["metrics"][field.removesuffix("_dataset")]
    assert (figures["rows"], figures["accuracy"]) == (10, 1)


@pytest.mark.parametrize("name", ["цена", "price"])
def test_a_model_reads_its_training_file_s_encoding(service, name):
    cells = {name: ["да", "нет", "может"] * 30, "y": ["0", "50", "99"] * 30}
    routes = Routes(service, Rows(cells, encoding="cp1251"), encoding="cp1251")
    expected = routes.agreed(Rows(cells))
    assert (len(set(expected[0])), expected[1]) == (3, [])
    for route in ("csv", "scoring", "client", "test_dataset"):
        assert routes.outcome(route, Rows(cells, encoding="cp1251")) == expected


@pytest.mark.parametrize(
    ("head", "separator", "options"),
    [
        ("Size (m2),Price\n", ",", {"columns": "x,y"}),
        ("", ",", {"columns": "x,y"}),
        ("x:y\n", ":", {"separator": ":"}),
        ("x;y\n1.5;3\n", ";", {"decimal": "comma"}),
    ],
)
def test_a_model_predicts_its_own_file_however_that_was_opened(api, head, separator, options):
    form = "{:,}" if "decimal" in options else "{}"
    rows = (f"{swapped(form.format(1000 + 50 * n))}{separator}{n}\n" for n in range(80))
    file = head + "".join(rows)
    dataset = api.upload(file, **options)
    job = api.train({"dataset": dataset["id"], "target": "y", **BRIEF, **WHOLE})
    path = f"/v1/models/{job['model_id']}"
    reply = api.post(f"{path}/predict", content=file, headers={"Content-Type": "text/csv"}).json()
    reported = [value for value, _ in api.read(f"{path}/insight")["predicted_actual"]]
    assert (sorted(reply["predictions"]), reply["warnings"]) == (sorted(reported), [])


def own_file(api, job, file):
    """The model's reply for the file, once that is seen to agree with its report."""
    path = f"/v1/models/{job['model_id']}"
    reply = checked(api.post(f"{path}/predict", content=file, headers={"Content-Type": "text/csv"}))
    reported = [value for value, _ in api.read(f"{path}/insight")["predicted_actual"]]
    assert sorted(reply["predictions"]) == sorted(reported)
    return reply


def lines(header, write):
    return header + "".join(f"{write(n)}\n" for n in range(60))


NUMBERED = lines("a,y\n", lambda n: f"{1000.5 + 100 * n},{n}")
DATED = lines("a,y\n", lambda n: f"{FIRST_DAY + timedelta(5 * n)},{n}")


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        (NUMBERED, lines("a;y\n", lambda n: f"{n // 10 + 1}.{n % 10}00;{n}"), {"decimal": "comma"}),
        (NUMBERED, NUMBERED + "bad,3\n", {"types": "a:number"}),
        (NUMBERED, lines("", lambda n: f"{n},{1000 + 100 * n}"), {"columns": "y,a"}),
        (NUMBERED, NUMBERED.replace(",", ":"), {"separator": ":"}),
        (
            DATED,
            lines("a,y\n", lambda n: f"{n % 7 + 1}/{n % 9 + 1}/2023,{n}"),
            {"date_order": "dmy"},
        ),
    ],
    ids=["decimal", "types", "columns", "separator", "date_order"],
)
def test_a_continued_model_predicts_its_own_file(api, first, second, options):
    parent = api.train({"dataset": api.upload(first)["id"], "target": "y", **BRIEF})
    dataset = api.upload(second, **options)["id"]
    own_file(api, api.train({"dataset": dataset, "init_from": parent["model_id"], **WHOLE}), second)


@pytest.mark.parametrize(
    ("header", "first", "second", "options"),
    [
        ("a,y", lambda n: f"{n},{('1.1', '1.10', 'b')[n % 3]}", [0, 1, 3, 4, 6, 7], {}),
        ("a,y", lambda n: f"{n},{n % 50} kg", [*range(5)] * 9, {}),
        ("a,y", lambda n: f"code {n % 45},{n % 45 / 2}", range(45), {}),
        ("цена,y", lambda n: f"{n},{n / 2}", range(40), {"encoding": "cp1251"}),
    ],
    ids=["classes", "unit", "codes", "encoding"],
)
def test_a_continued_job_is_planned_as_its_parent_reads(api, header, first, second, options):
    def upload(rows, **given):
        file = "\n".join([header, *map(first, rows)]).encode(options.get("encoding", "utf-8"))
        return api.upload(file, **given)["id"]

    parent = api.train({"dataset": upload(range(180), **options), "target": "y", **BRIEF})
    assert api.train({"dataset": upload(second), "init_from": parent["model_id"]})["model_id"]


def test_a_header_that_was_replaced_by_its_own_names_is_replaced_again(api):
    file = lines("a,b,y\n", lambda n: f"{n},{n * 7 % 5},{n}")
    dataset = api.upload(file, columns="b,a,y")["id"]
    job = api.train({"dataset": dataset, "target": "y", **BRIEF, **WHOLE})
    assert "renamed" in own_file(api, job, file)["warnings"][0]


def test_a_model_prefers_the_sheet_that_it_learned_from(api, client):
    old, new = ([["a", "k", "y"], *([n + k, k, n] for n in range(60))] for k in (5, 0))
    file, result = workbook(old=old, new=new), io.BytesIO()
    dataset = api.upload(file, sheet="new")["id"]
    job = api.train({"dataset": dataset, "target": "y", **BRIEF, **WHOLE})
    own_file(api, job, file)
    client.score(job["model_id"], file, result, keep=["a", "k"])
    assert pl.read_csv(result.getvalue()).select("a", "k").rows() == [(n, 0) for n in range(60)]
    assert len(client.predict(job["model_id"], workbook(other=old[:4])).predictions) == 3


def test_kept_columns_come_from_a_file_in_the_training_file_s_encoding(client):
    file = lines("名前,y\n", lambda n: f"{'あ、。'[n % 3]},{n % 3}").encode("shift_jis")
    model, result = (
        client.train(client.upload(file, encoding="shift_jis"), target="y"),
        io.BytesIO(),
    )
    model.score(file, result, keep=["名前"])
    assert result.getvalue().decode().splitlines()[1].startswith("あ,0")


def test_words_among_numbers_are_missing_as_in_training(service):
    areas = [f"range {n}" if n % 6 == 0 else str(n) for n in range(150)]
    training = Rows({"area": areas, "y": text(range(150))})
    predictions, (warning,) = Routes(service, training).agreed(training)
    assert len(predictions) == 150
    assert all(part in warning for part in ("Row 1", "'area'", "'range 0'", "25 such", "missing"))


def test_a_word_is_refused_where_training_had_none_unless_the_type_is_set(service, api):
    routes = Routes(service, Rows({"x": text(range(60)), "y": text(range(60))}))
    new = Rows({"x": [*text(range(9)), "nine"], "y": text(range(10))})
    assert "Row 10, column 'x': 'nine'" in routes.agreed(new)
    with Client(service.url) as client:
        answer = client.predict(routes.model, new.file, types={"x": "number"})
    assert (len(answer.predictions), len(answer.warnings)) == (10, 1)


def test_names_may_differ_in_case_and_a_header_may_be_left_out(service):
    routes = Routes(service, Rows({"z": text(range(60)), "y": text(range(60))}))
    expected = routes.agreed(Rows({"Z": ["5", "40"], "y": ["5", "40"]}))
    headless = Rows({"5": ["40"], "6": ["41"]})
    for route in ("csv", "scoring", "test_dataset"):
        assert routes.outcome(route, headless) == expected


def test_truths_and_times_may_be_spelled_as_other_programs_do(service):
    days = [FIRST_DAY - timedelta(200 * n) for n in range(120)]
    cells = {"flag": ["0", "1"] * 60, "paid": ["True", "True", "False"] * 40, "born": text(days)}
    routes = Routes(service, Rows(cells | {"y": text(range(120))}))
    own = {"flag": ["1", "0"], "paid": ["True", "False"], "born": ["1999-05-01", "1970-01-11"]}
    other = {"flag": ["true", "FALSE"], "paid": ["1", "0"], "born": ["925516800000", "864000000"]}
    expected = routes.agreed(Rows(own))
    assert routes.agreed(Rows(other)) == expected
    frame = pd.DataFrame(
        {"flag": [True, False], "paid": [1, 0], "born": pd.to_datetime(own["born"])}
    )
    rows = json.loads(frame.to_json(orient="records", date_format="iso"))
    for row, milliseconds in zip(rows, other["born"], strict=True):
        row["born"] = int(milliseconds)
    reply = routes.api.predict(routes.model, rows)
    assert (sorted(reply["predictions"]), reply["warnings"]) == expected


@pytest.fixture
def client(service):
    with Client(service.url) as client:
        yield client


def by_every_python_route(client, model, frame, tmp_path):
    exported = Model.from_bytes(model.download(tmp_path / "model").read_bytes())
    model.score(frame, tmp_path / "scores.parquet")
    answers = [
        model.predict(frame).predictions,
        client.predict(model.id, frame).predictions,
        exported.predict(frame).predictions,
        pl.read_parquet(tmp_path / "scores.parquet")["prediction"].to_list(),
    ]
    assert all(answer == answers[0] for answer in answers)
    return answers[0]


def test_a_frame_suits_a_model_of_arrays(client, tmp_path):
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0.0, 1.0, 0.0, 1.0]})
    assert by_every_python_route(client, client.train("xor"), frame, tmp_path) == [0, 1, 1, 0]


def test_durations_and_small_floats_mean_the_same_everywhere(client, tmp_path):
    frame = pd.DataFrame({"wait": pd.to_timedelta(range(60), "m"), "x": np.float32(0.1)})
    frame["x"] *= np.arange(60, dtype=np.float32) % 7
    model = client.train(frame, np.arange(60) / 2, **BRIEF)
    predictions = by_every_python_route(client, model, frame, tmp_path)
    exported = Model.from_bytes(model.download(tmp_path / "model").read_bytes())
    assert exported.predict([{"wait": timedelta(0), "x": 0}]).predictions == predictions[:1]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, np.asarray])
def test_a_boolean_target_gives_booleans(client, api, form, tmp_path):
    x = np.arange(80.0)[:, None] % 2
    y = x[:, 0] > 0
    model = client.train(form(x), y, class_weights={True: 2})
    assert json.dumps(model.classes) == "[false, true]"
    frame = pd.DataFrame(x) if form is np.asarray else form(x)
    predictions = by_every_python_route(client, model, frame, tmp_path)
    assert (predictions == y).all()
    assert all(type(label) is bool for label in predictions)
    assert api.read(f"/v2/models/{model.id}")["outputs"][0]["datatype"] == "BOOL"


@pytest.mark.parametrize(("header", "typed"), [("score ", "score "), ("^a.*$",) * 2, ("*", "*")])
def test_any_name_can_be_a_target_or_an_input(client, header, typed):
    file = f"{header},ab,^x$\n" + "".join(f"{n % 2},{n % 2},{n % 5}\n" for n in range(60))
    dataset = client.upload(file.encode())
    model = client.train(dataset, target=typed, **BRIEF)
    assert model.predict([{"ab": 1, "^x$": 0}]).predictions == [1]
    model, result = client.train(dataset, target="ab", **BRIEF), io.BytesIO()
    model.score(file.encode(), result, keep=[typed])
    assert result.getvalue().decode().startswith(f"{typed.strip()},prediction")


def test_kept_columns_lose_nothing_and_follow_the_model_s_reading(client):
    model = client.train(client.upload(b"qty;y\n1.250;1,5\n2.500;2,5\n5.000;5,0\n"), target="y")
    notes = ["1", "2", "3", "4", "five", "6"]
    file, result = "qty,note\n" + "".join(f"4.500,{note}\n" for note in notes), io.BytesIO()
    model.score(file.encode(), result, keep=["qty", "note"])
    kept = pl.read_csv(result.getvalue())
    assert (kept["qty"].to_list(), kept["note"].to_list()) == ([4500] * 6, notes)


def test_a_holder_is_compared_by_its_own_reading(api):
    alias = secrets.token_hex(4)
    spec = {"target": "y", "task": "regression", "alias": alias, "validation": 0.3, **BRIEF}
    spec["keep"] = ["v"]  # It gives the target away, and is no leak.
    rows = "".join(f"{('1.1', '1.10', 'beta')[n % 3]},{n / 7},{n % 3 * 50}\n" for n in range(150))
    holder = api.train({"dataset": api.upload("v,x,y\n" + rows)["id"], **spec})
    # Here the categories pass for numbers, so the challenger cannot tell them apart.
    rows = "".join(f"{('1.1', '1.10')[n % 2]},{n / 7},{n % 2 * 50}\n" for n in range(150))
    job = api.train({"dataset": api.upload("v,x,y\n" + rows)["id"], **spec})
    assert api.read(f"/v1/aliases/{alias}")["model_id"] == holder["model_id"]
    assert any("The new model's rmse is" in warning for warning in job["warnings"]), job


def test_a_dataset_is_corrected_without_its_file(client):
    name, file = secrets.token_hex(4), b"d,zip,y\n01/02/2024,10115,1\n03/04/2024,80331,2\n"
    dataset = client.upload(file, name=name)
    assert "date_order=dmy" in dataset.warnings[0]
    with pytest.raises(Invalid, match="date_order=dmy"):
        client.submit(name, target="y")
    misread = dataset.id
    dataset.reread(date_order="dmy").reread(types={"zip": "category"})
    assert [column.type for column in dataset.columns] == ["date", "category", "number"]
    assert (dataset.columns[0].summary["min"], dataset.warnings) == ("2024-02-01", [])
    assert client.dataset(name).id == dataset.id != misread
    assert misread not in [each.id for each in client.datasets()]
    assert client.train(name, target="y").dataset_name == name
    assert dataset.reread(types={"ZIP": "number"}).columns[1].type == "number"
    with pytest.raises(Invalid, match="no column 'nope'"):
        dataset.reread(types={"nope": "date"})
    assert dataset.refresh().reread(afresh=True, date_order="mdy").options == {"date_order": "mdy"}
