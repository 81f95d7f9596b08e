import { get } from "../api.js";
import { Curves, scoreCurves, thinnedMetrics } from "../curves.js";
import { fill, h } from "../dom.js";
import { counted, hasEnded, jobTitle } from "../format.js";
import { JOB_COLUMNS } from "../job-columns.js";
import { live, query, show } from "../page.js";
import { card, empty, heading, notices, table } from "../widgets.js";

const MOST_JOBS = 8; // one for each colour
const asked = [...new Set(query.getAll("job"))];
const list = h("div.card.flush");
const losses = new Curves("Training loss");
const scores = new Map();
let runs = asked.slice(0, MOST_JOBS).map((id) => ({ id }));

async function catchUp(run) {
  if (run.job && hasEnded(run.job)) return run;
  const job = await get(`/v1/jobs/${encodeURIComponent(run.id)}`);
  return { id: run.id, job, epochs: await thinnedMetrics(job) };
}

function label({ job }) {
  const isShared = runs.filter((run) => jobTitle(run.job) === jobTitle(job)).length > 1;
  return isShared ? `${jobTitle(job)} …${job.id.slice(-4)}` : jobTitle(job);
}

async function refresh() {
  runs = await Promise.all(runs.map(catchUp));
  const lines = (field) =>
    runs.map((run, colour) => ({ ...run, label: label(run), field, colour }));
  losses.show(lines("train_loss"), "No epoch is completed yet.");
  // Scores in different metrics cannot share an axis.
  for (const [metric, own] of Map.groupBy(lines("val_score"), ({ job }) => job.spec.metric)) {
    if (!scores.has(metric)) scores.set(metric, scoreCurves(metric));
    scores.get(metric).show(own, "There are no validation scores.");
  }
  const jobs = runs.map((run) => run.job);
  fill(list, table(JOB_COLUMNS, jobs));
  return !jobs.every(hasEnded);
}

/** The fields of a spec by dotted path, as JSON. */
function flatten(spec, prefix = "") {
  return Object.entries(spec).flatMap(([name, value]) =>
    value?.constructor === Object
      ? flatten(value, `${prefix}${name}.`)
      : [[prefix + name, JSON.stringify(value)]],
  );
}

function differences() {
  const specs = runs.map(
    ({ job }) => new Map(flatten({ ...job.spec, dataset: job.dataset_name, name: null })),
  );
  const names = [...new Set(specs.flatMap((spec) => [...spec.keys()]))];
  const differing = names.filter((name) => new Set(specs.map((spec) => spec.get(name))).size > 1);
  const columns = runs.map((run, index) => [label(run), (name) => specs[index].get(name) ?? "–"]);
  return card(
    "Where the specs differ",
    differing.length
      ? table([["Field", (name) => h("code", name)], ...columns], differing)
      : h("p.muted", "The specs are the same."),
  );
}

show(async () => {
  if (!runs.length) {
    const back = h("a.button", { href: "/" }, "See all jobs");
    return [heading("Compare"), empty("Nothing to compare", "Tick two or more jobs.", back)];
  }
  await live(refresh);
  return [
    heading(`Compare ${counted(runs.length, "job")}`),
    notices(
      asked.length > MOST_JOBS ? [`These are the first ${MOST_JOBS} of ${asked.length}.`] : [],
    ),
    h(
      "div.pair",
      losses.element,
      [...scores.values()].map((curves) => curves.element),
    ),
    list,
    differences(),
  ];
});
