import { startWork } from "../api.js";
import { DataPicker } from "../data/picker.js";
import { h } from "../dom.js";
import { ColumnPicker } from "../new-job/columns.js";
import { goalCard, goalFields, showGoal } from "../new-job/goal.js";
import { isSweep, sweepCard, sweepOf } from "../new-job/sweep.js";
import { allowAlias, trainingCard, trainingFields } from "../new-job/training.js";
import { acting, query, show } from "../page.js";
import { heading } from "../widgets.js";

const starter = h("button.primary");
const columns = new ColumnPicker((column, type) => data.retype(column, type));
const data = new DataPicker((dataset, isCorrection) => {
  columns.show(dataset, isCorrection);
  showGoal(dataset, isCorrection);
  followGoal();
});

function followGoal() {
  const { target, group_column: group } = goalFields();
  columns.setAside([target, group]);
}

function followSweep() {
  starter.textContent = isSweep() ? "Start the sweep" : "Start training";
  allowAlias(!isSweep());
}

async function start() {
  const dataset = await data.settled();
  const spec = trainingFields({ dataset, ...goalFields(), ...columns.fields() });
  await (isSweep() ? startWork("/sweeps", sweepOf(spec)) : startWork("/jobs", spec));
}

show(async () => {
  await data.load(query.get("dataset"));
  goalCard.addEventListener("change", followGoal);
  sweepCard.addEventListener("change", followSweep);
  followSweep();
  const about = "Pick the data and what to predict. All else has a default.";
  return h(
    "form.stack.narrow",
    { onsubmit: acting(start), autocomplete: "off" },
    heading(isSweep() ? "New sweep" : "New job", { about }),
    data.element,
    goalCard,
    columns.element,
    trainingCard,
    sweepCard,
    h("div.row", starter),
  );
});
