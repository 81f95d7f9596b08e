import json

import numpy as np
import pytest


@pytest.fixture(scope="module")
def public(lab, tables_dir):
    manifest = {
        item["file"]: item for item in json.loads((tables_dir / "manifest.json").read_text())
    }

    def upload(file):
        about = manifest[file]
        name = lab.upload(tables_dir / file, columns=about.get("column_names"))
        return {"dataset": name, "target": about["target"], "ignore": about["leaks"]}

    return upload


@pytest.mark.parametrize(
    ("file", "figure", "least"),
    [
        ("penguins_raw.csv", "accuracy", 0.95),
        ("adult.data", "auc", 0.9),
        ("bank-additional.csv", "auc", 0.7),
        ("winequality-white.csv", "accuracy", 0.5),
        ("hour.csv", "r2", 0.8),
        ("SeoulBikeData.csv", "r2", 0.7),
    ],
)
def test_untouched_files_train(lab, public, file, figure, least):
    trained = lab.train_briefly(**public(file))
    assert trained.report.test[figure] > least
    assert not trained.warned("leak")


def test_casual_and_registered_give_the_count_away(lab, public):
    warnings = lab.prepare(**public("hour.csv") | {"ignore": []}).warnings
    assert any(w.startswith("Possible leak: 'casual', 'registered' can") for w in warnings)
    assert any("an id: 'instant'" in warning for warning in warnings)


def test_the_bank_report_shows_what_accuracy_hides(lab, public):
    figures = lab.train_briefly(**public("bank-additional.csv")).report.test
    assert figures["baseline"]["prediction"] == "no"
    assert figures["baseline"]["accuracy"] == pytest.approx(0.89, abs=0.005)
    no, yes = figures["per_class"]
    assert yes["recall"] < 0.5 < no["recall"]


def test_duplicate_wines_stay_on_one_side(lab, public):
    problem = lab.prepare(**public("winequality-white.csv"))
    sides = [set(part.source.take(part.rows).frame.rows()) for part in problem.parts[:3]]
    assert sum(map(len, sides)) == len(set().union(*sides)) == 4898 - 937
    assert np.isclose(problem.parts.test.size, 0.2 * 4898, atol=10)
