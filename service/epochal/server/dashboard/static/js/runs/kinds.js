// The two kinds of work that run a model over a dataset.

import { h } from "../dom.js";
import { count, score } from "../format.js";
import { driftCount } from "../model/drift.js";
import { scores } from "../widgets.js";

function headline({ metrics }) {
  if (!metrics) return "No score";
  const metric = metrics.per_class ? "accuracy" : "rmse";
  const baseline = `baseline ${score(metric, metrics.baseline[metric])}`;
  return [scores(metric, [["test", metrics[metric]]]), h("small", baseline)];
}

export const resultPath = (run) => `/v1/scorings/${run.id}/result`;

const download = (run) => h("a", { href: resultPath(run), download: true }, "Download");

export const EVALUATIONS = {
  path: "/evaluations",
  title: "Evaluations",
  noun: "evaluation",
  action: "Evaluate",
  purpose: "See how a model does on newer rows, and whether they have drifted.",
  detail: ["Drifted", (run) => run.drift.length > 0 && driftCount(run), ".number.wide"],
  result: headline,
};

export const SCORINGS = {
  path: "/scorings",
  title: "Scored files",
  noun: "scoring run",
  action: "Score a file",
  purpose: "Get a file back with a prediction in every row.",
  detail: ["Rows", (run) => count(run.progress.rows), ".number.wide"],
  result: download,
};

export const startButton = ({ path, action }, model) =>
  h("a.button", { href: `${path}/new?model=${model.id}` }, action);
