import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, hasEnded } from "../format.js";
import { show } from "../page.js";
import { Search } from "../search.js";
import * as ui from "../widgets.js";

/** An unfinished job soon drops this model for a better one, so the way to it is by the job. */
function name(model) {
  const { id, job_name: title, job_status: status, dataset_name: dataset } = model;
  const isFinal = hasEnded({ status });
  return [
    ui.link(isFinal ? `/models/${id}` : `/jobs/${model.job_id}`, title ?? dataset),
    " ",
    ui.aliasBadges(model.aliases),
    ui.subtitle(id, title && dataset, !isFinal && `its job is ${status}`),
  ];
}

function headline({ metrics }, rows, worse = []) {
  const name = metrics[rows]?.exhaustive ? "training" : rows;
  const value = (key) => metrics[key]?.[metrics.headline];
  const others = worse.map((key) => [key, value(key)]);
  return ui.scores(metrics.headline, [[name, value(rows)], ...others]);
}

const COLUMNS = [
  ["Model", name, ".name"],
  ["Predicts", (model) => [model.target, h("small", model.task)], ".name"],
  ["Validation", (model) => headline(model, "validation"), ".number.wide"],
  ["Test", (model) => headline(model, "test", model.metrics.worse), ".number"],
  ["Size", (model) => bytes(model.bytes), ".number.wide"],
  ["Created", (model) => ui.when(model.created_at), ".number.wide.muted"],
];
const list = h("div.stack");
const search = new Search("/v1/models", draw, { final: true });

function draw(page, noMatch) {
  const start = h("a.button.primary", { href: "/new" }, "Train a model");
  const noModels = ui.empty("No models yet", "Each job stores its best model here.", start);
  fill(list, ui.listing(COLUMNS, page, noMatch ?? noModels));
}

show(async () => {
  const [aliases] = await Promise.all([get("/v1/aliases"), search.refresh()]);
  const shortcuts = aliases.items.map(({ name }) =>
    h("a.badge.alias", { href: `/models/${name}` }, name),
  );
  const about = ui.dotted(
    "The best model of each job",
    ui.link("/evaluations", "Evaluations"),
    ui.link("/scorings", "Scored files"),
  );
  return [
    ui.heading("Models", { about, actions: search.element }),
    shortcuts.length > 0 && h("div.row", h("span.muted", "Aliases"), shortcuts),
    list,
  ];
});
