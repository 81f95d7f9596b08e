// What a model has learned: its boundary, the columns it leans on, and where it errs.

import { Chart, axis, colour, labelWidth, seriesColour } from "../chart.js";
import { h } from "../dom.js";
import { longestLabel, number } from "../format.js";
import { bars, card } from "../widgets.js";
import { className } from "./names.js";

const MOST_COLUMNS = 15;
const MOST_MISTAKES = 35;

export function insightCards(model, { points, importance, predicted_actual: pairs }) {
  return [
    points?.length > 0 && boundaryCard(model),
    importance && importanceCard(model, importance),
    pairs && scatterCard(pairs),
  ];
}

const pictureLink = (href, text) => h("a", { href, target: "_blank" }, text);

function boundaryCard(model) {
  const src = `/v1/models/${model.id}/boundary.png`;
  const title = model.classes ? "Decision boundary" : "Predicted surface";
  return card(
    [title, pictureLink(src, "Open as PNG")],
    h(
      "picture",
      h("source", { srcset: `${src}?theme=dark`, media: "(prefers-color-scheme: dark)" }),
      h("img.boundary", { src, alt: title, width: 1200, height: 960, loading: "lazy" }),
    ),
  );
}

function importanceCard(model, importance) {
  const largest = Math.max(importance[0].importance, Number.MIN_VALUE);
  const shown = importance.slice(0, MOST_COLUMNS);
  return card(
    [
      "Column importance",
      h("small", `Rise in ${model.classes ? "log loss" : "RMSE"} when shuffled`),
    ],
    bars(shown.map((item) => [item.column, item.importance / largest, number(item.importance)])),
    shown.length < importance.length &&
      h("small", `The first ${shown.length} of ${importance.length}.`),
  );
}

function scatterCard(pairs) {
  const sorted = pairs.toSorted((a, b) => a[1] - b[1]);
  const [predicted, actual] = [0, 1].map((side) => sorted.map((pair) => pair[side]));
  const chart = new Chart("Predicted against actual values", 360);
  const dots = { show: true, size: 5, width: 0, fill: () => `${seriesColour(0)()}99` };
  chart.draw(
    {
      scales: { x: { time: false } },
      axes: [
        axis(number, { label: "Actual", space: 80, size: 30 }),
        axis(number, { label: "Predicted", size: labelWidth }),
      ],
      legend: { show: false },
      cursor: { show: false },
      series: [
        {},
        { stroke: colour("--muted"), dash: [5, 5], points: { show: false } },
        { paths: () => null, points: dots },
      ],
    },
    [actual, actual, predicted],
  );
  return card(
    ["Predicted against actual", h("small", "Perfect answers lie on the line")],
    chart.element,
  );
}

export function mistakesCard(model, { misclassified, rows }) {
  if (!misclassified) return null;
  if (!misclassified.length)
    return card("Misclassified", h("p.muted", `None of the ${rows} images.`));
  const figure = ({ pixels, label, predicted }) =>
    h(
      "figure",
      thumbnail(pixels, model.inputs.shape),
      h("figcaption", `${className(model, label)} as `, h("b.danger", className(model, predicted))),
    );
  return card(
    ["Misclassified", pictureLink(`/v1/models/${model.id}/misclassified.png`, "Open as PNG")],
    h(
      "div.gallery",
      { style: { "--letters": longestLabel(model.class_names ?? model.classes) } },
      misclassified.slice(0, MOST_MISTAKES).map(figure),
    ),
    h("small", `The most confident mistakes among the ${rows} images: actual, then predicted.`),
  );
}

function thumbnail(base64, [height, width]) {
  const levels = atob(base64);
  const channels = levels.length / (height * width);
  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let pixel = 0; pixel < height * width; pixel++) {
    for (const band of [0, 1, 2]) {
      image.data[4 * pixel + band] = levels.charCodeAt(
        channels * pixel + (channels < 3 ? 0 : band),
      );
    }
  }
  const canvas = h("canvas", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
