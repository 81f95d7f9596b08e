// Choosing a dataset: an upload, or one that is stored. A correction replaces it in place.

import { address, call, get } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, isOfFiles } from "../format.js";
import { facts, setQuery } from "../page.js";
import { card, field, notices, options } from "../widgets.js";
import { packFolder } from "./folder.js";
import { offerOptions, readingOptions, readingPanel, setType, showOptions } from "./reading.js";
import { upload } from "./upload.js";

export class DataPicker {
  #uploads = new Map();
  #uploaded = h("optgroup", { label: "Uploaded" });
  #select = h(
    "select",
    { required: true, onchange: () => this.#begin({ dataset: this.#find(this.#select.value) }) },
    options([["", "Choose a dataset…"]]),
    h("optgroup", { label: "Built in" }, options(facts.builtin.map((name) => [name, name]))),
    this.#uploaded,
  );
  #state = h("div.stack", { role: "status" });
  /** The choice in hand: its `dataset`, the `file` that was picked, and whether it `hasFailed`. */
  #source = {};
  #readings = Promise.resolve();
  #onChange;
  #usual;

  /**
   * `onChange` gets the dataset, if there is one, and whether it is the last one read again. `usual`
   * gives the options that a file starts with.
   */
  constructor(onChange, { usual = () => ({}), folders = true } = {}) {
    this.#usual = usual;
    this.#onChange = onChange;
    readingPanel.addEventListener("change", () => this.#read());
    const archives = folders ? ", or a zip or tar of pictures" : "";
    const files = `CSV, TSV, JSON, Parquet, a workbook, npz${archives}`;
    this.element = card(
      "Data",
      h(
        "div.drops",
        this.#drop("Drop a file here, or choose one", files, ([file]) => file),
        folders &&
          this.#drop("Or a folder of pictures", "With a folder for each class", packFolder, true),
      ),
      field("Or use a dataset that is already here", this.#select),
      this.#state,
      readingPanel,
    );
  }

  /** List the stored datasets, and choose the one that is `wanted`, by its id or name. */
  async load(wanted) {
    const isStored = wanted && !facts.builtin.includes(wanted);
    const [{ items }, stored] = await Promise.all([
      get("/v1/datasets"),
      isStored && get(`/v1/datasets/${encodeURIComponent(wanted)}`),
    ]);
    for (const dataset of [...items.reverse(), stored].filter(Boolean)) this.#offer(dataset);
    this.#begin({ dataset: stored || this.#find(wanted) });
  }

  retype(column, type) {
    this.#read(() => setType(column, type));
  }

  /** The dataset's id, once every correction is made. */
  async settled() {
    await this.#readings;
    if (this.#source.hasFailed)
      throw new Error("The file could not be read with these options. Correct or clear them.");
    return this.#source.dataset.id;
  }

  #drop(title, about, pack, webkitdirectory) {
    const onchange = ({ target: picker }) => {
      if (picker.files.length) this.#begin({ file: pack([...picker.files]) });
      picker.value = ""; // so that the same file can be picked again after an edit
    };
    const picker = h("input", { type: "file", webkitdirectory, onchange });
    return h("label.drop", picker, title, h("small", about));
  }

  /** Of a built-in dataset, only the id is known. */
  #find = (id) => this.#uploads.get(id) ?? (id ? { id } : undefined);

  #offer(dataset, replaced) {
    if (replaced && replaced.id !== dataset.id) {
      this.#uploads.delete(replaced.id);
      this.#uploaded.querySelector(`[value="${replaced.id}"]`)?.remove();
    }
    if (!this.#uploads.has(dataset.id))
      this.#uploaded.prepend(...options([[dataset.id, dataset.name]]));
    this.#uploads.set(dataset.id, dataset);
  }

  /** Nothing of the last choice carries over, nor is its reading waited for. */
  #begin(source) {
    this.#source = source;
    this.#readings = Promise.resolve();
    showOptions(source.file ? this.#usual(source.file) : (source.dataset?.options ?? {}));
    fill(this.#state);
    this.#show(false);
    if (source.file) this.#read();
  }

  #show(isCorrection) {
    const { dataset, file } = this.#source;
    this.#select.value = dataset?.id ?? "";
    setQuery({ dataset: dataset?.id });
    if (dataset?.options) offerOptions((name) => name !== "size");
    else if (dataset) offerOptions((name) => name === "size" && file && isOfFiles(dataset));
    else offerOptions(() => file);
    readingPanel.open ||= Object.keys(dataset?.options ?? {}).length > 0;
    readingPanel.open ||= dataset?.columns?.some(({ doubt }) => doubt);
    this.#onChange(dataset, isCorrection);
  }

  /** One at a time, as each gives the dataset a new id. `edit` returns what undoes it. */
  #read(edit) {
    const source = this.#source;
    this.#readings = this.#readings.then(async () => {
      if (source !== this.#source) return;
      const undo = edit?.();
      const before = source.dataset;
      const outcome = await this.#store(source).catch((error) => error);
      const isRefused = outcome instanceof Error;
      if (!isRefused) this.#offer(outcome, before?.options && before);
      if (source !== this.#source) return;
      if (!isRefused) Object.assign(source, { dataset: outcome, hasFailed: false });
      else if (undo) undo();
      else source.hasFailed = true;
      fill(this.#state, isRefused ? refusal(outcome, source) : success(outcome, before));
      readingPanel.open ||= !undo && outcome.status === 422;
      this.#show(Boolean(before));
    });
  }

  #store({ dataset, file }) {
    const say = (text) => fill(this.#state, h("p.notice.running", text));
    if (!dataset?.options) {
      say(`Uploading and reading ${file.name} (${bytes(file.size)})…`);
      return upload(file, readingOptions());
    }
    say(`Reading ${dataset.name} again…`);
    const path = address(`/v1/datasets/${dataset.id}/reread`, {
      afresh: true,
      ...readingOptions(),
    });
    return call("POST", path, undefined, { long: true });
  }
}

const success = ({ name }, before) =>
  h("p.notice.succeeded", before?.options ? `Read ${name} again.` : `Uploaded ${name}.`);

const refusal = ({ message }, { dataset, file }) =>
  notices([], dataset ? `${dataset.name} stays as it was. ${message}` : `${file.name}: ${message}`);
