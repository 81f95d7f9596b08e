// The options that say how a file is read.

import { h } from "../dom.js";
import { field, options } from "../widgets.js";

export const TYPES = ["number", "category", "date", "text"];
// Enter would otherwise start the job.
const APART = { form: "none" };

const text = (placeholder) => h("input", { placeholder, ...APART });
const choice = (labels) =>
  h("select", APART, options([["", "Automatic"], ...Object.entries(labels)]));
const quoted = (item) => (/[",]/.test(item) ? `"${item.replaceAll('"', '""')}"` : item);
const listed = (items) => items.map(quoted).join(",");

// They go by the API's names, which its messages use.
const controls = {
  separator: choice({ ",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "|": "|" }),
  decimal: choice({ ".": "point", ",": "comma" }),
  date_order: choice({ dmy: "dmy", mdy: "mdy", ymd: "ymd" }),
  header: choice({ true: "true", false: "false" }),
  encoding: text("cp1251"),
  sheet: text("Sheet2"),
  types: text("zip:category,age:number"),
  columns: text("age,income,churn"),
  size: text("96, or 96x64"),
};
const entries = Object.entries(controls);

export const readingPanel = h(
  "details",
  { hidden: true },
  h("summary", "How the file is read"),
  h(
    "div.fields",
    entries.map(([name, control]) => field(name, control)),
  ),
);

/** As a query. */
export const readingOptions = () =>
  Object.fromEntries(entries.map(([name, control]) => [name, control.value]));

/** Fill in the options that a dataset was read with, and clear all others. */
export function showOptions({ columns = [], types = {}, ...others } = {}) {
  const typed = Object.entries(types).map((pair) => pair.join(":"));
  const values = { ...others, columns: listed(columns), types: listed(typed) };
  for (const [name, control] of entries) {
    const value = String(values[name] ?? "");
    control.value = value;
    if (control.value !== value) control.add(new Option(value, value, false, true));
  }
}

/** Offer the options for which `applies` holds, given their name. */
export function offerOptions(applies) {
  for (const [name, control] of entries) control.parentNode.hidden = !applies(name);
  readingPanel.hidden = !Object.keys(controls).some(applies);
}

/** Returns a function that takes the change back. */
export function setType(column, type) {
  const { types } = controls;
  const before = types.value;
  const item = (kind) => quoted(`${column}:${kind}`);
  const items = before.match(/"(""|[^"])*"|[^,]+/g) ?? [];
  const others = items.filter((it) => !TYPES.map(item).includes(it));
  types.value = [...others, item(type)].join(",");
  return () => (types.value = before);
}
