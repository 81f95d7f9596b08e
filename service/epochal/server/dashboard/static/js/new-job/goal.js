// What to predict, which rows to judge that on, and how to decide between classes.

import { h } from "../dom.js";
import { card, field, menu, options } from "../widgets.js";

const TASKS = [
  ["", "Automatic"],
  ["classification", "Classification"],
  ["regression", "Regression"],
];
const WEIGHTS = [
  ["", "Each row counts the same"],
  ["balanced", "Each class counts the same"],
];
const RULES = [
  ["", "The likeliest class"],
  ["f1", "The best F1"],
  ["recall", "A recall of at least…"],
  ["precision", "A precision of at least…"],
  ["costs", "The lowest cost…"],
  ["probability", "A probability of at least…"],
];

const amount = (value, max) =>
  h("input", { type: "number", required: true, step: "any", min: 0, max, value });

const target = h("select", { name: "target", required: true });
const task = menu("task", TASKS);
const time = menu("time_column");
const group = menu("group_column");
const weights = menu("class_weights", WEIGHTS);
const positive = menu("positive_class");
const rule = menu("threshold", RULES);
const share = amount(0.8, 1);
const [falseAlarm, miss] = [amount(1), amount(10)];
const controls = [target, task, time, group, weights, positive, rule, share, falseAlarm, miss];
const splitting = h(
  "small",
  "With a time column, the model is tested on the latest rows. With a group column, such as a " +
    "customer's id, it is tested on groups that it has never seen.",
);
let dataset;

export const goalCard = card(
  "What to predict",
  h(
    "div.fields",
    { onchange: offerWhatApplies },
    field("Column to predict", target),
    field("Task", task),
    field("Time column", time),
    field("Group column", group),
    field("Class weights", weights),
    field("Positive class", positive),
    field("Threshold", rule),
    field("At least, from 0 to 1", share),
    field("Cost of a false alarm", falseAlarm),
    field("Cost of a miss", miss),
  ),
  splitting,
);

/** The user's choices outlive a correction of the dataset, if its columns do. */
export function showGoal(latest, isCorrection) {
  dataset = latest;
  if (!isCorrection) for (const control of controls) control.value = control.defaultValue ?? "";
  const columns = dataset?.kind === "table" ? dataset.columns : [];
  const names = (some) => some.map(({ name }) => name);
  offer(target, "Choose a column…", names(columns));
  offer(time, "None", names(columns.filter(({ type }) => /date|number/.test(type))));
  offer(group, "None", names(columns));
  offerWhatApplies();
}

/** This part of the job's spec. */
export function goalFields() {
  const named = controls.filter(({ name, value, disabled }) => name && value && !disabled);
  const fields = Object.fromEntries(named.map(({ name, value }) => [name, value]));
  return { ...fields, threshold: fields.threshold && threshold() };
}

function threshold() {
  const costs = { false_positive: falseAlarm.valueAsNumber, false_negative: miss.valueAsNumber };
  const forms = { f1: "f1", probability: share.valueAsNumber, costs: { costs } };
  return forms[rule.value] ?? { [rule.value]: share.valueAsNumber };
}

function offer(control, none, values) {
  const choices = [["", none], ...values.map((value) => [value, value])];
  control.replaceChildren(...options(choices, control.value));
}

function allow(applies, ...some) {
  for (const control of some) control.parentNode.hidden = control.disabled = !applies;
}

function offerWhatApplies() {
  const isTable = dataset?.kind === "table";
  const column = dataset?.columns?.find(({ name }) => !isTable || name === target.value);
  // A built-in dataset lists no columns, and has classes.
  const looksLikeClasses = column ? column.type !== "number" || column.distinct <= 2 : !isTable;
  const hasClasses = task.value ? task.value === "classification" : looksLikeClasses;
  const hasTwo = hasClasses && column?.distinct === 2;
  const { top, min, max } = column?.summary ?? {};
  offer(positive, "The rarer", hasTwo ? (top ?? [min, max]).map(String) : []);
  goalCard.hidden = !dataset;
  splitting.hidden = !isTable;
  allow(isTable, target, time, group);
  allow(column || isTable, task);
  allow(hasClasses, weights);
  allow(hasTwo, positive, rule);
  allow(hasTwo && ["recall", "precision", "probability"].includes(rule.value), share);
  allow(hasTwo && rule.value === "costs", falseAlarm, miss);
}
