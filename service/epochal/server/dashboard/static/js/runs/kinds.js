// The two kinds of work that run a model over a dataset, and their lists.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, score } from "../format.js";
import { driftCount } from "../model/drift.js";
import { modelLink } from "../model/names.js";
import { live, query, show } from "../page.js";
import * as ui from "../widgets.js";

export const LATEST_RUNS = 5;

function headline({ metrics }) {
  if (!metrics) return "No score";
  const metric = metrics.per_class ? "accuracy" : "rmse";
  const baseline = `baseline ${score(metric, metrics.baseline[metric])}`;
  return [ui.scores(metric, [["test", metrics[metric]]]), h("small", baseline)];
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

const columnsOf = ({ path, detail, result }, ...more) => [
  [
    "File",
    (run) => [ui.link(`${path}/${run.id}`, run.dataset_name), h("small", ui.when(run.created_at))],
    ".name",
  ],
  ...more,
  detail,
  ["Result", (run) => (run.status === "succeeded" ? result(run) : ui.badge(run.status)), ".number"],
];

export const startButton = ({ path, action }, model) =>
  h("a.button", { href: `${path}/new?model=${model.id}` }, action);

/** For a model's page. */
export const runsCard = (kind, model, { items, next }) =>
  ui.card(
    [kind.title, next && ui.link(`${kind.path}?model=${model.id}`, "See all")],
    items.length ? ui.table(columnsOf(kind), items) : h("p.muted", `None yet. ${kind.purpose}`),
  );

export function showList(kind) {
  const list = h("div.stack");
  const model = query.get("model");
  const columns = columnsOf(kind, ["Model", (run) => modelLink(run.spec.model), ".wide"]);
  async function refresh() {
    const wanted = { model, limit: ui.PAGE_ROWS, cursor: query.get("cursor") };
    const start = h("a.button.primary", { href: "/models" }, "Choose a model");
    const nothing = ui.empty("None yet", `${kind.purpose} Start on the model's page.`, start);
    fill(list, ui.listing(columns, await get(`/v1${kind.path}`, wanted), nothing));
  }
  show(async () => {
    await live(refresh);
    return [ui.heading(kind.title, { about: model && ["By ", modelLink(model)] }), list];
  });
}
