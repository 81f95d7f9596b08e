import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, hasEnded, metricName, number, score } from "../format.js";
import { coverageCard, thresholdCard } from "../model/decisions.js";
import { driftCard } from "../model/drift.js";
import { modelLink } from "../model/names.js";
import { METRICS, classCards, figureTiles } from "../model/report.js";
import { EVALUATIONS } from "../runs/kinds.js";
import { showRun } from "../runs/run.js";
import { card, table } from "../widgets.js";

function gap(metric, value) {
  const size = Math.abs(value);
  const sign = value < 0 ? "−" : "+";
  return sign + (metric === "accuracy" ? `${(100 * size).toFixed(2)} pts` : number(size));
}

function verdict({ better, metric, model_id: other }) {
  const name = metricName(metric);
  if (!better) return h("p.notice", `These rows show neither model to be better in ${name}.`);
  return better === other
    ? h("p.notice.warning", `The other model is clearly better in ${name}.`)
    : h("p.notice.succeeded", `This model is clearly better in ${name}.`);
}

function comparisonCard(metrics, against) {
  function difference(metric) {
    const { value, interval } = against.difference[metric];
    return [gap(metric, value), h("small", interval?.map((end) => gap(metric, end)).join(" to "))];
  }
  const columns = [
    ["Figure", (metric) => capital(metricName(metric)), ".wrap"],
    ["This", (metric) => score(metric, metrics[metric]), ".number"],
    ["Other", (metric) => score(metric, against.metrics[metric]), ".number"],
    ["Difference", difference, ".number"],
  ];
  const compared = METRICS.filter((metric) => metric in against.difference);
  return card(
    [
      h("span", "Against ", modelLink(against.model_id)),
      h("small", "On the same rows, with 95% intervals"),
    ],
    verdict(against),
    table(columns, compared),
  );
}

/** The model has the classes' names, unless it has been deleted since. */
function namesOf(id) {
  return get(`/v1/models/${id}`).catch((error) => {
    if (error.status !== 404) throw error;
    return {};
  });
}

async function content(run) {
  const { metrics, against } = run;
  if (!hasEnded(run)) return h("p.notice.running", "The figures appear when it has ended.");
  return [
    metrics && figureTiles("", metrics),
    against?.metrics && comparisonCard(metrics, against),
    driftCard(run),
    metrics &&
      h(
        "div.pair",
        metrics.per_class && classCards(metrics, await namesOf(run.spec.model)),
        h("div.stack", thresholdCard(metrics), coverageCard(metrics)),
      ),
  ];
}

showRun(EVALUATIONS, { title: (run) => `Evaluation on ${run.dataset_name}`, content });
