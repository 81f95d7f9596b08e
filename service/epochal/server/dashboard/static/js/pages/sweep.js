import { call, get } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, count, hasEnded, jobTitle, metricName, number, score } from "../format.js";
import { deleting } from "../model/aliases.js";
import { facts, live, show } from "../page.js";
import { go } from "../prefix.js";
import * as ui from "../widgets.js";

const COMPARED = 5;
const path = `/v1/sweeps/${encodeURIComponent(facts.ref)}`;
const summary = h("div.stack");
const leaderboard = h("div.stack");

function actions(sweep) {
  const question = deleting("this sweep, with its trials' jobs and models", { sweep_id: sweep.id });
  return [
    hasEnded(sweep)
      ? ui.deleteButton(path, question, () => go("/sweeps"))
      : ui.askingButton("Cancel", "Cancel this sweep? It keeps its best model.", async () =>
          draw(await call("POST", `${path}/cancel`)),
        ),
    sweep.best_model_id &&
      (hasEnded(sweep)
        ? h("a.button.primary", { href: `/models/${sweep.best_model_id}` }, "Open the best model")
        : ui.bestSoFarButton(sweep.best_job_id)),
  ];
}

function figures({ progress, metric, best_score: best, test_score: test }) {
  const ended = [count(progress.ended), h("small", ` of ${count(progress.trials)}`)];
  return ui.tiles([
    ["Trials ended", ended, ui.meter(progress.ended / progress.trials)],
    [`Best ${metricName(metric)}`, score(metric, best)],
    ["On test rows", score(metric, test)],
    ["Pruned", count(progress.pruned)],
    ["Failed", count(progress.failed)],
  ]);
}

function trialName({ job_id: job, number }) {
  return job ? ui.link(`/jobs/${job}`, `Trial ${number}`) : `Trial ${number}`;
}

function setting(value) {
  if (typeof value === "number") return number(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

function board({ trials, metric }) {
  if (!trials.length) return ui.card("Leaderboard", h("p.muted", "No trial has started."));
  const rows = trials.map((trial, index) => ({ ...trial, id: trial.number, rank: index + 1 }));
  const varied = [...new Set(trials.flatMap((trial) => Object.keys(trial.params)))];
  const columns = [
    ["Rank", (trial) => (trial.status === "succeeded" ? trial.rank : ""), ".tick.muted"],
    ["Trial", trialName],
    [capital(metricName(metric)), (trial) => score(metric, trial.score)],
    ["Status", (trial) => h("span", { title: trial.error }, ui.badge(trial.status))],
    ...varied.map((name) => [
      h("span", { title: name }, name.split(".").at(-1)),
      (trial) => setting(trial.params[name]),
      ".number",
    ]),
  ];
  const best = trials.filter((trial) => trial.job_id).slice(0, COMPARED);
  const compare = `/compare?${new URLSearchParams(best.map((trial) => ["job", trial.job_id]))}`;
  const curves = best.length > 1 && ui.link(compare, `Curves of the first ${best.length}`);
  return ui.card(["Leaderboard", curves], ui.table(columns, rows));
}

function draw(sweep) {
  const created = ["created ", ui.when(sweep.created_at)];
  const about = ui.dotted(sweep.name && sweep.dataset_name, sweep.id, created);
  fill(
    summary,
    ui.heading(jobTitle(sweep), { badges: ui.badge(sweep.status), about, actions: actions(sweep) }),
    figures(sweep),
    ui.notices(sweep.warnings, sweep.error),
  );
  fill(leaderboard, board(sweep));
}

show(async () => {
  let sweep;
  await live(async () => {
    sweep = await get(path);
    draw(sweep);
    return !hasEnded(sweep);
  });
  return [summary, leaderboard, ui.card("Spec", ui.asJson(sweep.spec))];
});
