import { address, get } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, counted, isOfFiles } from "../format.js";
import { query, show } from "../page.js";
import * as ui from "../widgets.js";

const name = (dataset) => [
  ui.link(address("/new", { dataset: dataset.id }), dataset.name),
  ui.subtitle(dataset.id),
];

function contents(dataset) {
  const { kind, columns, shape } = dataset;
  if (isOfFiles(dataset)) return `pictures of ${shape[1]} × ${shape[0]}`;
  return kind === "table" ? counted(columns.length, "column") : `arrays of ${shape.join(" × ")}`;
}

const remove = ({ id, name }) =>
  ui.deleteButton(`/v1/datasets/${id}`, `Delete ${name}? Its models stay.`, () =>
    location.reload(),
  );

const COLUMNS = [
  ["Dataset", name, ".name"],
  ["Contents", contents, ".wide"],
  ["Rows", (dataset) => count(dataset.rows), ".number"],
  ["Stored size", (dataset) => bytes(dataset.bytes), ".number.wide"],
  ["Uploaded", (dataset) => ui.when(dataset.created_at), ".number.wide.muted"],
  [h("span.unseen", "Delete"), remove, ".number"],
];

show(async () => {
  const page = await get("/v1/datasets", { limit: ui.PAGE_ROWS, cursor: query.get("cursor") });
  const upload = h("a.button.primary", { href: "/new" }, "Upload a file");
  const nothing = ui.empty(
    "No uploads yet",
    "Built-in datasets, such as MNIST, need none.",
    upload,
  );
  return [
    ui.heading("Datasets", { about: "Open one to see its columns and train on it." }),
    ui.listing(COLUMNS, page, nothing),
  ];
});
