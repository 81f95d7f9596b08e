import { address, call, get } from "../api.js";
import { Curves, scoreCurves, thinnedMetrics } from "../curves.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { portfolioCard, specCard } from "../job-spec.js";
import { deleting } from "../model/aliases.js";
import { jobNotices } from "../model/promotion.js";
import { facts, live, show } from "../page.js";
import { go } from "../prefix.js";
import * as ui from "../widgets.js";

const path = `/v1/jobs/${encodeURIComponent(facts.ref)}`;
const summary = h("div.stack");
const portfolio = h("div.stack");
const losses = new Curves("Loss");
let job, scores, epochsDrawn;

function actions() {
  const control = (verb) => async () => draw(await call("POST", `${path}/${verb}`));
  const question = deleting("this job, with its metrics and its models", { job_id: job.id });
  return [
    format.hasEnded(job)
      ? ui.deleteButton(path, question, () => go("/"))
      : [
          job.status === "paused"
            ? ui.button("Resume", control("resume"))
            : ui.button("Pause", control("pause")),
          ui.askingButton("Cancel", "Cancel this job? It keeps its best model.", control("cancel")),
        ],
    job.model_id &&
      (format.hasEnded(job)
        ? h("a.button.primary", { href: `/models/${job.model_id}` }, "Open the model")
        : ui.bestSoFarButton(job.id)),
  ];
}

function figures() {
  const { progress, spec } = job;
  const epochs = [format.count(progress.epoch), h("small", ` of ${format.count(progress.epochs)}`)];
  const metric = format.metricName(spec.metric);
  const byRows = Object.entries(job.scores);
  const left = progress.seconds_left;
  return ui.tiles([
    ["Epochs", epochs, ui.meter(progress.fraction)],
    ...(byRows.length ? byRows : [["validation", null]]).map(([rows, value]) => [
      format.capital(`${rows === "validation" ? "best " : ""}${format.spaced(rows)} ${metric}`),
      format.score(spec.metric, value),
    ]),
    [
      "Training time",
      format.duration(progress.seconds || null),
      left != null && `about ${format.duration(left)} left`,
    ],
  ]);
}

/** A job that time or pruning stopped has a warning that says so. */
function earlyStop({ stopped_by: cause, spec, progress }) {
  if (cause !== "early_stopping") return null;
  const rule = { ...spec.training, ...spec.portfolio[0]?.training }.early_stopping;
  const why = rule.patience
    ? `had not improved for ${format.counted(rule.patience, "epoch")}`
    : `had worsened by ${rule.tol} or more in ${format.counted(rule.every, "epoch")}`;
  return h(
    "p.notice",
    spec.portfolio.length > 1 ? "The first setting stopped early" : "Stopped early",
    `, after epoch ${format.count(progress.epoch)}: `,
    `the validation ${format.metricName(spec.metric)} ${why}. Its best epoch is kept.`,
  );
}

function draw(latest) {
  job = latest;
  const about = ui.dotted(
    ["on ", ui.link(address("/new", { dataset: job.spec.dataset }), job.dataset_name)],
    job.id,
    ["created ", ui.when(job.created_at)],
    job.attempts > 1 && `attempt ${job.attempts}`,
    job.sweep_id && ["a trial of ", ui.link(`/sweeps/${job.sweep_id}`, "this sweep")],
  );
  const badges = ui.badge(format.jobStatus(job));
  fill(
    summary,
    ui.heading(format.jobTitle(job), { badges, about, actions: actions() }),
    figures(),
    earlyStop(job),
    jobNotices(job),
  );
}

async function refresh() {
  const before = job;
  const latest = await get(path);
  // A button's answer that has come meanwhile may be the newer.
  if (job === before) draw(latest);
  const ended = format.hasEnded(job);
  const isBehind = ended || job.progress.epoch !== epochsDrawn;
  await Promise.all([isBehind && drawCurves(ended), drawPortfolio()]);
  return !ended;
}

async function drawPortfolio() {
  const hasWeights = job.status === "succeeded" && job.model_id && job.spec.portfolio?.length > 0;
  const model = hasWeights ? await get(`/v1/models/${job.model_id}`) : null;
  fill(portfolio, portfolioCard(job.spec, model?.metrics.portfolio));
}

async function drawCurves(ended) {
  const epochs = await thinnedMetrics(job);
  const waiting = ended ? "No epoch was completed." : "Waiting for the first epoch…";
  const training = { label: "Training", epochs, field: "train_loss", colour: 1 };
  const validation = { label: "Validation", epochs, field: "val_loss", colour: 0 };
  losses.show([training, validation], waiting);
  scores ??= scoreCurves(job.spec.metric);
  scores.show(
    [{ ...validation, field: "val_score" }],
    epochs.length ? "This job holds no rows out for validation." : waiting,
  );
  epochsDrawn = epochs.at(-1)?.epoch ?? 0;
}

show(async () => {
  await live(refresh);
  return [summary, h("div.pair", losses.element, scores.element), specCard(job.spec), portfolio];
});
