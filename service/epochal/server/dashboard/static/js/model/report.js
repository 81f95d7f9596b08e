// A model's figures on its held-out rows.

import { h } from "../dom.js";
import {
  capital,
  count,
  counted,
  longestLabel,
  metricName,
  number,
  percent,
  score,
  spaced,
} from "../format.js";
import { card, table, tiles } from "../widgets.js";
import { className, titled } from "./names.js";

export const METRICS = "accuracy log_loss auc average_precision lift rmse mae r2".split(" ");
const KINDS = ["new_groups", "later_rows"];
const ROWS = {
  training: "all that there can be, so none is held out",
  new_groups: "entities that training never saw",
  later_rows: "the latest, kept out of training",
};
const LARGEST_MATRIX = 20;
const FEW_CLASSES = 4; // whose two cards fit in the place of one

/** The name of the rows that the report is on, and their figures. */
export function heldOut({ metrics }) {
  if (!metrics.test) return ["validation", metrics.validation];
  return [metrics.test.exhaustive ? "training" : "test", metrics.test];
}

// With a time column the later rows are, and with a group column the new entities.
const areTestRows = (metrics, kind) =>
  metrics[kind] && JSON.stringify(metrics[kind]) === JSON.stringify(metrics.test);

function interval(report, metric) {
  const ends = !report.exhaustive && report.intervals?.[metric];
  return ends && ends.map((end) => score(metric, end)).join(" to ");
}

function remark(report, metric) {
  if (metric === "lift") return `for ${report.positive_class}, in the likeliest tenth of rows`;
  const baseline = report.baseline?.[metric];
  return baseline != null && `baseline ${score(metric, baseline)}`;
}

/** `rows` names them in each tile, and `kind` says what is special about them. */
export function figureTiles(rows, report, kind = rows) {
  const items = METRICS.filter((metric) => report[metric] != null).map((metric) => {
    const ends = interval(report, metric);
    return [
      capital(`${spaced(rows)} ${metricName(metric)}`.trim()),
      score(metric, report[metric]),
      [ends && h("div", ends), h("div", remark(report, metric))],
    ];
  });
  const isRanged = METRICS.some((metric) => interval(report, metric));
  const about = [
    report.rows && counted(report.rows, "row"),
    ROWS[kind],
    isRanged && "ranges are 95% intervals",
  ];
  return h("div.figures", tiles(items), h("small", about.filter(Boolean).join(" · ")));
}

/** The test figures, and with them any that new rows of another kind fall clearly short of. */
export function figures(model) {
  const [rows, report] = heldOut(model);
  const { metrics } = model;
  if (!report) return null;
  return [
    figureTiles(rows, report, KINDS.find((kind) => areTestRows(metrics, kind))),
    metrics.worse.map((kind) => figureTiles(kind, metrics[kind])),
    metrics.refit &&
      h("small", "This model then learned from all rows. The figures are from before that."),
  ];
}

/** The kinds of new rows on which the model holds up. */
export function otherRowsCard({ metrics }) {
  const holds = (kind) => metrics[kind] && !metrics.worse.includes(kind);
  const kinds = KINDS.filter((kind) => holds(kind) && !areTestRows(metrics, kind));
  if (!kinds.length) return null;
  const column = (metric) => [
    capital(metricName(metric)),
    (kind) => [score(metric, metrics[kind][metric]), h("small", interval(metrics[kind], metric))],
    ".number",
  ];
  const columns = [
    ["Scored on", (kind) => [capital(spaced(kind)), h("small", ROWS[kind])]],
    ["Rows", (kind) => count(metrics[kind].rows), ".number"],
    ...METRICS.filter((metric) => metrics[kinds[0]][metric] != null).map(column),
  ];
  return card(["Other kinds of new rows", h("small", "Not clearly worse")], table(columns, kinds));
}

export function classCards(report, model) {
  if (!report.per_class) return null;
  const cards = [confusionCard(report, model), classesCard(report, model)];
  return report.per_class.length <= FEW_CLASSES ? h("div.stack", cards) : cards;
}

function confusionCard({ per_class: classes, confusion_matrix: counts }, model) {
  const commonest = [...classes.keys()].sort((a, b) => classes[b].rows - classes[a].rows);
  const shown = commonest.slice(0, LARGEST_MATRIX).sort((a, b) => a - b);
  const labels = classes.map((item) => className(model, item.class));
  const isCrowded = shown.length > FEW_CLASSES && longestLabel(labels) > 3;
  const rowName = (index) => h("th", { scope: "row" }, h("div", labels[index]));
  const columnName = (index) =>
    h(
      "th",
      { scope: "col", title: labels[index] },
      isCrowded ? h("div.upright", labels[index]) : labels[index],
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
    h("thead", h("tr", h("th"), shown.map(columnName))),
    h(
      "tbody",
      shown.map((actual) =>
        h(
          "tr",
          rowName(actual),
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

function classesCard({ per_class: classes, rows }, model) {
  const share = (name) => (item) => percent(item[name], 1);
  const columns = [
    ["Class", (item) => titled(model, item.class), ".name"],
    ["Rows", (item) => count(item.rows), ".number"],
    ["Precision", share("precision"), ".number"],
    ["Recall", share("recall"), ".number"],
    ["F1", share("f1"), ".number.wide"],
    ["Avg. precision", (item) => number(item.average_precision), ".number.wide"],
  ];
  return card(["By class", h("small", counted(rows, "row"))], table(columns, classes));
}
