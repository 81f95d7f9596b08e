// An uploaded table's columns: which to predict, and which to leave out.

import { h, nodes } from "../dom.js";
import { count, counted, number } from "../format.js";
import { card, field, notices, options, table } from "../widgets.js";

const TASKS = [
  ["", "Automatic"],
  ["classification", "Classification"],
  ["regression", "Regression"],
];

function values({ type, summary: { top, min, max } }) {
  if (top) return top.join(", ");
  if (min == null) return "–";
  return type === "number" ? `${number(min)} to ${number(max)}` : `${min} to ${max}`;
}

export class ColumnPicker {
  element = h("div.stack");
  #target = null;
  #task = h("select", options(TASKS));
  #ticks = new Map();

  /** `dataset` is undefined for a built-in one. */
  show(dataset) {
    const isTable = dataset?.kind === "table";
    this.#target = null;
    this.element.replaceChildren(
      ...nodes([notices(dataset?.warnings ?? []), isTable && this.#card(dataset)]),
    );
  }

  /** This part of the job's spec. */
  fields() {
    if (!this.#target) return {};
    const unticked = [...this.#ticks].filter(([, tick]) => !tick.checked && !tick.disabled);
    const ignore = unticked.map(([name]) => name);
    return { target: this.#target.value, task: this.#task.value || undefined, ignore };
  }

  #card({ columns, rows }) {
    const tick = (name) =>
      h("input", { type: "checkbox", checked: true, "aria-label": `Use ${name}` });
    this.#ticks = new Map(columns.map(({ name }) => [name, tick(name)]));
    this.#target = h(
      "select",
      { required: true, onchange: () => this.#holdTarget() },
      options([["", "Choose a column…"], ...columns.map(({ name }) => [name, name])]),
    );
    return card(
      ["Columns", h("small", `${counted(rows, "row")}, ${counted(columns.length, "column")}`)],
      h("div.fields", field("Column to predict", this.#target), field("Task", this.#task)),
      table(
        [
          ["Use", ({ name }) => this.#ticks.get(name), ".tick"],
          ["Column", ({ name }) => name],
          ["Type", ({ type }) => h("span.badge", type)],
          ["Missing", ({ missing }) => count(missing), ".number"],
          ["Values", values, ".wide.muted"],
        ],
        columns,
      ),
    );
  }

  #holdTarget() {
    for (const [name, tick] of this.#ticks) tick.disabled = name === this.#target.value;
  }
}
