// Searching jobs, and models by their jobs. The page's address holds what is asked for.

import { get } from "./api.js";
import { h } from "./dom.js";
import { complain, query, setQuery } from "./page.js";
import { PAGE_ROWS, button, empty } from "./widgets.js";

const PAUSE_MILLISECONDS = 150;
const FILTERS = ["search", "status", "name", "tag", "dataset"];

export class Search {
  #words = h("input", {
    type: "search",
    value: query.get("search"),
    maxlength: 200,
    placeholder: "Name, tag or dataset",
    "aria-label": "Search",
    oninput: () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#ask(), PAUSE_MILLISECONDS);
    },
  });
  #trials = h("input", {
    type: "checkbox",
    checked: query.has("trials"),
    onchange: () => this.#ask(),
  });
  #timer;
  #path;
  #fixed;
  #draw;

  element = h(
    "div.row.search",
    { role: "search" },
    this.#words,
    h("label.row.muted", this.#trials, "Show sweeps' trials"),
  );

  /** `draw` gets a page of the list at `path`, and what to say if a filter has left it empty. */
  constructor(path, draw, fixed = {}) {
    this.#path = path;
    this.#fixed = fixed;
    this.#draw = draw;
  }

  refresh = async () => {
    const asked = String(query);
    const found = await this.#find();
    if (asked === String(query)) this.#draw(...found);
  };

  #ask() {
    const search = this.#words.value.replace(/\s+/g, " ").trim();
    setQuery({ search, trials: this.#trials.checked ? "shown" : null, cursor: null });
    return this.refresh().catch((error) => complain(error.message));
  }

  async #find() {
    const filters = Object.fromEntries([...query].filter(([name]) => FILTERS.includes(name)));
    const list = (more) => get(this.#path, { ...this.#fixed, ...filters, ...more });
    const isFolded = !query.has("trials");
    const trials = isFolded ? false : null;
    const page = await list({ trials, cursor: query.get("cursor"), limit: PAGE_ROWS });
    if (page.items.length) return [page];
    if (isFolded && (await list({ trials: true, limit: 1 })).items.length) {
      const unfold = button("Show them", async () => this.#trials.click());
      return [page, empty("Only sweeps' trials match", "They are folded away.", unfold)];
    }
    const isFiltered = query.has("cursor") || Object.keys(filters).length > 0;
    return [page, isFiltered ? empty("Nothing matches", "Try fewer words or filters.") : null];
  }
}
