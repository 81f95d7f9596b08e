import { call, get } from "../api.js";
import { h } from "../dom.js";
import { ColumnPicker } from "../new-job/columns.js";
import { trainingCard, trainingFields } from "../new-job/training.js";
import { uploader } from "../new-job/upload.js";
import { acting, facts, query, show } from "../page.js";
import { go } from "../prefix.js";
import { card, field, heading, options } from "../widgets.js";

const uploads = new Map();
const uploaded = h("optgroup", { label: "Uploaded" });
const columns = new ColumnPicker();
const dataset = h(
  "select",
  { required: true, onchange: () => choose(dataset.value) },
  options([["", "Choose a dataset…"]]),
  h("optgroup", { label: "Built in" }, options(facts.builtin.map((name) => [name, name]))),
  uploaded,
);

function offer(upload) {
  if (!uploads.has(upload.id)) uploaded.prepend(...options([[upload.id, upload.name]]));
  uploads.set(upload.id, upload);
}

function choose(id) {
  dataset.value = id;
  columns.show(uploads.get(id));
}

function onUpload(upload) {
  if (upload) offer(upload);
  choose(upload?.id ?? "");
}

async function start() {
  const spec = trainingFields({ dataset: dataset.value, ...columns.fields() });
  const job = await call("POST", "/v1/jobs", spec);
  go(`/jobs/${job.id}`);
  await new Promise(() => {}); // The button stays held until the next page is there.
}

show(async () => {
  const wanted = query.get("dataset") ?? "";
  (await get("/v1/datasets")).items.reverse().forEach(offer);
  if (wanted && !facts.builtin.includes(wanted)) {
    onUpload(await get(`/v1/datasets/${encodeURIComponent(wanted)}`));
  } else choose(wanted);
  return h(
    "form.stack.narrow",
    { onsubmit: acting(start), autocomplete: "off" },
    heading("New job", { about: "Pick the data and what to predict. All else has a default." }),
    card("Data", uploader(onUpload), field("Or use a dataset that is already here", dataset)),
    columns.element,
    trainingCard,
    h("div.row", h("button.primary", "Start training")),
  );
});
