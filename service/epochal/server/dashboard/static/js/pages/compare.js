import { get } from "../api.js";
import { Curves, scoreCurves, thinnedMetrics } from "../curves.js";
import { fill, h } from "../dom.js";
import { counted, flatten, hasEnded, jobTitle } from "../format.js";
import { JOB_COLUMNS } from "../job-columns.js";
import { live, query, show } from "../page.js";
import { untick } from "../ticks.js";
import { card, empty, heading, notices, table } from "../widgets.js";

const MOST_JOBS = 8; // one for each colour
const asked = [...new Set(query.getAll("job"))];
const gone = new Set();
const summary = h("div.stack");
const details = h("div.stack");
const losses = new Curves("Training loss");
const scores = new Map();
let runs = asked.slice(0, MOST_JOBS).map((id, colour) => ({ id, colour }));

/** The run as it is now, or null if its job is gone. */
async function catchUp(run) {
  if (run.job && hasEnded(run.job)) return run;
  try {
    const job = await get(`/v1/jobs/${encodeURIComponent(run.id)}`);
    return { ...run, job, epochs: await thinnedMetrics(job) };
  } catch (error) {
    if (error.status !== 404) throw error;
    gone.add(run.id);
    untick(run.id);
    return null;
  }
}

function label({ job }) {
  const isShared = runs.filter((run) => jobTitle(run.job) === jobTitle(job)).length > 1;
  return isShared ? `${jobTitle(job)} …${job.id.slice(-4)}` : jobTitle(job);
}

async function refresh() {
  runs = (await Promise.all(runs.map(catchUp))).filter(Boolean);
  const lines = (field) => runs.map((run) => ({ ...run, label: label(run), field }));
  losses.show(lines("train_loss"), "No epoch is completed yet.");
  // Scores in different metrics cannot share an axis.
  const byMetric = Map.groupBy(lines("val_score"), ({ job }) => job.spec.metric);
  for (const metric of new Set([...scores.keys(), ...byMetric.keys()])) {
    if (!scores.has(metric)) scores.set(metric, scoreCurves(metric));
    scores.get(metric).show(byMetric.get(metric) ?? [], "There are no validation scores.");
  }
  const jobs = runs.map((run) => run.job);
  const title = jobs.length ? `Compare ${counted(jobs.length, "job")}` : "Compare";
  fill(summary, heading(title), notices(warnings()));
  fill(details, h("div.card.flush", table(JOB_COLUMNS, jobs)), differences());
  return !jobs.every(hasEnded);
}

/** Two datasets may have one name, as when a file was corrected or uploaded again. */
function datasetOf({ spec, dataset_name: name }) {
  const isShared = runs.some(
    ({ job }) => job.dataset_name === name && job.spec.dataset !== spec.dataset,
  );
  return isShared ? `${name} (${spec.dataset})` : name;
}

function differences() {
  const specs = runs.map(
    ({ job }) => new Map(flatten({ ...job.spec, dataset: datasetOf(job), name: null })),
  );
  const names = [...new Set(specs.flatMap((spec) => [...spec.keys()]))];
  const differing = names.filter((name) => new Set(specs.map((spec) => spec.get(name))).size > 1);
  const column = (run, index) => [label(run), (name) => specs[index].get(name) ?? "–", ".name"];
  return card(
    "Where the specs differ",
    differing.length
      ? table([["Field", (name) => h("code", name), ".name"], ...runs.map(column)], differing)
      : h("p.muted", "The specs are the same."),
  );
}

function warnings() {
  const isMixed = new Set(runs.map(({ job }) => job.spec.dataset)).size > 1;
  return [
    asked.length > MOST_JOBS && `These are the first ${MOST_JOBS} of ${asked.length}.`,
    ...[...gone].map((id) => `There is no job ${id}. It may have been deleted.`),
    isMixed && "These jobs have different datasets, so their scores are on different rows.",
  ].filter(Boolean);
}

show(async () => {
  await live(refresh);
  if (!runs.length) {
    const back = h("a.button", { href: "/" }, "See all jobs");
    return [summary, empty("Nothing to compare", "Tick two or more jobs.", back)];
  }
  const charts = [losses, ...scores.values()].map((curves) => curves.element);
  return [summary, h("div.pair", charts), details];
});
