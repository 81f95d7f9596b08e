import { address, get } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, jobTitle } from "../format.js";
import { JOB_COLUMNS } from "../job-columns.js";
import { live, query, show } from "../page.js";
import { PAGE_ROWS, empty, heading, listing, notices } from "../widgets.js";

const STATUSES = ["running", "queued", "paused", "succeeded", "failed", "cancelled"];
const status = query.get("status");

const compare = h("button", { disabled: true, title: "Tick two or more jobs" }, "Compare");
const list = h("div.stack");

function tick(job) {
  const label = `Compare ${jobTitle(job)}`;
  return h("input", { type: "checkbox", name: "job", value: job.id, "aria-label": label });
}

function tab(value, label) {
  const href = address("/", { status: value });
  return h("a", { href, "aria-current": value === status && "true" }, label);
}

function nothing() {
  if (query.size) return empty("No such jobs", "No job matches this filter just now.");
  return empty(
    "No jobs yet",
    "Upload a table and pick the column to predict, or start with a built-in dataset such as MNIST.",
    h("a.button.primary", { href: "/new" }, "Train your first model"),
  );
}

function countTicks() {
  const ticked = list.querySelectorAll(":checked").length;
  compare.disabled = ticked < 2;
  compare.textContent = ticked < 2 ? "Compare" : `Compare ${ticked} jobs`;
}

async function refresh() {
  const filter = { status, dataset: query.get("dataset"), cursor: query.get("cursor") };
  const page = await get("/v1/jobs", { ...filter, limit: PAGE_ROWS });
  const columns = [[h("span.unseen", "Compare"), tick, ".tick"], ...JOB_COLUMNS];
  const waiting = page.items.find((job) => job.status === "queued" && !job.attempts);
  fill(list, h("div.stack", notices(waiting?.warnings ?? [])), listing(columns, page, nothing()));
  countTicks();
}

show(async () => {
  await live(refresh);
  const tabs = [tab(null, "All"), STATUSES.map((value) => tab(value, capital(value)))];
  return h(
    "form.stack",
    { action: "/compare", onchange: countTicks },
    heading("Jobs", { actions: compare }),
    h("nav.row.tabs", { "aria-label": "Status" }, tabs),
    list,
  );
});
