// Uploading a file, with the overrides for how it is read.

import { address, call } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes } from "../format.js";
import { field, notices, options } from "../widgets.js";

const LONGEST_NAME = 170;

const text = (placeholder) => h("input", { placeholder });
const choice = (...values) =>
  h("select", options([["", "Automatic"], ...values.map((value) => [value, value])]));

// They go by the API's names, which its error messages use.
const overrides = Object.entries({
  separator: choice("comma", "semicolon", "tab", "space", "|"),
  decimal: choice("point", "comma"),
  date_order: choice("dmy", "mdy", "ymd"),
  header: choice("true", "false"),
  encoding: text("cp1251"),
  sheet: text("Sheet2"),
  types: text("zip:category,age:number"),
  columns: text("age,income,churn"),
});

async function send(file) {
  const given = Object.fromEntries(overrides.map(([name, control]) => [name, control.value]));
  // A slice has no type, which the browser would otherwise guess from the file's name.
  const post = (name) => call("POST", address("/v1/datasets", { name, ...given }), file.slice());
  const name = file.name.slice(0, LONGEST_NAME);
  return post(name).catch((error) => {
    if (error.status !== 409) throw error;
    return post(`${name} (${new Date().toLocaleString("sv")})`); // The name holds other content.
  });
}

/** `onUpload` gets null when an upload starts, and then the stored dataset. */
export function uploader(onUpload) {
  const state = h("div.stack", { role: "status" });
  const picker = h("input", { type: "file", onchange: pick });
  const reading = h(
    "details",
    h("summary", "How the file is read"),
    h(
      "div.fields",
      { onchange: upload },
      overrides.map(([name, control]) => field(name, control)),
    ),
  );
  let file, latest;

  function pick() {
    file = picker.files[0] ?? file;
    picker.value = ""; // so that the same file can be picked again after an edit
    upload();
  }

  async function upload() {
    if (!file) return;
    onUpload(null);
    fill(state, h("p.notice.running", `Uploading and reading ${file.name} (${bytes(file.size)})…`));
    const attempt = (latest = send(file));
    const outcome = await attempt.catch((error) => error);
    if (attempt !== latest) return;
    if (outcome instanceof Error) {
      reading.open ||= outcome.status === 422;
      return fill(state, notices([], `${file.name}: ${outcome.message}`));
    }
    fill(state, h("p.notice.succeeded", `Uploaded ${outcome.name}.`));
    reading.open ||= outcome.columns.some(({ doubt }) => doubt);
    onUpload(outcome);
  }

  return [
    h(
      "label.drop",
      picker,
      "Drop a file here, or choose one",
      h("small", "CSV, TSV, JSON, Parquet, a workbook or npz"),
    ),
    state,
    reading,
  ];
}
