// The server words its messages for programs. Here they are put in the terms of the page.

import { h } from "./dom.js";

const REWORDED = [
  [/ GET \/v1\/\w+ lists them\.$/, " It may have been deleted."],
  [/ Use [\w, -]+ or the id or name of one uploaded to POST \S+$/, " It may have been deleted."],
  [/ When the sweep ends, PUT .*/, " When the sweep ends, set the alias on its best model's page."],
  ["(/docs lists the known ones)", "(the API page lists the known ones)"],
];

/** Without the routes that a program would call next. */
export const plain = (text) => REWORDED.reduce((said, pair) => said.replace(...pair), text);

/** The server puts fields and commands between backticks. */
export const withCode = (text) =>
  text.split(/`([\w .:=/-]+)`/).map((part, i) => (i % 2 ? h("code", part) : part));

/**
 * If `error` is about a field that the user has filled in, the control whose `name` is that field
 * gets the focus, and the message calls it by its label.
 */
export function pointAtField({ message, field }, form) {
  const isNamed = ({ name }) => name && `${field}.`.replace(/^base\./, "").startsWith(`${name}.`);
  const control = field && [...(form?.elements ?? [])].find((it) => isNamed(it) && it.value);
  const label = control?.ariaLabel ?? control?.closest(".field")?.firstChild.textContent;
  if (!label || control.matches(":disabled")) return message;
  control.closest("details")?.setAttribute("open", "");
  control.focus();
  return message.replace(`${field}:`, () => `${label}:`);
}
