// How a job is shown in a table.

import { h } from "./dom.js";
import { count, counted, duration, hasEnded, jobStatus, jobTitle } from "./format.js";
import { badge, link, meter, scores, subtitle, when } from "./widgets.js";

function name(job) {
  return [
    link(`/jobs/${job.id}`, jobTitle(job)),
    " ",
    job.spec.tags.map((tag) => h("span.badge", tag)),
    subtitle(job.id, job.name && job.dataset_name, job.spec.target, job.spec.preset),
  ];
}

function progress(job) {
  const { epoch, epochs, fraction } = job.progress;
  const isShort = job.stopped_by && job.status === "succeeded";
  if (hasEnded(job)) return [counted(epoch, "epoch"), isShort && h("small", "stopped early")];
  return [`${count(epoch)} of ${count(epochs)}`, meter(fraction)];
}

export const JOB_COLUMNS = [
  ["Job", name, ".name"],
  ["Status", (job) => badge(jobStatus(job))],
  ["Progress", progress, ".wide"],
  ["Score", (job) => scores(job.spec.metric, Object.entries(job.scores)), ".number"],
  ["Training time", (job) => duration(job.progress.seconds || null), ".number.wide"],
  ["Created", (job) => when(job.created_at), ".number.wide.muted"],
];
