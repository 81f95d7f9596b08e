// How far to rely on a model: its thresholds, its probabilities, and its intervals or sets.

import { Chart, axis, colour, labelWidth, seriesColour } from "../chart.js";
import { h } from "../dom.js";
import { counted, number, percent } from "../format.js";
import { card, factList, table } from "../widgets.js";

const share = (value) => percent(value, 1);
const tick = (value) => `${number(100 * value)}%`;
const range = (ends) => ends?.map(share).join(" to ");
const shareSeries = (label, more) => ({ label, value: (_, value) => share(value), ...more });
const line = (index) => ({ stroke: seriesColour(index), width: 2, points: { space: 2 } });

/** `cuts` are the thresholds worth having, which an evaluation does not list. */
export function thresholdCard({ decision, positive_class: positive }, cuts = []) {
  if (!decision && !cuts.length) return null;
  const note = decision
    ? "The dashed line is the model's threshold."
    : "This model has no threshold. To answer from one of these, train with it.";
  return card(
    ["Threshold", h("small", `For finding ${positive}`)],
    decision && decisionFacts(decision),
    cuts.length > 0 && [thresholdChart(cuts, decision?.threshold), h("small", note)],
  );
}

function decisionFacts(decision) {
  const fact = (name) => [
    h("div", share(decision[name])),
    h("small", range(decision.intervals[name])),
  ];
  return factList({
    Threshold: fact("threshold"),
    Precision: fact("precision"),
    Recall: fact("recall"),
  });
}

function thresholdChart(cuts, threshold) {
  function mark(plot) {
    const { ctx, bbox } = plot;
    const x = plot.valToPos(threshold, "x", true);
    ctx.save();
    Object.assign(ctx, { strokeStyle: colour("--muted")(), lineWidth: devicePixelRatio });
    ctx.setLineDash([5 * devicePixelRatio]);
    ctx.stroke(new Path2D(`M ${x} ${bbox.top} v ${bbox.height}`));
    ctx.restore();
  }
  const chart = new Chart("Precision and recall by threshold");
  chart.draw(
    {
      scales: { x: { time: false, range: [0, 1] }, y: { range: [0, 1] } },
      axes: [axis(tick, { label: "Threshold", size: 30 }), axis(tick, { size: labelWidth })],
      cursor: { drag: { x: false } },
      hooks: { draw: threshold == null ? [] : [mark] },
      series: [
        shareSeries("Threshold"),
        shareSeries("Precision", line(0)),
        shareSeries("Recall", line(1)),
      ],
    },
    ["threshold", "precision", "recall"].map((name) => cuts.map((cut) => cut[name])),
  );
  return chart.element;
}

export function calibrationCard({ positive_class: positive }, bands) {
  if (!bands) return null;
  const title = ["Calibration", h("small", `How often it was ${positive ?? "the predicted class"}`)];
  if (bands.length > 1) {
    const note = "True chances lie on the line. The shade is a 95% interval.";
    return card(title, calibrationChart(bands), h("small", note));
  }
  const [{ rows, predicted, actual }] = bands;
  const given = `${counted(rows, "row")} had a mean chance of ${share(predicted)}`;
  return card(title, h("p", `${given}, which came true in ${share(actual)}.`));
}

function calibrationChart(bands) {
  const [predicted, actual] = ["predicted", "actual"].map((name) => bands.map((it) => it[name]));
  const [low, high] = [0, 1].map((end) => bands.map((band) => band.interval?.[end] ?? null));
  const unlisted = { class: "unlisted", width: 0, points: { show: false } };
  const amongRows = (_, value, __, at) =>
    value == null ? share(null) : `${share(value)} of ${counted(bands[at].rows, "row")}`;
  const chart = new Chart("How often a chance came true");
  chart.draw(
    {
      scales: { x: { time: false }, y: { range: (_, least, most) => [least, most] } },
      axes: [axis(tick, { label: "Chance given", size: 30 }), axis(tick, { size: labelWidth })],
      cursor: { drag: { x: false }, points: { show: false } },
      bands: [{ series: [4, 3], fill: () => `${seriesColour(0)()}22` }],
      series: [
        shareSeries("Chance"),
        { ...unlisted, stroke: colour("--muted"), width: 1, dash: [5, 5] },
        { ...line(0), label: "Came true", value: amongRows },
        unlisted,
        unlisted,
      ],
    },
    [predicted, predicted, actual, low, high],
  );
  return chart.element;
}

export function coverageCard({ coverage, per_class: classes }) {
  if (!coverage?.length) return null;
  const columns = [
    ["Asked for", (item) => percent(item.level, 0)],
    ["Covered", (item) => [share(item.covered), h("small", range(item.interval))], ".number"],
    classes
      ? ["Mean labels", (item) => item.mean_size.toFixed(2), ".number"]
      : ["Mean width", (item) => number(item.mean_width), ".number"],
  ];
  return card(
    ["Coverage", h("small", `How often its ${classes ? "sets" : "intervals"} held the truth`)],
    table(columns, coverage),
  );
}
