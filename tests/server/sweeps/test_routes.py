"""Sweeps through the API of a running service."""

import itertools
import random

import pytest

from epochal.learning.search.space import value_at, with_params
from epochal.specs.job import JobSpec
from harness.servers import until

RATE = {"training.learning_rate": {"low": 0.001, "high": 0.1, "log": True}}
QUICK = {"dataset": "xor-blobs", "model": {"hidden": [8]}, "training": {"epochs": 2}}
ENDLESS = {"dataset": "xor-blobs", "training": {"epochs": 10**6, "early_stopping": None}}


def table(rows, seed):
    draw = random.Random(seed).random
    points = [(draw(), draw()) for _ in range(rows)]
    return "a,b,y\n" + "".join(f"{a:.4f},{b:.4f},{3 * a - b:.4f}\n" for a, b in points)


def test_trials_are_jobs_on_one_split_and_the_best_one_wins(api, sweeps):
    space = RATE | {"model.hidden": {"choices": [[2], [16]]}, "seed": {"low": 1, "high": 99}}
    spec = {"base": QUICK | {"tags": ["tuning"]}, "space": space, "trials": 12, "prune": False}
    reply = api.post("/v1/sweeps", json=spec)
    assert reply.status_code == 202
    sweep = api.read(reply.headers["Location"], wait=240)

    assert sweep["status"] == "succeeded"
    assert sweep["progress"] == {"trials": 12, "ended": 12, "pruned": 0, "failed": 0}
    scores = [trial["score"] for trial in sweep["trials"]]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > scores[-1]
    best = api.read(f"/v1/models/{sweep['best_model_id']}")
    assert best["job_id"] == sweep["best_job_id"] == sweep["trials"][0]["job_id"]
    assert best["metrics"]["validation"]["accuracy"] == pytest.approx(sweep["best_score"])
    jobs = {job["id"]: job["spec"] for job in api.items("/v1/jobs", sweep_id=sweep["id"])}
    for trial in sweep["trials"]:
        job = jobs.pop(trial["job_id"])
        assert (job["split_seed"], job["tags"]) == (0, ["tuning"])
        assert trial["params"] == {
            "training.learning_rate": job["training"]["learning_rate"],
            "model.hidden": job["model"]["hidden"],
            "seed": job["seed"],
        }
    assert not jobs
    assert api.read("/v1/sweeps")["items"][0] == {k: v for k, v in sweep.items() if k != "trials"}


def test_a_grid_runs_each_point_once(sweeps):
    space = {"model.dropout": {"low": 0, "high": 0.35, "step": 0.1}, "seed": {"low": 1, "high": 2}}
    sweep = sweeps.run({"base": QUICK, "space": space, "sampler": "grid", "trials": 20})
    points = [(t["params"]["model.dropout"], t["params"]["seed"]) for t in sweep["trials"]]
    assert sorted(points) == list(itertools.product([0, 0.1, 0.2, 0.3], [1, 2]))
    assert "only 8 points" in sweep["warnings"][0]


def test_a_table_needs_no_space_and_its_lowest_error_wins(api, sweeps):
    dataset = api.upload(table(120, seed=1))
    base = {"dataset": dataset["name"], "target": "y", "training": {"epochs": 8}}
    sweep = sweeps.run({"base": base, "trials": 4, "prune": False})
    assert (sweep["status"], sweep["metric"]) == ("succeeded", "rmse")
    assert sweep["best_score"] == min(trial["score"] for trial in sweep["trials"])
    assert sweep["spec"]["base"]["dataset"] == dataset["id"]
    assert "training.learning_rate" in sweep["spec"]["space"]


def test_a_small_table_is_scored_out_of_fold_and_beside_the_default_job(api, sweeps):
    dataset = api.upload(table(150, seed=3))
    base = {"dataset": dataset["id"], "target": "y", "training": {"epochs": 8}}
    sweep = sweeps.run({"base": base, "trials": 6, "sampler": "random", "parallel": 1})
    default = JobSpec.model_validate(api.train(base)["spec"])
    metrics = api.read(f"/v1/models/{sweep['best_model_id']}")["metrics"]
    assert metrics["validation"]["rows"] + metrics["test"]["rows"] == 150
    assert sweep["best_score"] == pytest.approx(metrics["validation"]["rmse"])
    assert sweep["test_score"] == metrics["test"]["rmse"]
    assert sweeps.trials(sweep, "pruned")
    for trial in sweep["trials"]:
        spec = JobSpec.model_validate(api.read(f"/v1/jobs/{trial['job_id']}")["spec"])
        own, *others = spec.settings
        assert spec.folds == default.folds > 1
        assert {path: value_at(own.model_dump(), path) for path in trial["params"]} == trial[
            "params"
        ]
        assert [(it.model, it.training) for it in others] == [
            (it.model, it.training) for it in default.settings
        ]


@pytest.mark.parametrize(
    ("given", "path", "value", "bagged"),
    [
        ({}, "training.weight_decay", 0.5, True),
        ({}, "model.hidden", [4], False),
        ({"folds": 3}, "model.hidden", [4], True),
        ({"model": {"hidden": [4]}}, "model.dropout", 0.25, False),
        ({"validation": 0.3}, "model.dropout", 0.25, False),
        ({}, "model", {"ensemble": 2}, False),
    ],
)
def test_a_users_own_space_holds_in_every_network(api, sweeps, given, path, value, bagged):
    dataset = api.upload(table(150, seed=3))
    base = {"dataset": dataset["id"], "target": "y", "training": {"epochs": 2}, **given}
    sweep = sweeps.run({"base": base, "trials": 1, **one(path, choices=[value])})
    spec = JobSpec.model_validate(api.read(f"/v1/jobs/{sweep['best_job_id']}")["spec"])
    assert (bool(spec.folds), bool(spec.validation)) == (bagged, not bagged)
    assert ("luckiest" in str(sweep["warnings"])) == (not bagged and "validation" not in given)
    for setting in spec.settings:
        assert with_params(setting, {path: value}).model_dump() == setting.model_dump()
    if "hidden" in f"{given}{path}":
        assert [setting.model.hidden for setting in spec.settings] == [[4]]


def test_xor_is_judged_on_its_four_rows(sweeps):
    sweep = sweeps.run({"base": {"dataset": "xor"}, "trials": 2})
    assert (sweep["status"], sweep["best_score"]) == ("succeeded", 1)


def test_diverged_and_refused_trials_do_not_fail_the_sweep(sweeps):
    choices = [{"learning_rate": 1e12, "optimizer": "sgd"}, {"epochs": 10**7}, {}]
    space = {"training": {"choices": choices}}
    sweep = sweeps.run({"base": QUICK, "space": space, "sampler": "grid"})
    assert sweep["status"] == "succeeded"
    good, *bad = sweep["trials"]
    assert (good["params"], good["model_id"]) == ({"training": {}}, sweep["best_model_id"])
    refused, diverged = sorted(bad, key=lambda trial: bool(trial["job_id"]))
    assert refused["status"] == diverged["status"] == "failed"
    assert "max_epochs" in refused["error"]
    assert "diverged" in diverged["error"]

    sweep = sweeps.run(
        {"base": QUICK, "space": {"training": {"choices": choices[:1]}}, "trials": 1}
    )
    assert (sweep["status"], sweep["best_model_id"]) == ("failed", None)
    assert "diverged" in sweep["error"]


def one(path, **dimension):
    return {"space": {path: dimension}}


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        (one("training.rate", low=0, high=1), "space.training.rate", "unknown field"),
        (one("model.dropout", low=0, high=1), "space.model.dropout", "less than 1"),
        (one("model.dropout", low=0.5, high=0.1), "space.model.dropout", "under high"),
        (one("model.dropout", low=0, high=0.5, log=True), "space.model.dropout", "above 0"),
        (one("model.dropout", low=0), "space.model.dropout.high", "required"),
        (one("training.epochs", low=1, high=2.5), "space.training.epochs", "integer"),
        (one("model.hidden", choices=[64]), "space.model.hidden", "list"),
        (one("model.hidden", choices=[]), "space.model.hidden.choices", "at least 1"),
        (one("model.hidden.0", low=1, high=9), "space.model.hidden.0", "as a whole"),
        (one("validation", choices=[0.1, 0.2]), "space.validation", "compared"),
        (one("folds", choices=[0, 5]), "space.folds", "compared"),
        (one("alias", choices=["a"]), "space.alias", "no effect"),
        (one("model.output", choices=["linear"]), "space.model.output", "regression"),
        (one("model.hidden", choices=[[10**5] * 2]), "space", "max_parameters"),
        ({"space": {"seed": [1, 2]}}, "space.seed", "choices"),
        ({"space": {}}, "space", "at least 1"),
        ({"sampler": "grid"}, "space.training.learning_rate", "step"),
        ({"sampler": "grid", **one("seed", low=0, high=10**9)}, None, "max_trials"),
        ({"trials": 1001}, None, "max_trials"),
        ({"base": {"dataset": "nothing"}}, "base.dataset", "no dataset"),
        ({"base": QUICK | {"validation": 0}}, "base.validation", "winner"),
        ({"base": QUICK | {"alias": "live"}}, "base.alias", "best_model_id"),
    ],
)
def test_a_bad_sweep_is_refused_by_name(api, change, field, words):
    reply = api.post("/v1/sweeps", json={"base": QUICK, "space": RATE} | change)
    assert (reply.status_code, reply.json().get("field")) == (422, field), reply.text
    assert words in reply.json()["detail"]


@pytest.mark.parametrize(
    "huge", [{"parallel": 10**30}, one("training.epochs", choices=[1, 10**30])]
)
def test_a_number_too_large_to_store_is_refused(api, huge):
    reply = api.post("/v1/sweeps", json={"base": QUICK, "space": RATE, **huge})
    assert reply.status_code == 422


def test_a_repeated_key_gives_the_same_sweep(api, sweeps):
    spec, key = {"base": QUICK, "space": RATE, "trials": 1}, {"Idempotency-Key": "sweep-once"}
    first, again = (api.post("/v1/sweeps", json=spec, headers=key).json() for _ in range(2))
    assert first["id"] == again["id"]
    assert api.post("/v1/sweeps", json=spec | {"trials": 2}, headers=key).status_code == 409


def test_a_cancelled_sweep_stops_its_trials_and_keeps_its_best_model(api, sweeps):
    dataset = api.upload(table(120, seed=2))
    base = ENDLESS | {"dataset": dataset["id"], "target": "y"}
    sweep = sweeps.submit({"base": base, "space": RATE})
    trial = until(lambda: [trial for trial in sweeps.trials(sweep) if trial["model_id"]])[0]
    assert api.delete(f"/v1/sweeps/{sweep['id']}").status_code == 409

    cancelled = sweeps.cancel(sweep).json()
    assert cancelled["status"] == "cancelled"
    assert [trial["status"] for trial in cancelled["trials"]] == ["cancelled"] * 2
    assert api.predict(cancelled["best_model_id"], [{"a": 0.5, "b": 0.5}])["predictions"]
    assert sweeps.cancel(sweep).status_code == 409
    assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert api.read(f"/v1/jobs/{trial['job_id']}")["status"] == "cancelled"


def test_a_trial_can_be_paused_or_cancelled_but_not_deleted(api, sweeps):
    sweep = sweeps.submit({"base": ENDLESS, "space": RATE, "trials": 3, "parallel": 1})
    (first,) = sweep["trials"]
    path = f"/v1/jobs/{first['job_id']}"
    api.post(f"{path}/pause").raise_for_status()
    api.train(QUICK)
    assert [trial["status"] for trial in sweeps.trials(sweep)] == ["paused"]
    assert "paused" in sweeps.get(sweep)["warnings"][0]

    api.post(f"{path}/cancel").raise_for_status()
    until(lambda: sweeps.trials(sweep, "running"))
    assert [trial["status"] for trial in sweeps.trials(sweep)] == ["cancelled", "running"]
    assert api.delete(path).status_code == 409


def test_the_time_budget_ends_a_sweep(sweeps):
    sweep = sweeps.run({"base": ENDLESS, "space": RATE, "max_seconds": 0.3, "prune": False})
    assert "max_seconds" in sweep["warnings"][0]
    assert [trial["status"] for trial in sweep["trials"]] == ["cancelled"] * 2
    # On a busy machine, no epoch may have ended in that time.
    assert sweep["status"] == ("succeeded" if sweep["best_model_id"] else "failed")


def test_a_large_sweep_lets_other_jobs_in(api, sweeps):
    sweep = sweeps.submit({"base": QUICK, "space": RATE, "trials": 1000, "parallel": 500})
    job = api.train(QUICK)
    assert sweeps.cancel(sweep).status_code == 200
    trials = api.items("/v1/jobs", sweep_id=sweep["id"])
    ahead = [trial for trial in trials if trial["created_at"] <= job["created_at"]]
    assert len([t for t in ahead if t["finished_at"] > job["created_at"]]) <= 2


def test_deleting_keeps_the_leaderboard_and_spares_aliased_models(api, sweeps):
    sweep = sweeps.run({"base": QUICK, "space": RATE, "trials": 3, "prune": False})
    path, (best, middle, worst) = f"/v1/sweeps/{sweep['id']}", sweep["trials"]
    assert api.delete(f"/v1/jobs/{worst['job_id']}").status_code == 204
    assert sweeps.get(sweep)["trials"] == [best, middle, worst | {"job_id": None, "model_id": None}]

    api.put("/v1/aliases/swept", json={"model_id": best["model_id"]}).raise_for_status()
    assert api.delete(path).status_code == 409
    assert len(api.items("/v1/jobs", sweep_id=sweep["id"])) == 2
    api.delete("/v1/aliases/swept").raise_for_status()
    assert api.delete(path).status_code == 204
    assert api.get(path).status_code == api.get(f"/v1/models/{best['model_id']}").status_code == 404


def test_weak_trials_are_pruned_and_the_others_train_as_plain_jobs_do(api, sweeps):
    space = {"training.learning_rate": {"low": 1e-6, "high": 0.1, "log": True}}
    base = QUICK | {"metric": "log_loss", "training": {"epochs": 16}}
    sweep = sweeps.run(
        {"base": base, "space": space | {"seed": {"low": 1, "high": 9}}, "trials": 12}
    )
    pruned = sweeps.trials(sweep, "pruned")
    assert (sweep["status"], sweep["progress"]["ended"]) == ("succeeded", 12)
    assert sweep["progress"]["pruned"] == len(pruned) >= 4
    for trial in pruned:
        job = api.read(f"/v1/jobs/{trial['job_id']}")
        curve = [epoch["val_score"] for epoch in api.items(f"/v1/jobs/{job['id']}/metrics")]
        assert (job["status"], len(curve)) == ("cancelled", 4 * len(trial["rungs"]))
        assert job["stopped_by"] == "pruned"
        assert trial["score"] == trial["rungs"][-1] == min(curve)
        assert "Pruned" in job["warnings"][-1]

    last = api.read(f"/v1/jobs/{sweeps.trials(sweep, 'succeeded')[-1]['job_id']}")
    assert api.model(last)["weights_sha256"] == api.model(api.train(last["spec"]))["weights_sha256"]
