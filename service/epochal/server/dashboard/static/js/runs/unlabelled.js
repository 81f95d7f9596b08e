// Scoring pictures that are not sorted into classes. They make no dataset, so they go as a request.

import { call } from "../api.js";
import { packFolder } from "../data/folder.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { card, notices } from "../widgets.js";

const HEADERS = { "Content-Type": "application/x-tar", Accept: "text/csv" };

function result({ text, headers }, name) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  return [
    notices(JSON.parse(headers.get("Epochal-Warnings") ?? "[]")),
    h("div.row", h("a.button.primary", { href, download: `${name}.csv` }, "Download the result")),
  ];
}

export function unlabelledCard(model) {
  const state = h("div.stack", { role: "status" });
  let latest;

  async function send({ target: picker }) {
    const files = [...picker.files];
    picker.value = "";
    if (!files.length) return;
    const folder = (latest = packFolder(files));
    fill(state, h("p.notice.running", `Scoring ${counted(files.length, "file")}…`));
    const path = `/v1/models/${model.id}/predict`;
    const content = await call("POST", path, folder, { headers: HEADERS }).then(
      (reply) => result(reply, folder.name),
      (error) => notices([], `${error.message} \`epochal predict\` takes a folder of any size.`),
    );
    if (folder === latest) fill(state, content);
  }

  return card(
    "Or pictures that are not sorted into classes",
    h(
      "label.drop",
      h("input", { type: "file", webkitdirectory: true, onchange: send }),
      "Choose their folder",
      h("small", "They are scored at once, and not stored"),
    ),
    state,
  );
}
