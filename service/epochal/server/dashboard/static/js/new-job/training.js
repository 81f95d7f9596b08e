// The preset, and the fields that override it.

import { h } from "../dom.js";
import { card, field } from "../widgets.js";

const PRESETS = [
  ["", "Default", "Quick, with settings that suit the data."],
  ["accurate", "Accurate", "Spends minutes instead of seconds on a better model."],
  ["online-relu", "Online ReLU", "A classic recipe: one row at a time, plain SGD."],
  ["full-batch-sigmoid", "Full-batch sigmoid", "A classic recipe: every row in each step."],
];

const presets = h(
  "div.choices",
  { role: "radiogroup", "aria-label": "Preset" },
  PRESETS.map(([value, title, about]) =>
    h(
      "label",
      h("input", { type: "radio", name: "preset", value, checked: !value }),
      h("span", title, h("small", about)),
    ),
  ),
);
const placeholder = "Automatic";
const name = h("input", { placeholder: "Optional" });
const epochs = h("input", { type: "number", min: 1, placeholder });
const rate = h("input", { type: "number", min: 0, step: "any", placeholder });
const hidden = h("input", {
  pattern: String.raw`\s*\d+([,\s]+\d+)*\s*`,
  title: "Widths, such as 256, 64",
  placeholder,
});
const more = h("textarea", {
  rows: 3,
  spellcheck: "false",
  placeholder: '{"seed": 1, "model": {"dropout": 0.1}}',
});

export const trainingCard = card(
  "Training",
  presets,
  h(
    "details",
    h("summary", "More settings"),
    h(
      "div.fields",
      field("Name", name, ".whole"),
      field("Epochs", epochs),
      field("Hidden layers", hidden),
      field("Learning rate", rate),
      field("Any other fields of the spec, as JSON", more, ".whole"),
    ),
  ),
);
// A browser cannot point at a bad field while it is folded away.
trainingCard.addEventListener("invalid", () => (trainingCard.lastChild.open = true), true);

function otherFields() {
  try {
    const fields = JSON.parse(more.value.trim() || "{}");
    if (fields?.constructor !== Object) throw new Error("it is another kind of value");
    return fields;
  } catch (error) {
    throw new Error(`The other fields must be a JSON object: ${error.message}.`);
  }
}

/** `spec` with this card's fields. Those left empty are not sent, so the server fills them in. */
export function trainingFields(spec) {
  const { model, training, ...others } = otherFields();
  const numberIn = (input) => (input.value ? input.valueAsNumber : undefined);
  return {
    ...spec,
    preset: presets.querySelector(":checked").value || undefined,
    name: name.value.trim() || undefined,
    model: { hidden: hidden.value.match(/\d+/g)?.map(Number), ...model },
    training: { epochs: numberIn(epochs), learning_rate: numberIn(rate), ...training },
    ...others,
  };
}
