"""Columns that a scorer reads: text, and categories of very many values."""

import base64
import json

import msgspec
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epochal.data.sources import Values, table_file
from epochal.data.tables.encoding.terms import LONGEST, as_table, find_terms, fit_alphabet
from epochal.errors import Invalid
from epochal.learning.evaluation.appraisal import Entrant, appraise
from epochal.learning.evaluation.drift import drift
from epochal.learning.evaluation.summary import Summary, summarize
from epochal.limits import Limits
from epochal.model.onnx.export import to_onnx
from epochal.model.trained import Model

FILLER = [f"{a}{b}" for a in ("ka", "lo", "mi", "ne", "su", "ta") for b in "bdfglmnprs"]
BRIEF = {"model": {"hidden": [32], "ensemble": 1}, "training": {"epochs": 10}}


def filler(random, count, words=8):
    return [" ".join(row) for row in random.choice(FILLER, (count, words))]


def reviews(count, seed=0, praise="good", blame="bad"):
    """Only a pair of words tells the mood, which one label in ten contradicts."""
    random = np.random.default_rng(seed)
    kind, negated = random.random((2, count)) < 0.5
    ends = filler(random, count)
    text = [
        f"{'not' if no else 'very'} {praise if yes else blame}, {end}"
        for yes, no, end in zip(kind, negated, ends, strict=True)
    ]
    happy = kind ^ negated ^ (random.random(count) < 0.1)
    return pd.DataFrame({"x": random.normal(size=count), "text": text, "y": happy})


def sales(count, codes, seed=0, effect=1.0):
    means = effect * np.random.default_rng(99).normal(size=10_000)
    random = np.random.default_rng(seed)
    code, x = random.choice(codes, count), random.normal(size=count)
    y = means[code] + x / 2 + random.normal(0, 0.25, count)
    return pd.DataFrame({"product": [f"P{it:05}" for it in code], "x": x, "y": y})


def served_scores(problem):
    """For the training rows: the first score as training gets it, and as a request would."""
    train, encoding = problem.parts.train, problem.encoding
    place = encoding.score_places(encoding.scorers[0].column)[0]
    served = encoding.read(train.source.take(train.rows)).values
    return train.read(encoding)[:, place], served[:, place]


def session(model):
    content = to_onnx(model)
    onnx.checker.check_model(onnx.load_from_string(content), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


@pytest.fixture(scope="module")
def mood(lab):
    rows = reviews(1200)
    rows.loc[0, "text"] += " Zebulon"
    rows.loc[1:40, "text"] += " Ünïcode ΟΔΟΣ 很好 ไทย 🙂"
    rows.loc[41:50, "text"] = None
    return lab.train(lab.upload(rows), target="y", **BRIEF)


@pytest.fixture(scope="module")
def priced(lab):
    return lab.train(lab.upload(sales(6000, 1000)), target="y", **BRIEF)


def test_pairs_of_words_are_learned(mood):
    assert mood.report.test["accuracy"] > 0.83
    assert mood.report.insight["importance"][0]["column"] == "text"
    assert not mood.warned("leak")
    rows = [{"x": 0, "text": text} for text in ("NOT bad, kab", "Not good, kab")]
    assert list(mood.model.predict(rows).predictions) == ["True", "False"]


def test_text_alone_trains_in_a_script_without_spaces(lab):
    random = np.random.default_rng(0)
    topics, common = (
        ["足球比赛", "股票市场", "天气预报"],
        [*"的一是在不了有和人这中大为上个国我以要他"],
    )
    y = random.integers(0, 3, 400)
    text = ["".join([*random.choice(common, 6), topics[it], *random.choice(common, 6)]) for it in y]
    trained = lab.train(lab.upload({"text": text, "y": y}), target="y", **BRIEF)
    assert trained.report.test["accuracy"] == 1
    assert not trained.warned("leak")
    assert trained.model.predict([["今天的股票"]]).predictions[0] == 1
    with pytest.raises(Invalid, match="no column 'text'"):
        trained.model.predict([{"txet": "股票"}])


def test_a_lone_column_of_text_may_hold_semicolons(lab):
    model = lab.train(lab.upload(reviews(600)[["text", "y"]]), target="y", **BRIEF).model
    for body in b"text\nnot bad; kab\nvery bad; lod\n", b"id;text\n1;not bad\n2;very bad\n":
        assert model.predict_from(table_file(body, Limits())).predictions == ["True", "False"]


def test_text_without_a_shared_word_is_refused(lab):
    text = [f"{chr(0x4E00 + 2 * it)}{chr(0x4E01 + 2 * it)}" for it in range(60)]
    with pytest.raises(Invalid, match="no word is in 2"):
        lab.prepare(lab.upload({"text": text, "y": np.arange(60) % 2}), target="y")


def test_useless_text_changes_nothing(lab):
    rows = sales(600, 5)
    plain = lab.train(lab.upload(rows), target="y", **BRIEF)
    rows["note"] = filler(np.random.default_rng(0), 600)
    noted = lab.train(name := lab.upload(rows), target="y", **BRIEF)
    assert noted.model.weights_sha256 == plain.model.weights_sha256
    assert noted.warned("does not help", "'note'", "`keep`")
    assert lab.prepare(name, target="y", keep=["note"]).encoding.scorers[0].column == "note"


def test_nor_does_it_get_the_credit_for_other_columns(lab):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(20_000, 3)).cumsum(axis=1), columns=[*"abc"])
    rows["y"] = rows["c"] - rows["b"] + np.sin(2 * rows["a"]) + random.normal(0, 0.05, 20_000)
    rows["note"] = filler(random, 20_000, 4)
    assert not lab.prepare(lab.upload(rows), target="y").encoding.scorers


def test_comments_that_mostly_repeat_are_read_as_words(lab):
    rows = reviews(900)
    rows.loc[300:, "text"] = "no comment"
    name = lab.upload(rows)
    assert lab.load(name).info.columns[1].type == "category"
    model = lab.train(name, target="y", **BRIEF).model
    assert list(model.predict([[0, "not bad"], [0, "very bad"]]).predictions) == ["True", "False"]


@pytest.mark.parametrize("column", ["text", "product"])
def test_no_row_is_scored_with_its_own_target(lab, column):
    rows, random = sales(3000, 1000, effect=0), np.random.default_rng(1)
    rows["y"] = random.normal(size=3000)
    rows["text"] = filler(random, 3000, 20)
    problem = lab.prepare(lab.upload(rows[[column, "x", "y"]]), target="y", keep=[column])
    trained, served = (
        np.corrcoef(scores, problem.parts.train.targets)[0, 1] for scores in served_scores(problem)
    )
    assert abs(trained) < 0.07
    assert served > 0.4


def test_nor_with_the_targets_of_its_group(lab):
    random = np.random.default_rng(0)
    author = random.integers(0, 300, 1500)
    text = [f"{it} w{own}" for it, own in zip(filler(random, 1500), author, strict=True)]
    name = lab.upload({"author": author, "text": text, "x": random.random(1500), "y": author % 2})
    assert lab.prepare(name, target="y", ignore=["author"]).encoding.scorers
    assert not lab.prepare(name, target="y", group_column="author").encoding.scorers


@pytest.mark.parametrize("classes", [2, 3])
def test_text_that_names_the_outcome_is_a_leak(lab, classes):
    random = np.random.default_rng(0)
    y = random.choice(["won", "lost", "open"][:classes], 600)
    text = [f"{it} closed as {end}" for it, end in zip(filler(random, 600), y, strict=True)]
    name = lab.upload({"x": random.random(600), "note": text, "y": y})
    assert lab.prepare(name, target="y").leaks == ["note"]


def test_text_that_only_one_outcome_has_is_a_leak(lab):
    rows = reviews(600)
    rows["text"] = rows["text"].where(rows["y"])
    assert lab.prepare(lab.upload(rows), target="y").leaks == ["text"]


def test_copies_that_differ_only_in_their_text_stay_together(lab):
    rows = pd.concat([sales(200, 5)] * 2, ignore_index=True)
    rows["note"] = filler(np.random.default_rng(0), 400)
    parts = lab.prepare(lab.upload(rows), target="y").parts
    assert not {*(parts.train.rows % 200)} & {*(parts.test.rows % 200)}


def test_rows_that_differ_in_text_and_target_are_no_copies(lab):
    rows = reviews(600).assign(x=np.arange(600) // 6, z=np.arange(600) // 6 * 7)
    assert not any("same inputs" in it for it in lab.prepare(lab.upload(rows), target="y").warnings)


@pytest.mark.parametrize(
    "rows",
    [[{"x": 1}], [[1]], pd.DataFrame({"x": [1]}), [{"x": 1}, {"x": 1, "text": "not bad"}]],
    ids=["object", "list", "frame", "one of two"],
)
def test_text_may_be_left_out(mood, rows):
    found, blank = mood.model.predict(rows), mood.model.predict([{"x": 1, "text": None}])
    np.testing.assert_allclose(found.probabilities[0], blank.probabilities[0], atol=1e-6)
    (warning,) = found.warnings
    assert "'text', which was left out" in warning


def test_a_model_file_gives_no_text_away(mood):
    content = mood.model.to_bytes()
    model = Model.from_bytes(content)
    rows = [model.encoding.example(), {"x": 0, "text": "not bad 很好"}]
    assert (model.predict(rows).probabilities == mood.model.predict(rows).probabilities).all()
    assert b"ebulon" not in content
    assert set(rows[0]["text"].split()) <= {*FILLER, "not", "very"}
    (words,) = model.encoding.scorers
    assert "Z" not in words.alphabet
    ((_, rare),) = find_terms(["Zebulon"], as_table(words.alphabet))
    assert not np.isin(rare, words.hashes).any()


@pytest.mark.parametrize("field", ["weights", "terms", "rarities"])
def test_a_damaged_scorer_is_refused(mood, field):
    stored = json.loads(msgspec.json.encode(encoding := mood.model.encoding))
    stored["scorers"][0][field] = base64.b64encode(b"\xff" * 8).decode()
    with pytest.raises(msgspec.ValidationError):
        msgspec.json.decode(json.dumps(stored), type=type(encoding))


def test_terms_ignore_case_and_spacing():
    texts = ["Straße, ΟΔΟΣ ok", " straße ,οδος\tOK ", "ok straße, οδος"]
    ((starts, terms),) = find_terms(texts, as_table(fit_alphabet(texts * 2)))
    first, second, moved = np.split(terms, starts[1:-1])
    assert first.tolist() == second.tolist() != moved.tolist()
    assert ((first >= 0).sum(), (first < 0).sum()) == (4, 3)


def test_onnx_reads_any_text_alike(mood):
    graph = session(mood.model)
    pieces = [
        *FILLER[:3],
        "not",
        "BAD",
        "good",
        "ünïCODE",
        "οδος",
        *"很好ไทย🙂,  \n\x02Ω",
        "k" * 40,
    ]
    texts = st.lists(st.sampled_from(pieces), max_size=12).flatmap(
        lambda some: st.sampled_from([" ".join(some).strip(), "".join(some).strip()])
    )

    def check(batch):
        tensors = {"x": np.zeros(len(batch)), "text": np.array(batch, object)}
        expected = mood.model.predict([[0, text] for text in batch]).probabilities
        np.testing.assert_allclose(graph.run(None, tensors)[1], expected, rtol=0, atol=1e-5)

    check([""])
    check(["N/A", "?", "not", "bad", "kab " * (LONGEST // 4 - 1) + "not bad"])
    settings(max_examples=60, deadline=None, derandomize=True)(
        given(st.lists(texts, min_size=1, max_size=4))(check)
    )()


def test_drift_follows_the_wording(mood):
    encoding = mood.model.encoding
    parts = mood.problem.parts
    summary = summarize(encoding, parts.train, mood.spec, parts.held_out())

    def reasons(rows):
        found = drift(summary, encoding, encoding.read(Values(rows)).values)
        return [item.reason for item in found if item.drifted]

    rows = reviews(1000, seed=5)
    assert not reasons(rows)
    assert "worded so that they score" in reasons(rows.assign(text="not bad, kab"))[0]
    assert "no word that the model knows" in reasons(rows.assign(text="очень хорошо"))[0]


@pytest.mark.parametrize("refit", [False, True])
def test_text_that_settles_the_class_does_not_seem_to_drift(lab, refit):
    random = np.random.default_rng(0)
    topics = random.integers(0, 10, 3_000)
    texts = [f"topic{it} {end}" for it, end in zip(topics, filler(random, 3_000), strict=True)]
    rows = pd.DataFrame({"text": texts, "y": topics})
    found = lab.conclude(lab.upload(rows[:1_000]), target="y", refit=refit, **BRIEF)
    encoding = Model.from_bytes(found.served.content).encoding
    values = encoding.read(Values(rows[1_000:])).values
    assert not drift(msgspec.convert(found.summary, Summary), encoding, values)[0].drifted


def test_init_from_adds_new_words_to_the_old(lab, mood):
    rows = reviews(800, seed=7, praise="superb", blame="awful")
    child = lab.train(lab.upload(rows), mood, training={"epochs": 5}).model
    texts = ["not bad", "very bad", "not awful", "very awful"]
    found = child.predict([[0, f"{text}, kab lod mif neg sul tam"] for text in texts]).predictions
    assert list(found) == ["True", "False"] * 2


def test_init_from_does_not_trust_what_the_parent_memorised(lab, priced):
    child = lab.prepare(priced.spec.dataset, priced)
    np.testing.assert_allclose(served_scores(child)[0], served_scores(priced.problem)[0], atol=0.05)


def test_init_from_learns_new_codes(lab, priced):
    child = lab.train(lab.upload(sales(3000, range(1000, 1500), 1)), priced, training={"epochs": 3})
    for codes in range(1000), range(1000, 1500):
        rows = sales(500, codes, 2)
        assert np.mean((child.model.predict(rows).predictions - rows["y"]) ** 2) < 0.2


def test_thousands_of_codes_keep_their_signal_in_few_inputs(lab, priced):
    assert priced.report.test["r2"] > 0.9
    assert priced.model.encoding.width < 20
    answer = priced.model.predict([{"product": "new", "x": 0}])
    assert abs(answer.predictions[0]) < 0.2
    assert "never saw 'new'" in answer.warnings[0]


@pytest.mark.parametrize("kind", ["number", "category", "text"])
def test_codes_of_any_type_classify_and_export(lab, kind):
    rows = sales(4000, [*range(2600 if kind == "text" else 800), *[7] * 100])
    if kind == "number":
        rows["product"] = rows["product"].str[1:].astype(int)
    rows["y"] = np.digitize(rows["y"], [-0.5, 0.5])
    name = lab.upload(rows, **{"types": "product:text"} if kind == "text" else {})
    trained = lab.train(name, target="y", **BRIEF)
    without = lab.train(name, target="y", ignore=["product"], **BRIEF)
    assert trained.report.test["log_loss"] < 0.85 * without.report.test["log_loss"]
    odd = [np.nan, 1e6, 0.5] if kind == "number" else ["", "new", "N/A"]
    tensors = {"product": np.append(rows["product"][:200], odd), "x": np.zeros(203)}
    expected = trained.model.predict(pd.DataFrame(tensors)).probabilities
    found = session(trained.model).run(None, tensors)[1]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


def test_learned_rows_are_known_in_a_file_that_leaves_their_text_out(lab):
    old, new = reviews(600), reviews(200, seed=1)
    trained = lab.train(lab.upload(old), target="y", **BRIEF)
    entrant = Entrant("model", trained.model, trained.spec, trained.stored.learned)
    learned = len(old) - trained.problem.parts.test.size
    for rows, expected in [
        (pd.concat([old, new]).drop(columns="text"), learned),
        (old.assign(text=filler(np.random.default_rng(0), len(old))), 0),
    ]:
        assert appraise(lab.load(lab.upload(rows)), [entrant], None).rows.learned == expected


def test_words_count_once_towards_a_jobs_memory_whatever_its_folds(lab):
    def memory(words, folds):
        rows = reviews(200).assign(text=filler(np.random.default_rng(0), 200, words))
        return lab.plan(lab.upload(rows), target="y", folds=folds).memory_bytes

    assert memory(100, 5) - memory(10, 5) == memory(100, 0) - memory(10, 0) > 0


def test_onnx_takes_a_text_of_spaces_as_missing(mood):
    texts = ["", " ", "\t\n", "\u00a0\u3000", "\u200b", " good"]
    feed = {"x": np.zeros(len(texts)), "text": np.array(texts, object)}
    own = mood.model.predict([[0, text] for text in texts]).probabilities
    assert session(mood.model).run(None, feed)[1] == pytest.approx(own, abs=1e-5)
