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

/**
 * The card, and a function that has its line call an alias, or with none the model's id. Without an
 * `example`, the model takes pictures.
 */
export function usageCard(model, example) {
  const line = h("div.stack");
  function callBy(alias) {
    const note = alias
      ? `This calls whichever model holds ${alias}.`
      : "This always calls this very model. With an alias, the line calls that.";
    line.replaceChildren(snippet(curl(alias ?? model.id, example)), h("small", note));
  }
  const download = (format, label) =>
    h(
      "a.button",
      { href: `/v1/models/${model.id}/export?format=${format}`, download: true },
      label,
    );
  const downloads = h(
    "div.row",
    download("safetensors", `Download safetensors (${bytes(model.bytes)})`),
    download("onnx", "Download ONNX"),
  );
  return [card("Use it", line, downloads), callBy];
}
