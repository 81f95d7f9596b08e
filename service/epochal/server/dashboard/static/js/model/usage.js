// Using a model elsewhere: a curl line, and downloads.

import { h } from "../dom.js";
import { bytes } from "../format.js";
import { facts } from "../page.js";
import { card, snippet } from "../widgets.js";
import { rowWidth } from "./row.js";

/** Between single quotes, a shell gives meaning to nothing but another single quote. */
const quoted = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

function exampleRow(inputs) {
  if (!inputs.columns) return Array(rowWidth(inputs)).fill(0);
  return Object.fromEntries(inputs.columns.map(({ name, example }) => [name, example]));
}

function curl({ inputs }, ref, isPicture) {
  const body = isPicture
    ? "--data-binary @picture.png"
    : `-d ${quoted(JSON.stringify({ inputs: [exampleRow(inputs)] }))}`;
  const parts = [
    `curl ${quoted(`${location.origin}/v1/models/${ref}/predict`)}`,
    facts.hasKey && '-H "Authorization: Bearer $EPOCHAL_API_KEY"',
    `-H 'Content-Type: ${isPicture ? "image/png" : "application/json"}'`,
    body,
  ];
  return parts.filter(Boolean).join(" \\\n  ");
}

/** `ref` is the id or alias by which the page was opened. */
export function usageCard(model, ref, isPicture) {
  const download = (format, label) =>
    h(
      "a.button",
      { href: `/v1/models/${model.id}/export?format=${format}`, download: true },
      label,
    );
  return card(
    "Use it",
    snippet(curl(model, ref, isPicture)),
    h(
      "div.row",
      download("safetensors", `Download safetensors (${bytes(model.bytes)})`),
      download("onnx", "Download ONNX"),
    ),
  );
}
