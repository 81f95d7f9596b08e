import { submit } from "../api.js";
import { h } from "../dom.js";
import { ColumnPicker } from "../new-job/columns.js";
import { DataPicker } from "../new-job/data.js";
import { goalCard, goalFields, showGoal } from "../new-job/goal.js";
import { isSweep, sweepCard, sweepOf } from "../new-job/sweep.js";
import { allowAlias, trainingCard, trainingFields } from "../new-job/training.js";
import { acting, query, show } from "../page.js";
import { go } from "../prefix.js";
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
  const [kind, body] = isSweep() ? ["sweeps", sweepOf(spec)] : ["jobs", spec];
  const work = await submit(`/v1/${kind}`, body);
  go(`/${kind}/${work.id}`);
  await new Promise(() => {}); // The button stays held until the next page is there.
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
