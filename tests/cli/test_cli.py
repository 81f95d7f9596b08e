import csv
import gzip
import io
import json
import shlex
import shutil
import sys
from typing import NamedTuple, get_args

import polars as pl
import pytest

from epochal import Client
from epochal.__main__ import main
from epochal.cli import listing
from epochal.cli.arguments import build_spec, class_weights_of, threshold_of
from epochal.specs.resources import Status
from harness.sample_tables import visits_table
from tests.cli import reference
from tests.samples import next_month


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def epochal(service, samples, tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, as if piped, in a folder with the samples."""
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EPOCHAL_URL", service.url)

    def run(line, code=0, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["test", *shlex.split(line)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ending:
            main()
        outcome = Outcome(ending.value.code, *capsys.readouterr())
        assert outcome.code == code, outcome
        assert "\x1b" not in outcome.out + outcome.err
        return outcome

    return run


def test_the_reference_matches_the_commands():
    assert reference.PAGE.read_text() == reference.current_page(), reference.__doc__
    assert get_args(listing.Status) == get_args(Status)


@pytest.mark.parametrize("dataset", ["xor", "sales.csv --target churn", "sales.csv -t age"])
def test_training_ends_with_a_report_and_a_command_that_works(epochal, dataset):
    report = epochal(f"train {dataset} --epochs 5").out
    assert ("\ntraining " if dataset == "xor" else "\ntest ") in report
    assert dataset != "xor" or "validation" not in report.lower()
    assert "\nalways " in report
    next_command = report.splitlines()[-1].removeprefix("Next: epochal ")
    assert epochal(next_command).out.lower().count("prediction") == 1


def test_every_view_leads_with_both_figures_where_new_entities_are_worse(epochal, api, tmp_path):
    (tmp_path / "visits.csv").write_bytes(visits_table())
    report = epochal("train visits.csv --target buys --epochs 10").out
    [job] = api.read("/v1/jobs", limit=1)["items"]
    metrics = api.model(job)["metrics"]
    both = f"auc {metrics['test']['auc']:#.4g}, {metrics['new_groups']['auc']:#.4g} on new groups"
    assert both in report
    assert f"{metrics['new_groups']['intervals']['auc'][0]:#.4g}" in report
    assert both in epochal("models --limit 1").out
    assert both in repr(Client(str(api.base_url)).model(job["model_id"]))
    assert job["scores"] == {
        "validation": job["score"],
        "new_groups": metrics["new_groups"]["log_loss"],
    }
    assert "on new groups" in epochal("jobs --limit 1").out


def test_from_a_file_to_a_promoted_model_an_evaluation_and_a_scored_file(epochal, tmp_path):
    (tmp_path / "next.csv").write_text(next_month())
    job = "sales.csv -t churn --alias monthly --positive-class yes --threshold recall=0.8"
    trained = epochal(f"train {job} --folds 2 --epochs 8 --name 'By command' --tag cli-journey")
    for words in "Promoted to 'monthly'", "settings, weighted", "95% from", "The answer is 'yes'":
        assert words in trained.out
    assert "`--keep`" in trained.err

    for wanted in "--search 'by COMMAND sales'", "--tag cli-journey --no-trials":
        [model] = json.loads(epochal(f"models {wanted} --json").out)
        [found] = json.loads(epochal(f"jobs {wanted} --json").out)
        assert (model["aliases"], model["job_id"]) == (["monthly"], found["id"])
    assert epochal("models --tag cli-journey --dataset xor").out == ""
    assert (found["spec"]["folds"], found["spec"]["threshold"]) == (2, {"recall": 0.8})
    assert "CHANGES TO THE ABOVE" in epochal(f"jobs {found['id']}").out
    assert epochal("alias monthly").out.splitlines()[1].split()[:2] == [model["id"], "job"]

    report = epochal("evaluate monthly next.csv").out
    for words in "200 of 200 rows", "95% INTERVAL", "  recall ", "Drifted: 1 of", "  region: ":
        assert words in report
    listed = epochal("evaluations -n 1").out.splitlines()[1].split()
    assert epochal(f"evaluations {listed[0]}").out == report

    epochal("predict monthly next.csv --keep customer_id,churn --coverage .9 --explain 2 -o o.csv")
    scored = list(csv.DictReader((tmp_path / "o.csv").read_text().splitlines()))
    accuracy = sum(row["prediction"] == row["churn"] for row in scored) / 200
    assert accuracy > 0.8
    assert report.partition("\naccuracy")[2].split()[0] == f"{accuracy:.2%}"
    assert sum(row["churn"] in json.loads(row["set"]) for row in scored) > 0.8 * 200
    assert "monthly_spend" in {row["reason_1_column"] for row in scored}


@pytest.mark.parametrize("target", ["churn", "age"])
def test_a_preview_shows_what_a_single_row_gets(epochal, target, tmp_path, monkeypatch):
    line = f"train sales.csv -t {target} --hidden 8 --epochs 3 --time-column signup --json"
    job = json.loads(epochal(line).out)
    assert "The test rows are later rows." in epochal(f"models {job['model_id']}").out
    row = next(csv.DictReader((tmp_path / "sales.csv").read_text().splitlines()))
    asked = f"predict {job['model_id']} --coverage 0.8 --explain 2"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("NO_COLOR", "1")
    alone, preview = epochal(f"{asked} --row '{json.dumps(row)}'"), epochal(f"{asked} sales.csv")
    assert preview.out.split()[: len(alone.out.split())] == alone.out.split()
    assert {"SET" if target == "churn" else "UPPER", "REASON"} <= {*alone.out.split()}
    assert ("the chance of 'yes'" in preview.err) == (target == "churn")


@pytest.mark.parametrize(("kind", "label"), [(int, "1"), (bool, "true")])
def test_labels_in_flags_need_not_be_text(epochal, kind, label, tmp_path):
    rows = [{"x": n / 7, "shop": n // 3, "y": kind(n % 3 > 0)} for n in range(90)]
    pl.DataFrame(rows).write_parquet(tmp_path / "t.parquet")
    flags = f"--positive-class {label} --class-weights {label}=2 --group-column shop"
    job = json.loads(epochal(f"train t.parquet -t y --hidden 4 --epochs 1 {flags} --json").out)
    assert json.dumps(job["model"]["metrics"]["test"]["positive_class"]) == label
    assert "The test rows are new groups." in epochal(f"models {job['model_id']}").out


def test_thresholds_and_weights_have_short_forms():
    costs = {"costs": {"false_positive": 1, "false_negative": 10}}
    forms = {"0.3": 0.3, "f1": "f1", "precision=.5": {"precision": 0.5}, "costs=1:10": costs}
    forms[json.dumps(costs)] = costs
    assert {text: threshold_of(text) for text in forms} == forms
    assert class_weights_of("balanced") == "balanced"
    assert class_weights_of('<=50K=1, "a,b=2.5"') == {"<=50K": 1, "a,b": 2.5}


def test_a_job_says_what_stopped_it(epochal):
    line = "train sales.csv -t age --hidden 8 --epochs 500 --set training.early_stopping.patience=1"
    assert "It stopped early, as" in epochal(line).out
    [job] = json.loads(epochal("jobs -n 1 --json").out)
    assert "no longer improved" in epochal(f"jobs {job['id']}").out


def test_a_pruned_trial_is_called_so_everywhere(epochal, client):
    rates = "--vary training.learning_rate=[1e-2,2e-2,3e-2,4e-2,5e-2,1e-6,1e-7,1e-8]"
    line = f"sweep xor-blobs --epochs 9 --sampler grid --parallel 1 {rates} --json"
    sweep = json.loads(epochal(line).out)
    job_id = next(it["job_id"] for it in sweep["trials"] if it["status"] == "pruned")
    job = client.job(job_id)
    shown = [epochal(f"jobs {job_id}").out, epochal(f"jobs --sweep {sweep['id']}").out]
    for text in *shown, epochal(f"watch {job_id}", 1).err, repr(job), job._repr_html_():
        assert "pruned" in text
        assert "cancelled" not in text


def test_only_an_alias_that_was_won_is_suggested(epochal):
    first, second = (epochal("train xor --alias contested").out for _ in range(2))
    assert "Promoted to 'contested'" in first
    assert "Next: epochal predict contested " in first
    assert "Not promoted to 'contested'" in second
    assert "Next: epochal predict model_" in second
    assert "accuracy 100.00% on training rows" in epochal("jobs --limit 1").out


def test_set_overrides_flags_which_override_the_file(epochal, tmp_path):
    (tmp_path / "job.yaml").write_text(
        "dataset: sales.csv\ntarget: churn\nseed: 1\nclass_weights: {yes: 2, no: 1}\n"
        "training:\n  epochs: 9\n  learning_rate: 1e-3\n"
    )
    line = "train -f job.yaml --seed 2 --epochs 3 --hidden 8,4 --set training.epochs=2 --json"
    job = json.loads(epochal(f"{line} --ignore age,region --batch-size full").out)
    spec, training = job["spec"], job["spec"]["training"]
    assert (spec["seed"], spec["model"]["hidden"]) == (2, [8, 4])
    assert {"age", "region"} <= set(spec["ignore"])
    assert spec["class_weights"] == {"yes": 2, "no": 1}
    assert (training["epochs"], training["learning_rate"]) == (2, 0.001)
    assert job["model"]["id"] == job["model_id"]
    again = epochal("train --spec - --json", stdin=json.dumps(spec, indent="\t").encode())
    assert json.loads(again.out)["model"]["weights_sha256"] == job["model"]["weights_sha256"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("no", "no"),
        ("02134", "02134"),
        ("[a, 1_000]", ["a", 1000]),
        ("", None),
        ("=", "="),
        ("2024-02-01 10:00:00", "2024-02-01 10:00:00"),
        ("{at: 14:30, zip: 0089, n: 0}", {"at": "14:30", "zip": "0089", "n": 0}),
    ],
)
def test_values_are_read_as_people_mean_them(text, value):
    assert build_spec(None, {}, [f"a.b={text}"]) == {"a": {"b": value}}


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("train", 2, "name a DATASET"),
        ("train xor --set epochs", 2, "NAME=VALUE"),
        ("train xor --set training.epoch=1", 1, "training.epoch: unknown field"),
        ("train xor --hidden 'a,[b'", 1, "--hidden"),
        ("train xor --set 'name=%YAML 1.3\n---'", 1, "neither JSON nor YAML"),
        ("train xor --threshold recall", 2, "recall=0.8"),
        ("train xor --threshold 3", 1, "--threshold: give a probability between 0 and 1, f1, rec"),
        ("train xor --class-weights 5", 2, "yes=5,no=1"),
        ("train sales.csv -t churn --group-column absent", 1, "--group-column: "),
        ("sweep sales.csv -t churn --time-column plan", 1, "--time-column: "),
        ("sweep xor-blobs --set alias=a", 1, "`epochal alias`"),
        ("train absent", 1, "`epochal datasets`"),
        ("jobs job_0", 1, "`epochal jobs` lists"),
        ("alias absent", 1, "`epochal alias` lists"),
        ("evaluations evaluation_0", 1, "`epochal evaluations` lists"),
        ("cancel scoring_0", 1, "There is no scoring"),
        ("train absent.csv", 1, "no file absent.csv"),
        ("train sales.csv", 1, "'churn'"),
        ("train sales.csv -t age --learning-rate 1000", 1, "diverged"),
        ("train --spec sales.csv", 1, "a spec is a mapping"),
        ("sweep --spec absent.yaml", 1, "absent.yaml: No such file"),
        ("upload digit.png", 1, "an image"),
        ("predict absent new.csv", 1, "absent"),
        ("predict absent --row new.csv", 2, "write a row as"),
        ("predict absent", 2, "FILE or --row"),
        ("jobs 'job_?/..'", 1, ""),
        ("predict absent new.csv --read keep=id", 1, "keep: unknown field"),
        ("cancel xor", 2, "not an id"),
        ("alias --rollback", 2, "NAME"),
        ("--url ftp://127.0.0.1:0 jobs", 1, "EPOCHAL_URL"),
    ],
)
def test_errors_name_their_cause(epochal, line, code, message):
    outcome = epochal(line, code)
    assert message in outcome.err.partition("Error: ")[2]
    assert "/v1/" not in outcome.err
    assert outcome.out == ""


def test_a_detached_job_is_controlled_by_its_id(epochal):
    line = "train xor-blobs --epochs 1000000 --set training.early_stopping=null --tag mine -d"
    job_id = epochal(line).out.strip()
    assert epochal(f"pause {job_id}").out == f"{job_id} is paused.\n"
    assert epochal("jobs --tag mine").out.splitlines()[1].split()[:2] == [job_id, "paused"]
    epochal(f"resume {job_id}")
    assert json.loads(epochal(f"cancel {job_id} --json").out)["status"] == "cancelled"
    assert json.loads(epochal(f"watch {job_id} --json", 1).out)["status"] == "cancelled"
    assert "cancelled" in epochal(f"jobs {job_id}").out
    epochal(f"delete {job_id}")
    assert json.loads(epochal("jobs --tag mine --json").out) == []


def test_a_table_gets_the_same_csv_however_it_arrives(epochal, churn, tmp_path):
    content = (tmp_path / "new.csv").read_bytes()
    (tmp_path / "new.csv.gz").write_bytes(gzip.compress(content))

    def table(line, **options):
        return list(csv.DictReader(io.StringIO(epochal(line, **options).out)))

    direct = table(f"predict {churn.id} new.csv")
    assert [row["prediction"] for row in direct] == churn.predict("new.csv").predictions
    assert table(f"predict {churn.id} -", stdin=content) == direct
    assert table(f"predict {churn.id} new.csv.gz") == direct
    assert table(f"predict {churn.id} new.csv --keep customer_id")[0]["customer_id"] == "C100000"
    assert epochal(f"predict {churn.id} new.csv -o out.csv").out == ""
    assert list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines())) == direct


def test_an_ambiguous_table_is_refused_until_read_says_how(epochal, churn, tmp_path):
    for name, day in {"iso.csv": "2024-02-01", "local.csv": "01/02/2024"}.items():
        header = "id,region,plan,age,monthly_spend,signup"
        (tmp_path / name).write_text(f"{header}\n007,east,pro,40,75,{day}\n")
    line = f"predict {churn.id} local.csv --keep id"
    assert "--read date_order=dmy" in epochal(line, 1).err
    expected = epochal(f"predict {churn.id} iso.csv --keep id").out
    assert epochal(f"{line} --read date_order=dmy").out == expected
    assert expected.splitlines()[1].startswith("007,")


@pytest.mark.parametrize("folder", ["photos/", "photos"])
def test_a_folder_of_pictures_is_trained_on_and_scored(epochal, folder, tmp_path):
    trained = epochal(f"train {folder} --hidden 8 --epochs 3")
    assert "of 24 pictures" in trained.err
    command = trained.out.splitlines()[-1].removeprefix("Next: epochal ")
    piped = epochal(command).out
    epochal(f"{command} -o out.csv")
    assert (tmp_path / "out.csv").read_text() == piped
    assert [row["file"] for row in csv.DictReader(io.StringIO(piped))][11:13] == [
        "boxes/11.jpg",
        "discs/00.jpg",
    ]
    model = command.split()[1]
    for given in [str(tmp_path / "digit.png")], ["photos/discs/01.jpg", "digit.png"]:
        epochal(f"predict {model} {' '.join(given)} -o out.csv")
        lines = (tmp_path / "out.csv").read_text().splitlines()
        assert [line.partition(",")[0] for line in lines[1:]] == given
    assert "absent.png" in epochal(f"predict {model} digit.png absent.png -o out.csv", 1).err
    assert "applies to tables" in epochal(f"{command} --keep id", 1).err


def test_images_are_listed_by_file(epochal, digits):
    lines = epochal(f"predict {digits.id} digit.png digit.png").out.splitlines()
    assert [line.split()[:2] for line in lines[1:]] == [["digit.png", "7"]] * 2
    assert json.loads(epochal(f"predict {digits.id} digit.png --json").out)["predictions"] == [7]


def test_aliases_and_exports(epochal, client, churn, tmp_path):
    other = client.train("xor")
    epochal(f"alias cli {churn.id}")
    epochal(f"alias cli {other.id}")
    for change in churn.id, "--rollback", "--delete":
        assert f"now names {other.id}" in epochal(f"alias cli {change} --expect none", 1).err
    assert churn.id in epochal(f"alias cli --rollback --expect {other.id}").out
    assert epochal("alias cli").out.splitlines()[1].split()[:2] == [churn.id, "rollback"]
    assert ["cli", churn.id] in [line.split()[:2] for line in epochal("alias").out.splitlines()]
    assert epochal("export cli").out == f"{churn.id}.safetensors\n"
    epochal("export cli -o a.onnx")
    epochal("export cli -o b --format onnx")
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b").read_bytes()
    assert "absent/c: No such file" in epochal("export cli -o absent/c", 1).err
    epochal(f"alias cli {other.id}")
    epochal(f"alias cli {churn.id}")
    assert f"go back to {other.id}: epochal alias cli --rollback" in epochal("alias cli").err
    assert "'cli' can no longer be rolled back" in epochal(f"delete {other.job_id}").err
    assert "no model to roll back to" in epochal("alias cli").err
    epochal("alias cli --delete")
    epochal("models cli", 1)


def test_a_sweep_shows_its_leaderboard(epochal):
    vary = "--vary training.learning_rate=1e-3..0.1:log --vary model.activation=relu,tanh"
    report = epochal(f"sweep xor-blobs --trials 2 --epochs 2 {vary}").out
    (sweep,) = json.loads(epochal("sweeps -n 1 --json").out)
    space = sweep["spec"]["space"]
    assert space["model.activation"] == {"choices": ["relu", "tanh"]}
    assert {"low": 0.001, "high": 0.1, "log": True}.items() <= space[
        "training.learning_rate"
    ].items()
    assert "LEARNING_RATE" in report
    assert sweep["best_model_id"] in report
    assert sweep["id"] in epochal("sweeps").out
