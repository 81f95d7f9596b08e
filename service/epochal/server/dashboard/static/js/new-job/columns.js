// What a dataset holds. For a table: each column's type, and whether it is used.

import { TYPES } from "../data/reading.js";
import { fill, h } from "../dom.js";
import { count, counted, isOfFiles, number } from "../format.js";
import { withCode } from "../messages.js";
import { card, notices, options, table } from "../widgets.js";

const LEFT_OUT = {
  "an id": "Looks like an id, so it is left out unless you tick it",
  constant: "Left out, as it never varies",
  empty: "Left out, as it is empty",
};
const ADVICE =
  "Untick Use to `ignore` a column. Tick Keep to `keep` one that training would otherwise drop " +
  "as text that does not help, or hold against the model as a leak of the answer.";

function values({ type, summary: { top, min, max } }) {
  if (top) return top.join(", ");
  if (min == null) return "–";
  return type === "number" ? `${number(min)} to ${number(max)}` : `${min} to ${max}`;
}

function arraysCard(dataset) {
  const [target] = dataset.columns;
  const [height, width] = dataset.shape;
  const rows = isOfFiles(dataset)
    ? `${counted(dataset.rows, "picture")}, stored at ${width} × ${height}`
    : `${counted(dataset.rows, "row")} of ${dataset.shape.join(" × ")}`;
  const more = target.summary.top?.length < target.distinct ? ", …" : "";
  const labels = `${counted(target.distinct, "label")}: ${values(target)}${more}`;
  return card("Contents", h("p", `${rows}. ${labels}`));
}

export class ColumnPicker {
  element = h("div.stack", { onchange: ({ target }) => this.#change(target) });
  #dataset;
  #onRetype;
  #roles = [];
  /** By column, what the user has said of whether to `use` it, and to `keep` it. */
  #choices = { use: new Map(), keep: new Map() };

  constructor(onRetype) {
    this.#onRetype = onRetype;
  }

  /** The user's choices outlive a correction of the dataset. */
  show(dataset, isCorrection) {
    this.#dataset = dataset;
    if (!isCorrection) Object.values(this.#choices).forEach((choices) => choices.clear());
    fill(
      this.element,
      h("div.stack", notices(dataset?.warnings ?? [])),
      dataset?.kind && (dataset.kind === "table" ? this.#card(dataset) : arraysCard(dataset)),
    );
    const types = this.#controls("type");
    types.forEach(([select], index) => (select.value = dataset.columns[index].type));
    this.#setTicks();
  }

  /** These columns have another part to play, and are no inputs. */
  setAside(names) {
    this.#roles = names;
    this.#setTicks();
  }

  /** This part of the job's spec. */
  fields() {
    if (this.#dataset?.kind !== "table") return {};
    const open = this.#dataset.columns.map(({ name }) => name).filter(this.#isOpen);
    const ignore = open.filter((name) => this.#choices.use.get(name) === false);
    return { ignore, keep: open.filter(this.#isKept) };
  }

  #flaw = (name) => Object.hasOwn(this.#dataset.left_out, name) && this.#dataset.left_out[name];
  #isOpen = (name) => !this.#roles.includes(name) && [false, "an id"].includes(this.#flaw(name));
  #isUsed = (name) => this.#isOpen(name) && (this.#choices.use.get(name) ?? !this.#flaw(name));
  #isKept = (name) =>
    this.#isUsed(name) && Boolean(this.#flaw(name) || this.#choices.keep.get(name));

  #change({ dataset: { column, sets }, checked, value }) {
    if (sets === "type") return this.#onRetype(column, value);
    this.#choices[sets].set(column, checked);
    this.#setTicks();
  }

  #controls = (sets) =>
    [...this.element.querySelectorAll(`[data-sets=${sets}]`)].map((it) => [it, it.dataset.column]);

  #setTicks() {
    for (const [tick, name] of this.#controls("use")) {
      tick.checked = this.#isUsed(name);
      tick.disabled = !this.#isOpen(name);
    }
    for (const [tick, name] of this.#controls("keep")) {
      tick.checked = this.#isKept(name);
      tick.disabled = !this.#isUsed(name) || this.#flaw(name);
    }
  }

  #card({ columns, rows, options: canBeRead }) {
    const setting = (sets, name, label) => ({
      "data-sets": sets,
      "data-column": name,
      "aria-label": label,
    });
    const tick = (...what) => h("input", { type: "checkbox", ...setting(...what) });
    const note = (name) => this.#flaw(name) && h("small", LEFT_OUT[this.#flaw(name)]);
    const type = ({ name, type }) =>
      canBeRead
        ? h(
            "select.badge",
            setting("type", name, `Type of ${name}`),
            options(TYPES.map((it) => [it, it])),
          )
        : h("span.badge", type);
    return card(
      ["Columns", h("small", `${counted(rows, "row")}, ${counted(columns.length, "column")}`)],
      h("small", withCode(ADVICE)),
      table(
        [
          ["Use", ({ name }) => tick("use", name, `Use ${name}`), ".tick"],
          ["Column", ({ name }) => [name, note(name)], ".name"],
          ["Type", type],
          ["Missing", ({ missing }) => count(missing), ".number.wide"],
          ["Values", values, ".wide.muted"],
          ["Keep", ({ name }) => tick("keep", name, `Keep ${name}`), ".tick"],
        ],
        columns.map((column) => ({ ...column, id: column.name })),
      ),
    );
  }
}
