import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epochal.data.sources import table_file
from epochal.errors import Invalid
from epochal.limits import Limits


def chances(trained, *rows):
    return trained.model.predict(list(rows)).probabilities.tolist()


def test_columns_are_matched_by_name(churn, row):
    backwards = dict(reversed(row.items()))
    extra = row | {"churn": "Yes", "colour": "red"}
    assert chances(churn, backwards) == chances(churn, extra) == chances(churn, row)


def test_an_absent_column_is_named(churn, row):
    del row["income"]
    with pytest.raises(Invalid, match="income"):
        churn.model.predict([row])


def test_a_bad_cell_names_its_row_and_column(churn, row):
    with pytest.raises(Invalid, match=r"Row 2.*age"):
        churn.model.predict([row, row | {"age": "old"}])


def test_lists_are_in_column_order_with_or_without_unused_columns(churn, row):
    used = list(row.values())
    whole = [1, *used, 14.62, "a note", "Yes", 5.0]
    no_target = [*whole[:-2], whole[-1]]
    assert chances(churn, used) == chances(churn, whole) == chances(churn, no_target)
    assert chances(churn, used) == chances(churn, row)


def test_an_unseen_category_is_predicted_with_a_warning(churn, row):
    prediction = churn.model.predict([row, row | {"region": "Mars"}])
    assert len(prediction.predictions) == 2
    [warning] = prediction.warnings
    assert all(word in warning for word in ("Row 2", "'region'", "'Mars'"))
    [warning] = churn.model.predict([row | {"region": "Mars"}] * 500).warnings
    assert "500 such cells" in warning


def test_a_number_reads_the_same_however_it_is_sent(churn, row):
    csv = b"age,region,income,joined\n30,EU,48000.5,2020-03-01\n"
    as_csv = churn.model.predict_from(table_file(csv, Limits())).probabilities.tolist()
    for age in (30, 30.0, "30"):
        assert chances(churn, row | {"age": age}) == as_csv


def test_a_row_gets_one_answer_alone_in_a_batch_and_in_any_form(lab, table, customers, churn):
    model, csv = churn.model, customers.to_csv(index=False).encode()
    rows = json.loads(customers.astype({"joined": str}).to_json(orient="records"))
    assert any(row["age"] is None for row in rows[:60])
    together = model.predict(rows).probabilities
    alone = [model.predict([row]).probabilities[0] for row in rows[:60]]
    np.testing.assert_array_equal(alone, together[:60])
    for prediction in (
        model.predict(customers),
        model.predict(pl.from_dicts(rows)),
        model.predict_from(table_file(csv, Limits())),
        model.predict_from(lab.load(table)),
    ):
        np.testing.assert_array_equal(prediction.probabilities, together)


def test_na_is_a_region_and_a_missing_number(churn, row):
    assert churn.model.inputs["columns"][1]["categories"] == ["APAC", "EU", "NA"]
    assert chances(churn, row | {"region": "NA"}) != chances(churn, row | {"region": None})
    assert chances(churn, row | {"age": "NA"}) == chances(churn, row | {"age": None})


def test_a_postcode_stays_text(lab):
    name = lab.upload("zip,y\n" + "02134,a\n10001,b\n" * 40)
    prediction = lab.train(name, target="y").model.predict([{"zip": "02134"}, {"zip": "10001"}])
    assert (prediction.predictions, prediction.warnings) == (["a", "b"], [])


@pytest.mark.parametrize(
    "labels", [["No", "Yes"], [3, 5, 9], [-1, 2, 10], ["01", "02"], ["1", "x"]]
)
def test_labels_come_back_as_they_were_spelled(lab, labels):
    x = np.arange(90) % len(labels)
    name = lab.upload({"x": x, "y": [labels[i] for i in x]})
    prediction = lab.train(name, target="y").model.predict([[i] for i in range(len(labels))])
    assert json.dumps([prediction.predictions, prediction.classes]) == json.dumps([labels, labels])


def test_ids_constants_and_text_are_left_out_and_named(churn, row):
    assert [column["name"] for column in churn.model.inputs["columns"]] == list(row)
    assert churn.warned("id", "'customer_id'")
    assert churn.warned("constant", "'pressure'")
    assert churn.warned("text", "'note'")
    assert chances(churn, row | {"pressure": 14.63}) == chances(churn, row | {"pressure": 14.62})


def test_a_constant_with_gaps_counts_only_as_present_or_not(lab):
    name = lab.upload({"p": [14.62, None] * 40, "y": ["a", "b"] * 40})
    trained = lab.train(name, target="y")
    assert trained.model.predict([[14.62], [None]]).predictions == ["a", "b"]
    assert chances(trained, [14.63]) == chances(trained, [14.62])


def test_keep_brings_an_id_back_and_a_lone_count_is_no_id(lab, table):
    kept = lab.prepare(table, target="churn", keep=["customer_id"])
    assert kept.encoding.inputs[0].name == "customer_id"
    line = lab.train(lab.upload({"x": range(100), "y": np.arange(100) * 2.5}), target="y")
    assert line.model.predict([[40]]).predictions == [pytest.approx(100, abs=5)]


def test_the_weekday_and_hour_of_a_date_are_learned(lab):
    hours = np.random.default_rng(0).choice(24 * 700, 1500, replace=False)
    times = pd.Timestamp("2021-01-04") + pd.to_timedelta(hours, "h")
    open_ = (times.day_of_week < 5) & (times.hour >= 9) & (times.hour < 17)
    name = lab.upload({"when": times, "open": open_.astype(int)})
    assert lab.train(name, target="open", time_column="when").report.test["accuracy"] > 0.97


def test_very_many_categories_give_a_bounded_network(lab):
    shops = [f"shop {i % 6000}" for i in range(18_000)]
    name = lab.upload({"shop": shops, "y": np.arange(18_000) / 7}, types={"shop": "category"})
    assert lab.prepare(name, target="y").encoding.width < 2_100


@given(st.floats(allow_infinity=False), st.floats(allow_infinity=False))
def test_wild_numbers_give_finite_answers(churn, spend, age, income):
    rows = [{"age": age, "region": None, "income": income, "joined": "9999-12-31"}]
    assert churn.model.predict(rows).probabilities.sum() == pytest.approx(1, abs=1e-5)
    assert 0.5e6 < spend.model.predict(rows).predictions[0] < 1.5e6


def test_wild_training_values_do_not_spoil_a_column(lab):
    x = np.random.default_rng(0).normal(size=300)
    y = np.where(x > 0, "high", "low")
    x[:2] = 1e308, -1e308
    assert lab.train(lab.upload({"x": x, "y": y}), target="y").report.test["accuracy"] > 0.9


def test_the_examples_make_a_valid_row(churn):
    example = {column["name"]: column["example"] for column in churn.model.inputs["columns"]}
    assert churn.model.predict([example]).warnings == []


@pytest.mark.parametrize("rows", [[], {"age": 3}, "rows", None, [3], [[1, 2]]], ids=repr)
def test_what_is_not_a_list_of_rows_is_refused(churn, rows):
    with pytest.raises(Invalid):
        churn.model.predict(rows)
