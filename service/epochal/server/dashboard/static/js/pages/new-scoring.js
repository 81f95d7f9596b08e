import { get } from "../api.js";
import { h } from "../dom.js";
import { percent } from "../format.js";
import { takesPictures } from "../model/picture.js";
import { showForm } from "../runs/form.js";
import { SCORINGS } from "../runs/kinds.js";
import { unlabelledCard } from "../runs/unlabelled.js";
import { card, field, menu } from "../widgets.js";

const NONE = ["", "None"];
const MOST_REASONS = 30;

async function settings(model) {
  const { coverage, explain } = await get(`/v1/models/${model.id}/extras`);
  const levels = coverage.map((level) => [level, `That hold the truth in ${percent(level, 0)}`]);
  const reasons = { type: "number", min: 1, max: MOST_REASONS, placeholder: "None" };
  const formats = [
    ["csv", "CSV"],
    ["parquet", "Parquet"],
  ];
  return card(
    "The result",
    h(
      "div.fields",
      levels.length > 0 &&
        field(model.classes ? "Sets of labels" : "Intervals", menu("coverage", [NONE, ...levels])),
      explain && field("Reasons for each row", h("input", { name: "explain", ...reasons })),
      field("Format", menu("format", formats)),
      model.inputs.columns &&
        field(
          "The file's columns to keep, one a line",
          h("textarea", { name: "keep", rows: 2, placeholder: "All" }),
          ".whole",
        ),
    ),
  );
}

function read({ coverage, explain, format, keep = "" }) {
  const names = keep.split(/\r?\n/).filter((name) => name.trim());
  return {
    format,
    coverage: Number(coverage) || null,
    explain: Number(explain) || null,
    keep: names.length ? names : null,
  };
}

const after = (model) => takesPictures(model.inputs) && unlabelledCard(model);

showForm(SCORINGS, { settings, read, label: "Start scoring", after });
