import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, jobTitle, metricName, score } from "../format.js";
import { live, query, show } from "../page.js";
import * as ui from "../widgets.js";

const name = (sweep) => [ui.link(`/sweeps/${sweep.id}`, jobTitle(sweep)), ui.subtitle(sweep.id)];
const starter = (label, classes = "") => h(`a.button${classes}`, { href: "/new?sweep=1" }, label);
const trials = ({ progress }) => [
  `${count(progress.ended)} of ${count(progress.trials)}`,
  ui.meter(progress.ended / progress.trials),
];
const best = (sweep) => [
  score(sweep.metric, sweep.best_score),
  h("small", metricName(sweep.metric)),
];

const COLUMNS = [
  ["Sweep", name, ".name"],
  ["Status", (sweep) => ui.badge(sweep.status)],
  ["Trials", trials, ".wide"],
  ["Best", best, ".number"],
  ["Created", (sweep) => ui.when(sweep.created_at), ".number.wide.muted"],
];
const list = h("div.stack");

async function refresh() {
  const page = await get("/v1/sweeps", { limit: ui.PAGE_ROWS, cursor: query.get("cursor") });
  const nothing = ui.empty(
    "No sweeps yet",
    "A sweep trains with many settings and keeps the best.",
    starter("Start your first sweep", ".primary"),
  );
  fill(list, ui.listing(COLUMNS, page, nothing));
}

show(async () => {
  await live(refresh);
  return [ui.heading("Sweeps", { actions: starter("New sweep") }), list];
});
