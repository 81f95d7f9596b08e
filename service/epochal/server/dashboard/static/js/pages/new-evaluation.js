import { get, listed } from "../api.js";
import { h } from "../dom.js";
import { modelTitle } from "../model/names.js";
import { query } from "../page.js";
import { showForm } from "../runs/form.js";
import { EVALUATIONS } from "../runs/kinds.js";
import { card, field, options } from "../widgets.js";

async function settings(model) {
  const [aliases, latest] = await Promise.all([
    listed("/v1/aliases"),
    get("/v1/models", { final: true }),
  ]);
  const isAlike = ({ task, target }) => task === model.task && target === model.target;
  const unfit = [model, ...latest.items.filter((other) => !isAlike(other))].map(({ id }) => id);
  const choices = [
    ...aliases
      .filter((alias) => !unfit.includes(alias.model_id))
      .map(({ name }) => [name, "An alias"]),
    ...latest.items
      .filter(({ id }) => !unfit.includes(id))
      .map((other) => [other.id, modelTitle(other)]),
  ];
  const against = h("input", {
    name: "against",
    list: "rivals",
    value: query.get("against"),
    placeholder: "An alias or a model's id",
  });
  return card(
    ["Comparison", h("small", "Optional")],
    field("Against another model", against),
    h("datalist", { id: "rivals" }, options(choices)),
    h("small", "Both are scored on the same rows. Rows that either has learned are left out."),
  );
}

const read = ({ against }) => ({ against: against.trim() || null });

showForm(EVALUATIONS, { settings, read, label: "Start the evaluation" });
