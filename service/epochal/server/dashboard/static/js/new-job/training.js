// The preset, the fields that override it, and what the job and its model are called.

import { h } from "../dom.js";
import { card, field } from "../widgets.js";
import { jsonBox, numberBox, numberIn, objectIn, textIn } from "./boxes.js";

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
const alias = h("input", { name: "alias", placeholder: "Optional, such as production" });
const name = h("input", { name: "name", placeholder: "Optional" });
const tags = h("input", { name: "tags", placeholder: "Optional, with commas between" });
const epochs = numberBox("training.epochs", { min: 1 });
const rate = numberBox("training.learning_rate", { step: "any" });
const hidden = h("input", {
  name: "model.hidden",
  pattern: String.raw`\s*\d+([,\s]+\d+)*\s*`,
  title: "Widths, such as 256, 64",
  placeholder: "Automatic",
});
const more = jsonBox('{"seed": 1, "model": {"dropout": 0.1}}');

export const trainingCard = card(
  "Training",
  presets,
  h(
    "div.fields",
    field("Name", name),
    field("Tags", tags),
    field("Alias to take, if it is better", alias),
  ),
  h(
    "details",
    h("summary", "More settings"),
    h(
      "div.fields",
      field("Epochs", epochs),
      field("Hidden layers", hidden),
      field("Learning rate", rate),
      field("Any other fields of the spec, as JSON", more, ".whole"),
    ),
  ),
);
// A browser cannot point at a bad field while it is folded away.
trainingCard.addEventListener("invalid", () => (trainingCard.lastChild.open = true), true);

/** A sweep's trials can take none. */
export function allowAlias(isAllowed) {
  alias.parentNode.hidden = alias.disabled = !isAllowed;
}

/** `spec` with this card's fields. */
export function trainingFields(spec) {
  const { model, training, ...others } = objectIn(more, "The other fields") ?? {};
  return {
    ...spec,
    preset: presets.querySelector(":checked").value || undefined,
    name: textIn(name),
    tags: tags.value.match(/[^,\s]([^,]*[^,\s])?/g) ?? undefined,
    alias: textIn(alias),
    model: { hidden: hidden.value.match(/\d+/g)?.map(Number), ...model },
    training: { epochs: numberIn(epochs), learning_rate: numberIn(rate), ...training },
    ...others,
  };
}
