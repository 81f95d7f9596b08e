// Which columns of an evaluation's rows no longer look like the training rows.

import { h } from "../dom.js";
import { count, counted, number, percent } from "../format.js";
import { card, link, table } from "../widgets.js";

const MOST_REASONS = 10;

const written = (value) => (typeof value === "number" ? number(value) : value);

function overview({ missing, quartiles, commonest }) {
  const [low, middle, high] = quartiles?.map(written) ?? [];
  return [
    middle ?? commonest ?? "–",
    quartiles && h("small", `${low} to ${high}`),
    missing > 0 && h("small", `${percent(missing, 1)} missing`),
  ];
}

const name = ({ column, drifted }) => [column, " ", drifted && h("span.badge.warning", "Drifted")];

const COLUMNS = [
  ["Column", name, ".name"],
  ["Training", (item) => overview(item.training), ".number"],
  ["This file", (item) => overview(item.dataset), ".number"],
];

const drifted = ({ drift }) => drift.filter((item) => item.drifted);

function reasons(evaluation) {
  const items = drifted(evaluation).slice(0, MOST_REASONS);
  if (!items.length) return h("p.muted", "No column differs clearly from the training rows.");
  return items.map(({ column, reason }) => h("p", h("strong", column), `: ${reason}`));
}

export const driftCount = (evaluation) =>
  `${count(drifted(evaluation).length)} of ${counted(evaluation.drift.length, "column")}`;

export const driftCard = (evaluation) =>
  evaluation.drift.length > 0 &&
  card(
    ["Drift", h("small", `In ${driftCount(evaluation)}`)],
    reasons(evaluation),
    table(COLUMNS, evaluation.drift),
    h("small", "Each shows its commonest value, or its median and middle half, zeros aside."),
  );

/** For a model's page: only what has drifted. */
export function latestDriftCard(evaluations) {
  const latest = evaluations.find(({ drift }) => drift.length);
  if (!latest) return null;
  const source = link(`/evaluations/${latest.id}`, latest.dataset_name);
  return card(["Drift", h("small", `In ${driftCount(latest)} of `, source)], reasons(latest));
}
