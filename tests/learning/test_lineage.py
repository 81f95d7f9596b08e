import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epochal.data import fingerprints
from epochal.errors import Invalid
from epochal.learning.evaluation.contest import judge
from epochal.learning.lineage import Ancestor

BRIEF = {"training": {"epochs": 2}}


def shop(rows, seed=0):
    """Every table of one seed begins with the same rows."""
    a, b, c, noise, visitor = np.random.default_rng(seed).random((rows, 5)).T
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "kind": np.where(c < 0.5, "Tea", "Coffee"),
            "visitor": (visitor * 60).astype(int),
            "y": 10 * np.sin(6 * a * b) + 5 * (c < 0.5) + 3 * noise,
        }
    )


def sides(problem, frame, column="a"):
    return [set(frame[column].iloc[part.rows]) for part in problem.parts]


def contest(new, holder):
    return judge(new.problem, new.model, new.model, holder and holder.stored)


def test_fingerprints_are_those_that_stored_records_hold(lab):
    name = lab.upload("n,word,y\n1.5,Tea,0\n,,1\n7,Café,1\n")
    table, schema = lab.load(name), lab.plan(name, target="y").selection.schema
    assert table.fingerprints(schema).tolist() == [
        8731623001619462826,
        14202424654256514773,
        11606948074799595970,
    ]
    assert fingerprints.of_arrays(np.eye(2)).tolist() == [6560921870949662180, 16935043975761268415]


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from(["y", "kind"]))
def test_a_row_keeps_its_side_when_the_file_is_saved_in_another_way(lab, seed, target):
    frame = shop(300, seed)
    other = frame.sample(frac=1, random_state=seed)[frame.columns[::-1]]
    other = other.assign(kind=other["kind"].str.upper()).reset_index(names="index")
    text = other.to_csv(index=False, sep=";", decimal=",", float_format="%.15g")
    first, second = (lab.prepare(lab.upload(each), target=target) for each in (frame, text))
    assert sides(first, frame) == sides(second, other)


@pytest.mark.parametrize("edited", [False, True])
def test_rows_keep_their_sides_as_the_file_grows(lab, edited):
    old, new = (shop(rows).assign(order_id=np.arange(rows) + 500) for rows in (2000, 2400))
    if edited:
        new["b"] += 1
    else:
        new = new.drop(columns="order_id")
        old = old.drop(columns="order_id")
    before, after = (sides(lab.prepare(lab.upload(each), target="y"), each) for each in (old, new))
    assert len(before[2] & after[2]) > 0.9 * len(before[2])
    assert len(before[0] & after[2]) == 0


@pytest.mark.parametrize("fields", [{}, {"split_seed": 5}, {"group_column": "visitor"}])
def test_no_test_row_was_learned_by_an_ancestor(lab, fields):
    learned, parent = set(), None
    grouped = {"group_column": "visitor"} if "group_column" in fields else {}
    # The middle file lacks the first one's oldest rows, which then come back.
    for first, last in (0, 600), (300, 800), (0, 1000):
        frame = shop(last)[first:].sample(frac=1, random_state=last)
        asked = BRIEF | (fields if parent else grouped)
        parent = lab.train(lab.upload(frame), parent, target="y", **asked)
        train, validation, test = sides(parent.problem, frame)
        assert len(test) > len(frame) / 10
        assert not test & learned
        learned |= train | validation


def test_a_held_out_dataset_loses_the_rows_that_the_parent_learned(lab):
    frame = shop(900)
    parent = lab.train(lab.upload(frame[:500]), target="y", test=0, **BRIEF)
    newer, overlapping = lab.upload(frame[700:]), lab.upload(frame[400:700])
    child = lab.train(newer, parent, test_dataset=overlapping, **BRIEF)
    assert child.report.test["rows"] == 200
    assert child.warned("Left out 100 rows of test_dataset", "init_from")
    with pytest.raises(Invalid, match="test_dataset: it has only rows that the model"):
        lab.prepare(newer, parent, test_dataset=lab.upload(frame[:100]))


def test_rows_that_repeat_by_chance_count_as_learned_only_in_a_file_that_holds_them_all(lab):
    def coins(rows, seed):
        a, b, c, flip = np.random.default_rng(seed).random((rows, 4)).T
        return lab.upload({"a": a < 0.5, "b": b < 0.5, "c": c < 0.5, "y": (a < 0.5) ^ (flip < 0.2)})

    trained = lab.train(coins(500, 0), target="y", **BRIEF)
    model, learned = trained.stored
    assert learned.seen(model, lab.load(coins(700, 0))).sum() == 400
    assert not learned.seen(model, lab.load(coins(500, 1))).any()


def symptoms(rows, seed):
    values = np.random.default_rng(seed).random((rows, 13))
    flags = pd.DataFrame(values[:, :12] < 0.06).add_prefix("has")
    return flags.assign(y=values[:, 12] < 1 / (1 + np.exp(3 - 2.2 * flags.sum(axis=1))))


def test_rare_flags_repeat_by_chance_though_they_allow_many_combinations(lab):
    frame, aside = symptoms(3000, 0), symptoms(5000, 1)
    trained = lab.train_briefly(lab.upload(frame), target="y")
    accuracy = np.mean(np.array(trained.model.predict(aside).predictions) == aside["y"].astype(str))
    low, high = trained.report.test["intervals"]["accuracy"]
    assert low < accuracy < high
    model, learned = trained.stored
    assert not learned.seen(model, lab.load(lab.upload(aside))).any()
    assert learned.seen(model, lab.load(lab.upload(frame[:2000]))).mean() > 0.75


def test_such_rows_are_copies_in_a_file_that_was_pasted_in_twice(lab):
    frame = symptoms(1500, 0).assign(age=np.arange(1500) % 40)
    assert lab.train_briefly(lab.upload(pd.concat([frame] * 2)), target="y").warned("same inputs")


@pytest.mark.parametrize("columns", [4, 25])
@pytest.mark.parametrize("saved", [lambda rows: rows.astype("float32"), lambda rows: rows.round(4)])
def test_learned_rows_are_known_when_saved_with_fewer_digits(lab, columns, saved):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, columns + 1))).add_prefix("x")
    model, learned = lab.train(lab.upload(frame[:1000]), target="x0", test=0, **BRIEF).stored
    seen = learned.seen(model, lab.load(lab.upload(saved(frame))))
    assert seen[:1000].mean() > 0.97
    assert not seen[1000:].any()


def test_a_forecast_is_contested_on_the_days_since_the_holder(lab):
    frame = shop(700).assign(day=np.arange(700))
    fields = {"target": "y", "time_column": "day"}
    held = lab.conclude(lab.upload(frame[:600]), **fields, **BRIEF)
    new = lab.train(lab.upload(frame), **fields)
    verdict = judge(new.problem, new.model, new.model, Ancestor(held.scored, held.learned))
    assert (verdict["promoted"], verdict["rows"]) == (True, 100)


def test_a_child_keeps_its_parents_time_and_class_weights(lab):
    old, new = (lab.upload(shop(rows).assign(day=np.arange(rows))) for rows in (300, 400))
    fields = {"time_column": "day", "refit": False, "class_weights": {"Tea": 3}}
    parent = lab.train(old, target="kind", **fields, **BRIEF)
    assert lab.resolve(new, parent).model_dump(include={*fields}) == fields
    assert lab.resolve(new, parent, class_weights=None).class_weights is None


def test_a_group_stays_on_one_side_and_is_no_input(lab):
    frame = shop(600)
    frame.loc[:49, "visitor"] = None
    trained = lab.train(lab.upload(frame), target="y", group_column="visitor", **BRIEF)
    train, validation, test = sides(trained.problem, frame.fillna(-1), "visitor")
    assert train & validation <= train & test == {-1}
    assert validation & test <= {-1}
    assert trained.report.test["rows"] == pytest.approx(120, abs=12)
    assert "visitor" not in trained.model.encoding.example()


def test_with_a_time_too_the_groups_that_begin_latest_are_held_out(lab):
    frame = shop(600).assign(day=lambda rows: rows["visitor"] + np.arange(600) % 30)
    fields = {"target": "y", "group_column": "visitor", "time_column": "day"}
    train, _, test = sides(lab.prepare(lab.upload(frame), **fields), frame, "visitor")
    begins = frame.groupby("visitor")["day"].min()
    assert begins[[*train]].max() < begins[[*test]].min()
    panel = frame.assign(visitor=np.arange(600) % 60, day=np.arange(600) // 60)
    with pytest.raises(Invalid, match="group_column: every group begins at the same 'day'"):
        lab.prepare(lab.upload(panel), **fields)


def test_a_test_dataset_loses_the_groups_that_train(lab):
    frame = shop(900)
    train, test = frame[:600].query("visitor < 40"), frame[600:]
    fields = {"target": "y", "group_column": "visitor", "test_dataset": lab.upload(test)}
    problem = lab.prepare(lab.upload(train), **fields)
    assert set(test["visitor"].iloc[problem.parts.test.rows]) == set(test["visitor"]) - {*range(40)}


@pytest.mark.parametrize("column", ["y", "visitors", "one"])
def test_a_column_that_cannot_group_is_refused(lab, column):
    with pytest.raises(Invalid, match="group_column: "):
        lab.resolve(lab.upload(shop(100).assign(one=1)), target="y", group_column=column)


@pytest.mark.parametrize("seed", range(3))
def test_a_holder_gains_nothing_from_rows_that_it_has_learned_by_heart(lab, seed):
    def noisy(rows):
        values = np.random.default_rng(seed).normal(size=(rows, 11))
        return lab.upload(
            pd.DataFrame(values[:, :10]).add_prefix("x").assign(y=values[:, 0] + values[:, 10])
        )

    by_heart = {"epochs": 150, "weight_decay": 0, "learning_rate": 0.01}
    network = {"hidden": [128, 128], "dropout": 0, "ensemble": 1}
    holder = lab.train(noisy(600), target="y", validation=0, model=network, training=by_heart)
    for split_seed in (0, 1):
        new = lab.train(noisy(720), target="y", split_seed=split_seed)
        assert contest(new, holder)["promoted"]
    assert new.validation_score(holder.model) < new.validation_score(new.model)


def test_a_contest_gives_both_scores_on_the_rows_that_neither_trained_on(lab):
    old, new = shop(600), shop(720)
    holder = lab.train(lab.upload(old), target="y")
    weak = lab.train(lab.upload(new), target="y", split_seed=3, **BRIEF)
    trained = sides(holder.problem, old)[0] | sides(weak.problem, new)[0]
    fair = new[~new["a"].isin(trained)]
    verdict = contest(weak, holder)
    assert (verdict["promoted"], verdict["rows"]) == (False, len(fair))
    for name, model in ("score", weak.model), ("holder_score", holder.model):
        errors = model.predict(fair).predictions - fair["y"]
        assert verdict[name] == pytest.approx(np.sqrt(np.mean(errors**2)), 1e-5)


def test_without_fair_rows_nothing_is_guessed(lab):
    name = lab.upload(shop(600))
    holder = lab.train(name, target="y", test=0, validation=0, **BRIEF)
    verdict = contest(lab.train(name, target="y"), holder)
    assert verdict.keys() == {"promoted", "reason"}
    assert not verdict["promoted"]
    assert "too few" in verdict["reason"]


def test_a_holder_that_knows_every_group_cannot_be_judged_on_new_ones(lab):
    name = lab.upload(shop(600))
    holder = lab.train(name, target="y", ignore=["visitor"], **BRIEF)
    assert (
        "too few" in contest(lab.train(name, target="y", group_column="visitor"), holder)["reason"]
    )


def test_a_new_column_or_a_leak_is_not_promoted(lab):
    frame = shop(600)
    name = lab.upload(frame.assign(paid=frame["y"] * 2))
    holder = lab.train(name, target="y", ignore=["paid", "kind"], **BRIEF)
    wider = contest(lab.train(name, target="y", ignore=["paid"]), holder)
    assert wider["score"] < wider["holder_score"]
    assert not wider["promoted"]
    assert "'kind'" in wider["reason"]
    for rival in (holder, None):
        leaking = contest(lab.train(name, target="y", **BRIEF), rival)
        assert not leaking["promoted"]
        assert "'paid' may leak" in leaking["reason"]
    assert contest(lab.train(name, target="y", keep=["paid"], **BRIEF), None)["promoted"]


def test_a_refitted_model_has_learned_every_row(lab):
    name = lab.upload(shop(300))
    concluded = lab.conclude(name, target="y", refit=True, **BRIEF)
    assert concluded.learned.seen(concluded.scored, lab.load(name)).all()
