import { call, get } from "../api.js";
import { Curves, scoreCurves, thinnedMetrics } from "../curves.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { facts, live, show } from "../page.js";
import { go } from "../prefix.js";
import * as ui from "../widgets.js";

const path = `/v1/jobs/${encodeURIComponent(facts.ref)}`;
const summary = h("div.stack");
const losses = new Curves("Loss");
let job, scores, epochsDrawn;

function actions() {
  const control = (verb) => async () => draw(await call("POST", `${path}/${verb}`));
  const question = "Delete this job, with its metrics and its models?";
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
      h(
        format.hasEnded(job) ? "a.button.primary" : "a.button",
        { href: `/models/${job.model_id}` },
        format.hasEnded(job) ? "Open the model" : "Best model so far",
      ),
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

function specCard({ model, training, ...spec }) {
  const shown = {
    Task: spec.task,
    Target: spec.target,
    Preset: spec.preset,
    "Hidden layers": model.hidden.join(", ") || "none",
    Activation: model.activation,
    Networks: model.ensemble,
    Optimiser: training.optimizer,
    "Learning rate":
      training.schedule === "robbins_monro" ? null : format.number(training.learning_rate),
    Schedule: training.schedule,
    "Batch size": training.batch_size,
    Seed: spec.seed,
  };
  const entries = Object.entries(shown).filter(([, value]) => value != null);
  return ui.card(
    "Spec",
    h(
      "dl.facts",
      entries.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
    ),
    ui.asJson(job.spec),
  );
}

function draw(latest) {
  job = latest;
  const about = ui.dotted(
    job.name && job.dataset_name,
    job.id,
    ["created ", ui.when(job.created_at)],
    job.attempts > 1 && `attempt ${job.attempts}`,
    job.sweep_id && ["a trial of ", ui.link(`/sweeps/${job.sweep_id}`, "this sweep")],
  );
  fill(
    summary,
    ui.heading(format.jobTitle(job), { badges: ui.badge(job.status), about, actions: actions() }),
    figures(),
    ui.promotion(job),
    ui.notices(job.warnings, job.error),
  );
}

async function refresh() {
  draw(await get(path));
  const ended = format.hasEnded(job);
  if (ended || job.progress.epoch !== epochsDrawn) await drawCurves(ended);
  return !ended;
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
  return [summary, h("div.pair", losses.element, scores.element), specCard(job.spec)];
});
