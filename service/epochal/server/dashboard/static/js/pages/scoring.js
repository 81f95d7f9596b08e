import { h } from "../dom.js";
import { count, duration, percent } from "../format.js";
import { SCORINGS, resultPath } from "../runs/kinds.js";
import { showRun } from "../runs/run.js";
import { card, factList, meter, tiles } from "../widgets.js";

const FORMATS = { csv: "CSV", parquet: "Parquet" };

function content({ progress, spec }) {
  const left = progress.seconds_left;
  const facts = {
    Format: FORMATS[spec.format],
    Coverage: spec.coverage ? percent(spec.coverage, 1) : "none",
    "Reasons for each row": spec.explain ?? "none",
    "The file's columns kept": count(spec.keep.length),
  };
  return [
    tiles([
      ["Rows scored", count(progress.rows), meter(progress.fraction)],
      ["Time", duration(progress.seconds || null), left != null && `about ${duration(left)} left`],
    ]),
    card("The result", factList(facts)),
  ];
}

const action = (run) =>
  run.status === "succeeded" &&
  h("a.button.primary", { href: resultPath(run), download: true }, "Download the result");

showRun(SCORINGS, { title: (run) => `Scoring ${run.dataset_name}`, content, action });
