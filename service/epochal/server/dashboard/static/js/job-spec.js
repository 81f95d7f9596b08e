// What a job trains, on its page.

import { h } from "./dom.js";
import { flatten, metricName, number, percent, score } from "./format.js";
import { asJson, card, factList, table } from "./widgets.js";

function convolution({ filters, kernel, pool, norm }) {
  const steps = [`${filters} of ${kernel}×${kernel}`, pool > 1 && `pool ${pool}`, norm && "norm"];
  return h("div", steps.filter(Boolean).join(", "));
}

const inWords = (value) =>
  value?.constructor === Object
    ? flatten(value)
        .map((pair) => pair.join(" "))
        .join(", ")
    : value;

export function specCard(spec) {
  const { model, training } = spec;
  const shown = {
    Task: spec.task,
    Target: spec.target,
    "Time column": spec.time_column,
    "Group column": spec.group_column,
    "Class weights": inWords(spec.class_weights),
    "Positive class": spec.positive_class?.toString(),
    Threshold: inWords(spec.threshold),
    Preset: spec.preset,
    Folds: spec.folds || null,
    Convolutions: model.convolutions?.length ? model.convolutions.map(convolution) : null,
    "Hidden layers": model.hidden.join(", ") || "none",
    Activation: model.activation,
    [spec.folds ? "Networks a fold" : "Networks"]: model.ensemble,
    Optimiser: training.optimizer,
    "Learning rate": training.schedule === "robbins_monro" ? null : number(training.learning_rate),
    Schedule: training.schedule,
    "Batch size": training.batch_size,
    Seed: spec.seed,
    Alias: spec.alias,
    Tags: spec.tags.join(", ") || null,
  };
  return card("Spec", factList(shown), asJson(spec));
}

/** `outcomes` are the `metrics.portfolio` of the job's model, once it has them. */
export function portfolioCard({ portfolio = [], metric }, outcomes = []) {
  const changes = ({ model, training }) => inWords({ ...model, ...training }) || "None";
  const rows = portfolio.map((setting, id) => ({ ...setting, ...outcomes[id], id }));
  const results = [
    ["Best epoch", ({ epoch }) => epoch ?? "Given up", ".number.wide"],
    [`Validation ${metricName(metric)}`, (row) => score(metric, row.val_score), ".number.wide"],
    ["Weight", ({ weight }) => percent(weight, 0), ".number"],
  ];
  const columns = [
    ["Setting", ({ id }) => id + 1, ".tick.muted"],
    ["Changes to the spec", changes, ".name"],
  ];
  return (
    rows.length > 0 &&
    card(
      "Portfolio",
      h("p.muted", "The model blends these settings. The epochs and curves above are the first's."),
      table(outcomes.length ? [...columns, ...results] : columns, rows),
    )
  );
}
