// The jobs that are ticked for comparing. They stay so across pages and searches, in this tab.

import { fill, h } from "./dom.js";
import { jobTitle } from "./format.js";
import { go, prefixed } from "./prefix.js";
import { button } from "./widgets.js";

const KEY = prefixed("/ticks");
/** Titles by id. */
const ticked = new Map(JSON.parse(sessionStorage.getItem(KEY)));

export const compareButton = h("button", {
  title: "Tick two or more jobs",
  onclick: () => go(`/compare?${new URLSearchParams([...ticked.keys()].map((id) => ["job", id]))}`),
});
export const tickedList = h("div.row.ticked", { role: "group", "aria-label": "Ticked jobs" });

export function tick(job) {
  const title = jobTitle(job);
  const onchange = ({ target }) => (target.checked ? add(job.id, title) : untick(job.id));
  return h("input", {
    type: "checkbox",
    value: job.id,
    "aria-label": `Compare ${title}`,
    onchange,
  });
}

function add(id, title) {
  ticked.set(id, title);
  showTicks();
}

export function untick(...ids) {
  ids.forEach((id) => ticked.delete(id));
  showTicks();
}

export function showTicks() {
  sessionStorage.setItem(KEY, JSON.stringify([...ticked]));
  for (const box of document.querySelectorAll(".tick input")) box.checked = ticked.has(box.value);
  compareButton.disabled = ticked.size < 2;
  compareButton.textContent = ticked.size < 2 ? "Compare" : `Compare ${ticked.size} jobs`;
  const chip = ([id, title]) =>
    h(
      "button.badge",
      { "data-key": id, "aria-label": `Untick ${title}`, onclick: () => untick(id) },
      `${title} ×`,
    );
  const clear = button("Untick all", async () => untick(...ticked.keys()), ".quiet");
  fill(tickedList, ticked.size > 0 && [[...ticked].map(chip), clear]);
}
