// How a job is shown in a table.

import { h } from "./dom.js";
import { count, counted, duration, hasEnded, jobTitle } from "./format.js";
import { badge, link, meter, scores, when } from "./widgets.js";

function name(job) {
  const about = [job.name && job.dataset_name, job.spec.target, job.spec.preset, job.id];
  return [link(`/jobs/${job.id}`, jobTitle(job)), h("small", about.filter(Boolean).join(" · "))];
}

function progress(job) {
  const { epoch, epochs, fraction } = job.progress;
  if (hasEnded(job)) return counted(epoch, "epoch");
  return [`${count(epoch)} of ${count(epochs)}`, meter(fraction)];
}

export const JOB_COLUMNS = [
  ["Job", name],
  ["Status", (job) => badge(job.status)],
  ["Progress", progress, ".wide"],
  ["Score", (job) => scores(job.spec.metric, Object.entries(job.scores)), ".number"],
  ["Training time", (job) => duration(job.progress.seconds || null), ".number.wide"],
  ["Created", (job) => when(job.created_at), ".number.wide.muted"],
];
