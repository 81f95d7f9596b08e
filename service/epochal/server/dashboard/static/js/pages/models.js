import { get } from "../api.js";
import { h } from "../dom.js";
import { bytes } from "../format.js";
import { query, show } from "../page.js";
import * as ui from "../widgets.js";

function headline({ metrics }, rows, worse = []) {
  const name = metrics[rows]?.exhaustive ? "training" : rows;
  const value = (key) => metrics[key]?.[metrics.headline];
  const others = worse.map((key) => [key, value(key)]);
  return ui.scores(metrics.headline, [[name, value(rows)], ...others]);
}

const COLUMNS = [
  ["Model", (model) => [ui.link(`/models/${model.id}`, model.dataset_name), h("small", model.id)]],
  ["Aliases", (model) => ui.aliasBadges(model.aliases)],
  ["Task", (model) => model.task, ".wide"],
  ["Validation", (model) => headline(model, "validation"), ".number.wide"],
  ["Test", (model) => headline(model, "test", model.metrics.worse), ".number"],
  ["Size", (model) => bytes(model.bytes), ".number.wide"],
  ["Created", (model) => ui.when(model.created_at), ".number.wide.muted"],
];

show(async () => {
  const [page, aliases] = await Promise.all([
    get("/v1/models", { final: true, limit: ui.PAGE_ROWS, cursor: query.get("cursor") }),
    get("/v1/aliases"),
  ]);
  const start = h("a.button.primary", { href: "/new" }, "Train a model");
  const shortcuts = aliases.items.map(({ name }) =>
    h("a.badge.alias", { href: `/models/${name}` }, name),
  );
  return [
    ui.heading("Models", { about: "The best model of each job." }),
    shortcuts.length > 0 && h("div.row", h("span.muted", "Aliases"), shortcuts),
    ui.listing(
      COLUMNS,
      page,
      ui.empty("No models yet", "Each job stores its best model here.", start),
    ),
  ];
});
