// The pieces that pages are made of.

import { address, call } from "./api.js";
import { h } from "./dom.js";
import { ago, capital, metricName, score, spaced } from "./format.js";
import { withCode } from "./messages.js";
import { acting, query } from "./page.js";
import { go } from "./prefix.js";

export const PAGE_ROWS = 50;

export function heading(title, { badges, about, actions } = {}) {
  return h(
    "div.heading.row.spread",
    h("div", h("div.row", h("h1", title), badges), about && h("p", about)),
    h("div.row", actions),
  );
}

/** `title` is text, or [text, what stands at the other end of its line]. */
export function card(title, ...content) {
  const [text, aside] = [title].flat();
  return h("section.card.stack", h("div.row.spread", h("h2", text), aside), content);
}

export const empty = (title, text, action) =>
  h("div.card.stack.empty", h("h2", title), h("p", text), action);

export const link = (href, ...content) => h("a", { href }, content);
export const badge = (status) => h(`span.badge.status.${status}`, capital(status));
export const aliasBadges = (names) => names.map((name) => h("span.badge.alias", name));
export const when = (time) =>
  h("time", { datetime: time, title: new Date(time).toString() }, ago(time));
/** What stands under a name in a list. A phone has no room for the id. */
export const subtitle = (id, ...facts) =>
  h("small", dotted(...facts), h("span.wide", facts.some(Boolean) && " · ", id));
export const dotted = (...parts) => parts.filter(Boolean).map((part, i) => [i > 0 && " · ", part]);

export const notices = (warnings, error) => [
  error && h("p.notice.error", withCode(error)),
  warnings.length > 0 &&
    h(
      "div.notice.warning",
      warnings.map((text) => h("p", withCode(text))),
    ),
];

/** For a table's cell. Each item is [rows, value]: the usual score, then any worse ones. */
export function scores(metric, [[rows, value] = [], ...worse]) {
  if (value == null) return score(metric, null);
  return [
    score(metric, value),
    h("small", metricName(metric), rows === "training" && " on training rows"),
    worse.map(([kind, other]) => h("small.worse", `${score(metric, other)} on ${spaced(kind)}`)),
  ];
}

export const meter = (share) =>
  h("span.meter", h("span", { style: { width: `${100 * Math.max(0, share)}%` } }));

/** Each item is [label, share of the full width, text]. */
export const bars = (items) =>
  h(
    "div.bars",
    items.map(([label, share, text]) => [
      h("span", String(label)),
      meter(share),
      h("span", text),
    ]),
  );

/** Each item is [label, figure, note]. */
export const tiles = (items) =>
  h(
    "dl.tiles",
    items.map(([label, figure, note]) =>
      h("div", h("dt", label), h("dd", h("strong", figure), h("small", note))),
    ),
  );

/** `values` are by their labels. Those that are null are left out. */
export const factList = (values) =>
  h(
    "dl.facts",
    Object.entries(values).map(
      ([label, value]) => value != null && h("div", h("dt", label), h("dd", value)),
    ),
  );

/**
 * Each column is [title, item => content, classes]. Of the classes, ".number" aligns right, ".wrap"
 * allows several lines, ".name" shows all of a long name, and ".wide" is hidden on a phone.
 */
export function table(columns, items) {
  const titles = columns.map(([title, , classes = ""]) => h(`th${classes}`, title));
  const cells = (item) => columns.map(([, cell, classes = ""]) => h(`td${classes}`, cell(item)));
  const rows = items.map((item) => h("tr", { "data-key": item.id }, cells(item)));
  return h("div.scroll", h("table.list", h("thead", h("tr", titles)), h("tbody", rows)));
}

/** One page of an API list with links to the others, or `whenEmpty`. */
export function listing(columns, { items, next }, whenEmpty) {
  const here = location.origin + location.pathname;
  const at = (cursor) => address(here, { ...Object.fromEntries(query), cursor });
  const links = [
    query.has("cursor") && h("a.button", { href: at(null) }, "Newest"),
    next && h("a.button", { href: at(next) }, "Older"),
  ];
  return [
    items.length ? h("div.card.flush", table(columns, items)) : whenEmpty,
    links.some(Boolean) && h("nav.row", { "aria-label": "Pages" }, links),
  ];
}

export const field = (label, control, classes = "") =>
  h(`label.field${classes}`, h("span", label), control);

/** Each choice is [value, label]. */
export const options = (choices, chosen) =>
  choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

export const menu = (name, choices = []) => h("select", { name }, options(choices));

export const button = (label, action, classes = "") =>
  h(`button${classes}`, { type: "button", onclick: acting(action) }, label);

/** A button for what is hard to undo. `question` is text, or a function that looks it up. */
export const askingButton = (label, question, action, classes) =>
  button(label, async () => confirm(question.call ? await question() : question) && action(), classes);

/** Opens an unfinished job's best model, which the job would otherwise drop for a better one. */
export const bestSoFarButton = (jobId) => {
  const open = async () => go(`/models/${(await call("POST", `/v1/jobs/${jobId}/keep`)).id}`);
  return h("button", { "data-key": jobId, onclick: acting(open) }, "Best model so far");
};

export function deleteButton(path, question, afterwards) {
  async function remove() {
    await call("DELETE", path);
    await afterwards();
  }
  return askingButton("Delete", question, remove, ".danger");
}

export function snippet(text) {
  const code = h("pre", { tabindex: 0 }, text);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(code);
    // Over plain HTTP, browsers give only localhost a clipboard.
    await navigator.clipboard?.writeText(text);
    copy.textContent = navigator.clipboard ? "Copied" : "Selected";
  });
  return h("div.snippet", code, copy);
}

export const asJson = (spec) =>
  h("details", h("summary", "Every field, as JSON"), snippet(JSON.stringify(spec, null, 2)));
