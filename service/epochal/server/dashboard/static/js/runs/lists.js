// Lists of scoring runs and of evaluations.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { modelLink } from "../model/names.js";
import { live, query, show } from "../page.js";
import * as ui from "../widgets.js";

const LATEST_RUNS = 5;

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

export const latestRuns = ({ path }, model) => get(`/v1${path}`, { model, limit: LATEST_RUNS });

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
