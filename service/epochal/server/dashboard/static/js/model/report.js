// A model's figures on its held-out rows.

import { h } from "../dom.js";
import { capital, count, counted, longestLabel, metricName, percent, score } from "../format.js";
import { card, table, tiles } from "../widgets.js";

const METRICS = ["accuracy", "log_loss", "auc", "rmse", "mae", "r2"];
const LARGEST_MATRIX = 20;
const FEW_CLASSES = 4; // whose two cards fit in the place of one

const heldOut = ({ metrics }) =>
  metrics.test ? ["test", metrics.test] : ["validation", metrics.validation];

export function figures(model) {
  const [rows, report] = heldOut(model);
  if (!report) return null;
  const items = METRICS.filter((metric) => report[metric] != null).map((metric) => [
    `${capital(rows)} ${metricName(metric)}`,
    score(metric, report[metric]),
    report.baseline && `baseline ${score(metric, report.baseline[metric])}`,
  ]);
  if (report.rows) items.push([`${capital(rows)} rows`, count(report.rows)]);
  return tiles(items);
}

export function reportCards(model) {
  const [, report] = heldOut(model);
  if (!report?.per_class) return null;
  const cards = [confusionCard(report), classesCard(report)];
  return report.per_class.length <= FEW_CLASSES ? h("div.stack", cards) : cards;
}

function confusionCard({ per_class: classes, confusion_matrix: counts }) {
  const commonest = [...classes.keys()].sort((a, b) => classes[b].rows - classes[a].rows);
  const shown = commonest.slice(0, LARGEST_MATRIX).sort((a, b) => a - b);
  const labels = classes.map((item) => String(item.class));
  const isCrowded = shown.length > FEW_CLASSES && longestLabel(labels) > 3;
  const label = (index, scope) =>
    h(
      "th",
      { scope, title: labels[index] },
      isCrowded && scope === "col" ? h("div.upright", labels[index]) : labels[index],
    );

  function cell(actual, predicted) {
    const rows = counts[actual][predicted];
    // The root keeps rare mistakes visible beside the diagonal.
    const style = { "--share": Math.sqrt(rows / (classes[actual].rows || 1)).toFixed(3) };
    return h(actual === predicted ? "td.hit" : rows ? "td" : "td.muted", { style }, rows);
  }

  const matrix = h(
    "table.matrix",
    { style: { "--size": shown.length } },
    h(
      "thead",
      h(
        "tr",
        h("th"),
        shown.map((index) => label(index, "col")),
      ),
    ),
    h(
      "tbody",
      shown.map((actual) =>
        h(
          "tr",
          label(actual, "row"),
          shown.map((other) => cell(actual, other)),
        ),
      ),
    ),
  );
  return card(
    ["Confusion matrix", h("small", "Rows are actual, columns predicted")],
    h("div.scroll", matrix),
    shown.length < classes.length &&
      h("small", `The ${shown.length} commonest of ${count(classes.length)} classes.`),
  );
}

function classesCard({ per_class: classes, rows }) {
  const share = (name) => (item) => percent(item[name], 1);
  const columns = [
    ["Class", (item) => item.class, ".wrap"],
    ["Rows", (item) => count(item.rows), ".number"],
    ["Precision", share("precision"), ".number"],
    ["Recall", share("recall"), ".number"],
    ["F1", share("f1"), ".number.wide"],
  ];
  return card(["By class", h("small", counted(rows, "row"))], table(columns, classes));
}
