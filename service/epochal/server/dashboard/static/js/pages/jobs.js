import { address } from "../api.js";
import { fill, h } from "../dom.js";
import { capital } from "../format.js";
import { JOB_COLUMNS } from "../job-columns.js";
import { live, query, show } from "../page.js";
import { Search } from "../search.js";
import { compareButton, showTicks, tick, tickedList } from "../ticks.js";
import { empty, heading, listing, notices } from "../widgets.js";

const STATUSES = ["running", "queued", "paused", "succeeded", "failed", "cancelled"];
const COLUMNS = [[h("span.unseen", "Compare"), tick, ".tick"], ...JOB_COLUMNS];

const tabs = h("nav.row.tabs", { "aria-label": "Status" });
const list = h("div.stack");
const search = new Search("/v1/jobs", draw);

function tab(status, label) {
  const href = address("/", { ...Object.fromEntries(query), status, cursor: null });
  return h("a", { href, "aria-current": status === query.get("status") && "true" }, label);
}

const noJobs = () =>
  empty(
    "No jobs yet",
    "Upload a table and pick the column to predict, or start with a built-in dataset such as MNIST.",
    h("a.button.primary", { href: "/new" }, "Train your first model"),
  );

function draw(page, noMatch) {
  const waiting = page.items.find((job) => job.status === "queued" && !job.attempts);
  fill(
    tabs,
    tab(null, "All"),
    STATUSES.map((status) => tab(status, capital(status))),
  );
  fill(
    list,
    h("div.stack", notices(waiting?.warnings ?? [])),
    listing(COLUMNS, page, noMatch ?? noJobs()),
  );
  showTicks();
}

show(async () => {
  await live(search.refresh);
  return [
    heading("Jobs", { actions: compareButton }),
    h("div.row.spread", tabs, search.element),
    list,
    tickedList,
  ];
}).then(showTicks);
