// Using a model elsewhere: a curl line, and downloads.

import { h } from "../dom.js";
import { bytes } from "../format.js";
import { facts } from "../page.js";
import { prefixed } from "../prefix.js";
import { card, snippet } from "../widgets.js";

/** Between single quotes, a shell gives meaning to nothing but another single quote. */
const quoted = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

function curl(ref, example) {
  const body = example ? `-d ${quoted(JSON.stringify(example))}` : "--data-binary @picture.png";
  const parts = [
    `curl ${quoted(location.origin + prefixed(`/v1/models/${ref}/predict`))}`,
    facts.hasKey && '-H "Authorization: Bearer $EPOCHAL_API_KEY"',
    `-H 'Content-Type: ${example ? "application/json" : "image/png"}'`,
    body,
  ];
  return parts.filter(Boolean).join(" \\\n  ");
}

/** `ref` is the id or alias by which the page was opened. Without an `example`, it takes pictures. */
export function usageCard(model, ref, example) {
  const download = (format, label) =>
    h(
      "a.button",
      { href: `/v1/models/${model.id}/export?format=${format}`, download: true },
      label,
    );
  return card(
    "Use it",
    snippet(curl(ref, example)),
    h(
      "div.row",
      download("safetensors", `Download safetensors (${bytes(model.bytes)})`),
      download("onnx", "Download ONNX"),
    ),
  );
}
