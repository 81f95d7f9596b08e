// Boxes for a spec's fields. One left empty gives undefined, so the server fills that field in.

import { h } from "../dom.js";

export const numberBox = (name, more) =>
  h("input", { type: "number", name, min: 0, placeholder: "Automatic", ...more });
export const jsonBox = (placeholder, name) =>
  h("textarea", { rows: 3, spellcheck: "false", placeholder, name });

export const textIn = (box) => (!box.disabled && box.value.trim()) || undefined;
export const numberIn = (box) => (box.value ? box.valueAsNumber : undefined);

export function objectIn(box, what) {
  if (!textIn(box)) return undefined;
  try {
    const fields = JSON.parse(box.value);
    if (fields?.constructor !== Object) throw new Error("it is another kind of value");
    return fields;
  } catch (error) {
    throw new Error(`${what} must be a JSON object: ${error.message}.`);
  }
}
