// Making a sweep of the job.

import { h } from "../dom.js";
import { query } from "../page.js";
import { card, field, options } from "../widgets.js";
import { jsonBox, numberBox, numberIn, objectIn } from "./boxes.js";

const SAMPLERS = [
  ["tpe", "Learn from earlier trials"],
  ["random", "At random"],
  ["grid", "Every combination"],
];
const PRUNING = [
  ["true", "Prune them"],
  ["false", "Let them finish"],
];

const wanted = h("input", { type: "checkbox", checked: query.has("sweep"), onchange: unfold });
const trials = numberBox("trials", { min: 1, placeholder: "20, or every combination" });
const seconds = numberBox("max_seconds", { step: "any", placeholder: "None" });
const sampler = h("select", options(SAMPLERS));
const prune = h("select", options(PRUNING));
const space = jsonBox('Automatic, or such as {"model.dropout": {"low": 0, "high": 0.5}}', "space");
const settings = h(
  "fieldset.fields",
  field("Trials", trials),
  field("Time limit, in seconds", seconds),
  field("Choice of settings", sampler),
  field("Weak trials", prune),
  field("What to vary", space, ".whole"),
);

export const isSweep = () => wanted.checked;

export const sweepCard = card(
  "Sweep",
  h("label", wanted, " Try many settings, and keep the best"),
  settings,
);

function unfold() {
  settings.hidden = settings.disabled = !isSweep();
}
unfold();

/** The sweep whose trials start from this job's spec. */
export const sweepOf = ({ name, ...base }) => ({
  base,
  name,
  space: objectIn(space, "What to vary"),
  trials: numberIn(trials),
  max_seconds: numberIn(seconds),
  sampler: sampler.value,
  prune: prune.value === "true",
});
