// Numbers, times and names as people read them.

const NONE = "–";
const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 20 });

export const count = (value) => grouped.format(value);
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share, digits = 2) =>
  share == null ? NONE : `${(100 * share).toFixed(digits)}%`;

/** Rounded to so many significant digits, though never past the decimal point. */
export function rounded(value, digits) {
  if (value == null) return NONE;
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(digits - 2);
  return size >= 10 ** digits ? count(value) : decimal.format(value.toPrecision(digits));
}

export const number = (value) => rounded(value, 4);

const METRICS = {
  auc: "AUC",
  average_precision: "avg. precision",
  rmse: "RMSE",
  mae: "MAE",
  r2: "R²",
};
export const spaced = (name) => name.replaceAll("_", " ");
export const metricName = (metric) => METRICS[metric] ?? spaced(metric);
export const score = (metric, value) => (metric === "accuracy" ? percent(value) : number(value));
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export function duration(seconds) {
  if (seconds == null) return NONE;
  if (seconds < 1) return `${Math.round(1000 * seconds)} ms`;
  if (seconds < 59.9) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  if (minutes < 60) return `${minutes} min ${whole % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `on ${new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium" })}`;
}

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${Number((size / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

export const longestLabel = (labels) => Math.max(...labels.map((label) => String(label).length));
/** Whether a dataset was made from pictures' files. */
export const isOfFiles = ({ kind, columns }) => kind === "arrays" && columns.length > 1;
export const jobTitle = (job) => job.name ?? job.dataset_name;
/** To the queue a pruned trial is a cancelled job, but no one cancelled it. */
export const jobStatus = (job) => (job.stopped_by === "pruned" ? "pruned" : job.status);
export const hasEnded = ({ status }) => ["succeeded", "failed", "cancelled"].includes(status);

/** The fields of a spec as [dotted path, text]. */
export function flatten(spec, prefix = "") {
  return Object.entries(spec).flatMap(([name, value]) =>
    value?.constructor === Object
      ? flatten(value, `${prefix}${name}.`)
      : [[prefix + name, typeof value === "string" ? value : JSON.stringify(value)]],
  );
}
