// Losses and scores by epoch.

import { get } from "./api.js";
import { Chart, axis, join, labelWidth, rangeNum, seriesColour } from "./chart.js";
import { h } from "./dom.js";
import { capital, count, metricName, number, score } from "./format.js";
import { card } from "./widgets.js";

const MOST_POINTS = 500;
const LEAST_LOGGED = 1e-12;
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((ten) => [ten, 2 * ten, 5 * ten]);

/** A job's metrics, thinned by a power of two so that points stay put as the job goes on. */
export async function thinnedMetrics(job) {
  const every = 2 ** Math.max(0, Math.ceil(Math.log2(job.progress.epoch / MOST_POINTS)));
  return (await get(`/v1/jobs/${job.id}/metrics`, { every, limit: 1000 })).items;
}

const shareRange = (_, low, high) =>
  rangeNum(low, high, 0.1, true).map((end) => Math.min(end, 1.001));

const lastEpoch = ({ data: [epochs, ...lines] }) =>
  lines.every((line) => line.at(-1) != null) ? count(epochs.at(-1)) : "the last of each";

export const scoreCurves = (metric) => new Curves(`Validation ${metricName(metric)}`, metric);

export class Curves {
  #chart;
  #metric;
  #logScale = h("input", { type: "checkbox", onchange: () => this.#draw() });
  #lines = [];
  #layout = null;

  constructor(title, metric = "loss") {
    this.#metric = metric;
    this.#chart = new Chart(`${title} by epoch`);
    const toggle = metric !== "accuracy" && h("label.row.muted", this.#logScale, "Log scale");
    this.element = card([capital(title), toggle], this.#chart.element);
  }

  /** Each line is {label, epochs, field, colour}: `field` of each of `epochs`, in colour number. */
  show(lines, whenEmpty) {
    this.#lines = lines.filter(({ epochs, field }) => epochs[0]?.[field] != null);
    if (this.#lines.length) return this.#draw();
    this.#layout = null;
    this.#chart.say(whenEmpty);
  }

  #draw() {
    if (!this.#lines.length) return;
    const isLogged = this.#logScale.checked;
    const floor = isLogged ? LEAST_LOGGED : -Infinity;
    const data = join(
      this.#lines.map(({ epochs, field }) => [
        epochs.map((item) => item.epoch),
        epochs.map((item) => Math.max(item[field], floor)),
      ]),
    );
    const layout = JSON.stringify([isLogged, this.#lines.map((line) => line.label)]);
    if (layout === this.#layout) this.#chart.update(data);
    else this.#chart.draw(this.#options(isLogged), data);
    this.#layout = layout;
  }

  #options(isLogged) {
    const metric = this.#metric;
    const tick = metric === "accuracy" ? (share) => `${number(100 * share)}%` : number;
    // With the pointer elsewhere, the legend gives the latest values.
    const legend = (plot, value, series, index) =>
      score(metric, index == null ? plot.data[series].findLast((item) => item != null) : value);
    return {
      scales: {
        x: { time: false, range: (_, first, last) => [first, Math.max(last, first + 1)] },
        y: metric === "accuracy" ? { range: shareRange } : { distr: isLogged ? 3 : 1 },
      },
      axes: [
        axis(count, { incrs: WHOLE_STEPS, space: 64, size: 28, grid: { show: false } }),
        axis(tick, { size: labelWidth }),
      ],
      // Where a line has no point, uPlot would give the value of its nearest one.
      cursor: { y: false, dataIdx: (plot, series, index) => index },
      series: [
        {
          label: "Epoch",
          value: (plot, epoch) => (epoch == null ? lastEpoch(plot) : count(epoch)),
        },
        ...this.#lines.map(({ label, colour }) => ({
          label,
          stroke: seriesColour(colour),
          width: 2,
          spanGaps: true,
          value: legend,
        })),
      ],
      legend: { markers: { width: 0, fill: (plot, index) => plot.series[index].stroke() } },
    };
  }
}
