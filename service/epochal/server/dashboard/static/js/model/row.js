// For models of tables and of plain arrays: a form that holds one row.

import { h } from "../dom.js";
import { acting } from "../page.js";
import { card, field, options } from "../widgets.js";
import { Answer } from "./answer.js";

const MOST_FIELDS = 300;
const LONGEST_MENU = 50;

const rowWidth = ({ columns, shape }) => columns?.length ?? shape.reduce((a, b) => a * b);

function control({ example, categories }, index) {
  const shared = { value: example, placeholder: "missing" };
  if (!categories) return [h("input", shared)];
  const choices = categories.map((value) => [value, value]);
  if (choices.length <= LONGEST_MENU) {
    return [h("select", options([["", "(missing)"], ...choices], example))];
  }
  const id = `categories-${index}`;
  return [h("input", { list: id, ...shared }), h("datalist", { id }, options(choices))];
}

/** `row` is an example in the model's own notation. What is typed goes as text, for it to read. */
export function rowCard(model, extras, row) {
  const { inputs } = model;
  const length = rowWidth(inputs);
  if (length > MOST_FIELDS) return null;
  const columns =
    inputs.columns?.map((column) => ({ ...column, example: row[column.name] })) ??
    Array.from({ length }, (_, index) => ({
      name: `Input ${index + 1}`,
      example: 0,
    }));
  const controls = columns.map(control);
  const answer = new Answer(model, extras);

  function predict() {
    const values = controls.map(([input]) => input.value || null);
    const named = Object.fromEntries(columns.map(({ name }, index) => [name, values[index]]));
    return answer.ask({ inputs: [inputs.columns ? named : values] });
  }

  const outdate = () => answer.outdate("Press Predict for these values");

  predict();
  const form = h(
    "form.stack",
    { onsubmit: acting(predict), onchange: predict, oninput: outdate },
    h(
      "div.fields",
      columns.map(({ name }, index) => field(name, controls[index])),
    ),
    h("div.row", h("button.primary", "Predict")),
  );
  return card("Try a row", h("div.trial", form, answer.element));
}
