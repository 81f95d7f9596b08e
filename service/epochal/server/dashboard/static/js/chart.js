// uPlot in the page's colours, as wide as its container.

import uPlot from "../vendor/uplot/uPlot.esm.js";
import { h } from "./dom.js";

const FONT = "12px Inter, system-ui, sans-serif";

const property = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
// Colours are functions, so that a redraw follows a change between light and dark.
export const colour = (name) => () => property(name);
export const seriesColour = (index) => () => {
  const palette = property("--series").trim().split(" ");
  return palette[index % palette.length];
};

export const { join, rangeNum } = uPlot;

// A log scale has many ticks, most of them without a label.
const labelledTicks = (plot, ticks, index, ...rest) =>
  plot.axes[index].filter(plot, ticks, index, ...rest);

export function axis(format, more) {
  return {
    font: FONT,
    labelFont: FONT,
    stroke: colour("--muted"),
    grid: { stroke: colour("--line"), width: 1, filter: labelledTicks },
    ticks: { show: false },
    values: (_, ticks) => ticks.map((tick) => (tick == null ? "" : format(tick))),
    ...more,
  };
}

/** Room for the longest label of a vertical axis. */
export const labelWidth = (_, labels) =>
  14 + 7.5 * Math.max(3, ...(labels ?? []).map((label) => label.length));

export class Chart {
  #plot = null;
  #draw = null;

  constructor(label, height = 260) {
    this.height = height;
    this.element = h("div.chart", { role: "figure", "aria-label": label });
    new ResizeObserver(() => this.#fit()).observe(this.element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#draw?.());
  }

  /** Start afresh. A chart that is not on the page yet is drawn once it has a width. */
  draw(options, data) {
    this.data = data;
    this.#draw = () => {
      const zoom = this.#zoom();
      this.#clear();
      const width = this.element.clientWidth;
      if (!width) return;
      this.#plot = new uPlot({ width, height: this.height, ...options }, this.data, this.element);
      if (zoom) this.#plot.setScale("x", zoom);
    };
    this.#draw();
  }

  /** New points for the same series. The user's zoom stays, and so do the lines left hidden. */
  update(data) {
    const zoom = this.#zoom();
    this.data = data;
    this.#plot?.setData(data);
    if (zoom) this.#plot.setScale("x", zoom);
  }

  say(message) {
    this.#draw = null;
    this.#clear(h("p.muted", message));
  }

  /** The range of x that is in view, unless that is all of it. */
  #zoom() {
    const xs = this.#plot?.data[0];
    const { min, max } = this.#plot?.scales.x ?? {};
    return xs && min != null && (min > xs[0] || max < xs.at(-1)) ? { min, max } : null;
  }

  #clear(...content) {
    this.#plot?.destroy();
    this.#plot = null;
    this.element.replaceChildren(...content);
  }

  #fit() {
    // Growing inside the observer's callback would be reported as a resize loop.
    requestAnimationFrame(() => {
      const width = this.element.clientWidth;
      if (!this.#plot) this.#draw?.();
      else if (width !== this.#plot.width) this.#plot.setSize({ width, height: this.height });
    });
  }
}
